"""What a student may have run, to make one answer.

A saved notebook gives two orders: that of its execution counts, and that of the page.
A *reading* is what stands at some moment in one of them, cut down to the statements
that the answer depends on, so that the rest need not run.
"""

import builtins
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cache

from gradbook.tools.grading.statements import ANY_NAME, Statement

PROVIDED = {*dir(builtins), "np", "gb", "check", "get_ipython", "display"}
MAX_STEPS = 5_000_000  # a few seconds; a real notebook takes a few thousand
MAX_VARIANTS = 500

Reading = list[Statement]


class Notebook:
    """A student's statements, in both orders."""

    def __init__(
        self, statements: list[Statement], stubs: set[str], driven: dict[str, set[str]]
    ) -> None:
        """`stubs` has each exercise's starting code, spelled as in a `Statement`, and
        `driven` the earlier parts that its driver calls."""
        self.driven = driven
        blank = {s.source for s in statements if s.is_blank} | stubs
        edited = [s for s in statements if s.source not in blank]
        self.attempted = {name for s in edited for name in s.binds}
        # A leftover copy of a stub must not replace the answer.
        self.page = [
            s
            for s in statements
            if s.source not in blank or not s.binds & self.attempted
        ]
        ran = [s for s in self.page if s.number is not None]
        self.orders = [sorted(ran, key=lambda s: s.number or 0), self.page]
        # For each name: what its values refer to, and what a call given one can change.
        self.refers: dict[str, set[str]] = defaultdict(set)
        self.exposes: dict[str, set[str]] = defaultdict(set)
        for s in self.page:
            for name in s.binds | s.stores | s.changes_later:
                self.refers[name] |= s.reads_now | s.reads_later
                self.exposes[name] |= s.changes_later
                if name in s.binds and not s.is_fixed:
                    self.exposes[name].add(name)
        self.steps = 0
        self._reach = cache(self._search_from)
        self._changed: dict[int, set[str]] = {}

    def readings(self, name: str) -> Iterator[Reading]:
        """The likeliest first: at each check, and at each moment after the last `def`,
        since what the answer uses may be set, or reused, further on."""
        used = self._through({name, *self.driven[name]}) | {ANY_NAME}
        for order in self.orders:
            places = [k for k, s in enumerate(order) if name in s.binds]
            if not places:
                continue
            last = max([k for k in places if order[k].is_def] or places)
            checks = [k for k, s in enumerate(order) if {"check", name} <= s.reads_now]
            since = range(last, len(order))
            changes = [k for k in since if used & self._changes(order[k])]
            cell_ends = {order[k].cell: k for k in changes}.values()
            later = [k for k in checks[::-1] if k > last]
            moments = dict.fromkeys([*later, *cell_ends, *changes, *checks[::-1]])
            for moment in moments:
                yield self._needed(name, order[: moment + 1], self.page)

    def variants(self, name: str) -> Iterator[Reading]:
        """What else may have run, since restarts, reruns and errors leave no trace:
        the same, or all definitions first, with statements left out in turn."""
        # Without the only definition of an earlier part, nothing new could be right.
        counts = Counter(bound for s in self.page for bound in s.binds)
        sole = {part for part in self.driven if counts[part] == 1}
        for order in [*self.orders, sorted(self.page, key=lambda s: not s.binds)]:
            waiting = deque([frozenset[int]()])
            seen = set(waiting)
            for _ in range(MAX_VARIANTS):
                if not waiting:
                    break
                out = waiting.popleft()
                rest, page = (
                    [s for s in o if id(s) not in out] for o in (order, self.page)
                )
                reading = self._needed(name, rest, page)
                if any(name in s.binds for s in reading):
                    yield reading
                    optional = [
                        s
                        for s in reading
                        if not (s.source.startswith("import ") or s.binds & sole)
                    ]
                    more = [out | {id(s)} for s in optional]
                    waiting += [each for each in more if each not in seen]
                    seen.update(more)

    def _needed(self, name: str, ran: Reading, page: Reading) -> Reading:
        """What `name` depends on after `ran`. What that never defines is taken from
        the page, as from an earlier run of the whole."""
        at_the_end, called = set[str](), {name, *self.driven[name]}
        while called - at_the_end:  # the functions found so far may call others
            at_the_end |= called
            reading, wanted = self._backwards(ran, at_the_end)
            sought = set(PROVIDED)
            while missing := {n for n in wanted - sought if n in self.refers}:
                sought |= missing
                missing -= {n for s in reading for n in s.binds - s.reads_now}
                earlier, wanted = self._backwards(page, missing)
                reading = earlier + reading
            called = {n for s in reading for n in s.reads_later}
        return reading

    def _backwards(self, ran: Reading, wanted: set[str]) -> tuple[Reading, set[str]]:
        """The statements that shape these names, and the names wanted before them."""
        self._spend(len(ran))
        kept = []
        for s in reversed(ran):
            changes = self._changes(s)
            if changes & wanted or (wanted and ANY_NAME in changes):
                kept.append(s)
                reads = self._through(s.reads_now) if s.acts else s.reads_now
                wanted = (wanted - s.replaces) | reads
                self._spend(len(wanted) // 10)
        return kept[::-1], wanted

    def _changes(self, statement: Statement) -> set[str]:
        """The names that it may change, itself or through what it calls."""
        if id(statement) not in self._changed:
            reached = self._through(statement.reads_now if statement.acts else ())
            self._spend(len(reached) // 10)
            self._changed[id(statement)] = statement.binds.union(
                statement.stores, *(self.exposes.get(name, ()) for name in reached)
            )
        return self._changed[id(statement)]

    def _through(self, names: Iterable[str]) -> set[str]:
        return set[str]().union(*map(self._reach, names))

    def _search_from(self, name: str) -> set[str]:
        """This name, and all that any of its values could call or hold."""
        found, waiting = {name}, [name]
        while waiting:
            new = self.refers.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        self._spend(len(found))
        return found

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise ValueError(
                "tangled: its statements are tied in too many ways to follow"
            )

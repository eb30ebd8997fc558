"""Find the chains a = b = c among a derivation's words, and pass over its prose."""

import re
from dataclasses import dataclass, field, replace

from gradbook.algebra.grammar import BRACKETS, FUNCTIONS, OTHERWISE, PRODUCTS, RELATIONS
from gradbook.exercises.derivations.limits import (
    MAX_NESTING,
    MAX_SIDES,
    Unreadable,
    word_like,
)
from gradbook.exercises.derivations.scanning import (
    BREAK,
    GAP,
    NAMED_OPERATORS,
    PROSE,
    REMARK_MARK,
    words_of,
)

PAIRS = BRACKETS | {rf"\begin{{{n}}}": rf"\end{{{n}}}" for n in ("cases", "bmatrix")}
PAIRS |= {r"\langle": r"\rangle"}
JOINING = {"+", "-", *PRODUCTS}
EQUALS = {"=", ":="}
STATING = {*RELATIONS, ":="}
PUNCTUATION = {",", ".", ";", ":", "?", "!"}
SIGN_TESTS = ("<", ">", r"\le", r"\ge")
TAKING_ARGUMENTS = {*FUNCTIONS, "E", r"\mathbb{E}", "^", "_", r"\frac"}
TAKING_ARGUMENTS |= {rf"\operatorname{{{name}}}" for name in NAMED_OPERATORS}

# What a word of prose says about the formula that follows it.
NAMING = words_of("let define set write put denote call where with")
AFTERTHOUGHTS = words_of("where with")
CONDITIONAL = words_of("if for when at case suppose assume assuming")
OPPOSITE = words_of("otherwise else")
SUMMING_UP = words_of("combining combine combined together both general overall")
SUMMING_UP |= words_of("all any finally induction inductive hypothesis suppose assume")
REASONS = words_of("since because using use by as from recall note") | {"&&"}
CONCLUSIONS = words_of("so therefore hence thus then")
RESULTS = words_of("get gets have give gives giving obtain find yields becomes")
LINKS = NAMING | CONDITIONAL | OPPOSITE | REASONS | CONCLUSIONS | {"and", "which"}
LINKS |= RESULTS | words_of("we has that now also again")
# A formula beside one of these is likely only part of what is meant.
SPOKEN = words_of("times over plus minus squared divided")


@dataclass
class Typed:
    """One side of an equals sign."""

    words: list[str]
    cut_by: str = ""  # a word beside it, which may have been meant as part of it


@dataclass(eq=False)
class Chain:
    """Sides that are all said to be equal."""

    sides: list[Typed]
    naming: bool = False  # it follows "let"
    condition: list[str] = field(default_factory=list)
    remark: bool = False  # it may quote a rule in other letters, so it need not be read
    loose: bool = False  # a remark that words may qualify, so it need not hold either


@dataclass
class Fragment:
    """A stretch of formula within a line, and the prose that leads up to it."""

    lead: list[str]
    words: list[str] = field(default_factory=list)
    follows: str = ""  # with `cut_by`, the words at its ends that may belong to it
    cut_by: str = ""


def group_end(words: list[str], start: int) -> int:
    """The place after the bracket that closes the one at `start`."""
    opened: list[str] = []
    for place in range(start, len(words)):
        word = words[place]
        if word in PAIRS:
            opened.append(word)
            if len(opened) > MAX_NESTING:
                raise Unreadable(f"brackets are nested over {MAX_NESTING} deep", [word])
        elif word in PAIRS.values() and word != PAIRS[opened[-1]]:
            raise Unreadable(f"this `{opened[-1]}` is closed by `{word}`", opened[-1:])
        elif word in PAIRS.values() and len(opened) == 1:
            return place + 1
        elif word in PAIRS.values():
            opened.pop()
    raise Unreadable(f"this `{opened[-1]}` is never closed", opened[-1:])


def grouped(words: list[str]) -> list[list[str]]:
    """Each token alone, but each bracket together with all that it holds."""
    parts, place = [], 0
    while place < len(words):
        end = group_end(words, place) if words[place] in PAIRS else place + 1
        parts.append(words[place:end])
        place = end
    return parts


def outermost(words: list[str]) -> list[str]:
    return [part[0] for part in grouped(words)]


def chains_in(words: list[str], names: set[str], counters: set[str]) -> list[Chain]:
    """`counters` are the names of indices and labels, which conditions are about."""
    finder = ChainFinder(counters)
    for line in _lines(_unboxed(words)):
        finder.read(_before_solving(_fragments(line), names))
    finder.refuse_lone_side()
    if sum(len(chain.sides) for chain in finder.chains) > MAX_SIDES:
        raise Unreadable(f"it has over {MAX_SIDES} steps")
    return finder.chains


def _unboxed(words: list[str]) -> list[str]:
    r"""\boxed{a = b} means a = b, and \underbrace{a}_{note} means {a}."""
    dropped: set[int] = set()
    for place, word in enumerate(words[:-1]):
        if words[place + 1] != "{":
            continue
        if word == r"\boxed":
            end = group_end(words, place + 1)
            dropped.add(place)
            if "=" in outermost(words[place + 2 : end - 1]):
                dropped |= {place + 1, end - 1}
        elif word in (r"\underbrace", r"\overbrace", r"\cancel"):
            end = group_end(words, place + 1)
            dropped.add(place)
            if word != r"\cancel" and words[end : end + 1] in (["_"], ["^"]):
                braced = words[end + 1 : end + 2] == ["{"]
                dropped |= {
                    *range(end, group_end(words, end + 1) if braced else end + 2)
                }
        elif word in (r"\overset", r"\stackrel"):
            end = group_end(words, place + 1)
            if words[end : end + 3] == ["{", "=", "}"]:
                dropped |= {*range(place, end + 1), end + 2}
    return [word for place, word in enumerate(words) if place not in dropped]


def _lines(words: list[str]) -> list[list[list[str]]]:
    """A line that stops at an operator goes on, and so does one within brackets."""
    lines: list[list[list[str]]] = [[]]
    for part in grouped(words):
        line = lines[-1]
        last = next((p[0] for p in reversed(line) if p[0] != GAP), "")
        if part != [BREAK]:
            if not (part[0] in EQUALS and last in EQUALS):  # said again after a break
                line.append(part)
        elif line and last not in JOINING | EQUALS:
            lines.append([])
    return [_unnumbered(line) for line in lines if line]


def _unnumbered(line: list[list[str]]) -> list[list[str]]:
    """A line less a number such as "2." or "(2)" at its start, or far at its end."""
    if re.match(
        r"(\( )?\d+ [.):] ", " ".join(w for part in line[:2] for w in part) + " "
    ):
        rest = line[1:] if line[0][0] == "(" else line[2:]
        line = line if rest and rest[0][0] in JOINING - {"-"} else rest
    if line[-2:-1] == [[GAP]] and re.fullmatch(r"\(\d+\)", "".join(line[-1])):
        return line[:-1]
    return line


def _fragments(line: list[list[str]]) -> list[Fragment]:
    fragments, parts = [Fragment([])], line[::-1]

    def interrupt(*prose: str) -> None:
        if fragments[-1].words:
            fragments.append(Fragment([]))
        fragments[-1].lead += prose
        fragments[-1].follows = ""

    while parts:
        part, words = parts.pop(), fragments[-1].words
        first, *inside = [w for w in part if w != GAP] or [GAP]
        after = next((p[0] for p in reversed(parts) if p[0] != GAP), ".")
        if first == GAP:
            if {*words[-1:], after}.isdisjoint(JOINING | STATING):
                interrupt()
        elif first.startswith(PROSE):
            word = word_like(first[1:], first)
            doubtful = word if word not in LINKS else ""
            written = [fragment for fragment in fragments if fragment.words]
            if written and (words or word in SPOKEN):
                written[-1].cut_by = doubtful
            interrupt(word)
            fragments[-1].follows = doubtful
        elif first == r"\to" and ["="] in parts and (not words or "=" in words):
            interrupt(";")
        elif first in PUNCTUATION:
            interrupt(first)
        elif first in "([" and _is_aside(part, words, after):
            lead = inside[0][1:] if inside[0].startswith(PROSE) else "if"
            if lead in CONDITIONAL | NAMING | OPPOSITE:
                interrupt(word_like(lead, first))
                parts += [[","], *grouped(part[1:-1])[::-1]]
            else:
                if words and lead not in LINKS and inside[1:2] and _has_formula(inside):
                    fragments[-1].cut_by = word_like(lead, inside[0])
                interrupt()
        else:
            words += _without_prose(part)
    return fragments


def _has_formula(words: list[str]) -> bool:
    return any(not word.startswith(PROSE) and word[-1].isalpha() for word in words)


def _is_aside(part: list[str], before: list[str], after: str) -> bool:
    """Whether brackets hold a remark or a closing condition, and not a factor."""
    inside = [word for word in part[1:-1] if word != GAP]
    if inside and inside[0].startswith(PROSE):
        is_argument = before and before[-1] in TAKING_ARGUMENTS
        return not ((before and before[-1] in JOINING | STATING) or is_argument)
    if after not in PUNCTUATION or set(outermost(inside)).isdisjoint(RELATIONS):
        return len([w for w in outermost(inside) if w.startswith(PROSE)]) > 0 and (
            after in PUNCTUATION
        )
    if not before:
        return True
    spaced = getattr(part[0], "column", 0) > getattr(before[-1], "column", 0) + 1
    return spaced and part[0] == "(" and before[-1] not in {*JOINING, r"\mathbf{1}"}


def _without_prose(part: list[str]) -> list[str]:
    """Within brackets, the only words are those of a formula by cases."""
    kept: list[str] = []
    for word in part:
        if word.startswith(PROSE) and word[1:] in OPPOSITE:
            word = word_like(OTHERWISE, word)
        elif word.startswith(PROSE) and word[1:] not in CONDITIONAL:
            raise Unreadable(f"`{word[1:]}` is not a symbol or a function", [word])
        if kept and kept[-1] in ",;." and word in (",", ";", r"\end{cases}"):
            kept.pop()
        if word not in (GAP, BREAK) and not word.startswith(PROSE):
            kept.append(word)
    return kept


def _sides(words: list[str]) -> list[Typed]:
    sides = [Typed([])]
    for part in grouped(words):
        if part[0] in EQUALS:
            sides.append(Typed([]))
        else:
            sides[-1].words += part
    return sides


def _is_list(following: list[Fragment]) -> bool:
    return any(
        f.lead in ([".", "."], ["to"])
        or (f.lead == [","] and re.fullmatch(r"\\dots|\d+", "".join(f.words)))
        for f in following
    )


def _before_solving(fragments: list[Fragment], names: set[str]) -> list[Fragment]:
    """A line less an ending such as "dL/dp = 0 when p = q", which is no identity."""
    *earlier, root = [Fragment([]), *(f for f in fragments if f.words)]
    if root.words[1:-1] != ["="] or not {*root.words[::2]} <= names:
        return fragments
    if {"zero", "vanishes"} & {*root.lead}:
        return earlier[1:]
    zero = earlier[-1].words
    if zero == ["0"] or (zero[1:][-2:] == ["=", "0"] and zero.count("=") == 1):
        return earlier[1:-1]
    if zero[-2:] == ["=", "0"]:
        return [*earlier[1:-1], replace(earlier[-1], words=zero[:-2], cut_by="")]
    return fragments


class ChainFinder:
    """Reads line after line, and remembers which chain and which case are open."""

    def __init__(self, counters: set[str]) -> None:
        self.counters = counters
        self.chains: list[Chain] = []
        self.open: Chain | None = None  # the one that a leading = continues
        self.case: list[str] = []  # the condition of a heading
        self.latest: list[str] = []  # the condition that "otherwise" denies

    def read(self, fragments: list[Fragment]) -> None:
        stated = remark = False
        alone = sum(bool(f.words or set(f.lead) - PUNCTUATION) for f in fragments) == 1
        for place, fragment in enumerate(fragments):
            words, lead = fragment.words, set(fragment.lead)
            if (
                lead & (CONCLUSIONS | RESULTS | {".", ":"})
                and REMARK_MARK[1:] not in lead
            ):
                remark = False
            if stated and lead & REASONS and not lead & (CONCLUSIONS | {"."}):
                remark = not lead & (CONDITIONAL | NAMING) or remark
            remark = remark and words[:1] != ["="]
            if remark:
                self.note(fragment, fragments[place:])
            if remark or words == [r"\dots"]:
                continue
            trailing = stated and not lead & {".", ";"}
            if lead & SUMMING_UP and not trailing:
                self.case = []
            if lead & OPPOSITE:
                denial = {"=": r"\ne", r"\ne": "=", "<": r"\ge", ">": r"\le"}
                self.assume([denial.get(w, w) for w in self.latest], trailing)
            relations = [word for word in outermost(words) if word in STATING]
            heads = any(f.lead[:1] == [":"] for f in fragments[place + 1 : place + 2])
            if self.is_condition(words, heads or bool(lead & CONDITIONAL)):
                remark = _is_list(fragments[place + 1 : place + 2])  # i = 1, ..., K
                if not remark:
                    self.assume(words, trailing)
            elif self.states_a_sign(fragment, relations):
                stated = True
            elif relations and set(relations) <= EQUALS:
                self.state(fragment, afterthought=bool(lead & AFTERTHOUGHTS))
                stated = True
            elif relations and (
                not lead
                or "=" in relations
                or (words[0] in STATING and words[1:] != ["0"])
            ):
                odd = [word for word in relations if word not in EQUALS]
                raise Unreadable(f"only steps with = are checked, not `{odd[0]}`", odd)
            elif words and not lead - PUNCTUATION:
                stated |= self.lone(fragment, alone, place == 0, stated)

    def note(self, fragment: Fragment, onwards: list[Fragment]) -> None:
        """An equation within a remark, which leaves the open chain open."""
        sides = _sides(fragment.words)
        if len(sides) > 1 and all(side.words for side in sides):
            qualified = any(CONDITIONAL & {*f.lead} for f in onwards)
            loose = qualified or len(fragment.words) == 3 or bool(fragment.cut_by)
            self.chains.append(Chain(sides, False, self.case, True, loose))

    def states_a_sign(self, fragment: Fragment, relations: list[str]) -> bool:
        """a = b > 0 is a = b, and that the indicator of b > 0 is 1."""
        *rest, sign, zero = ["", "", *fragment.words]
        rest = rest[2:]
        if not (rest and sign in SIGN_TESTS and zero == "0"):
            return False
        if not set(relations[:-1]) <= EQUALS or (fragment.lead and not relations[1:]):
            return False
        if relations[1:]:
            self.state(replace(fragment, words=rest), afterthought=False)
        test = [word_like("[", sign), *_sides(rest)[-1].words, sign, zero, "]"]
        sides = [Typed(test), Typed([word_like("1", sign)])]
        self.chains.append(Chain(sides, condition=self.case))
        return True

    def lone(self, fragment: Fragment, alone: bool, first: bool, stated: bool) -> bool:
        """A formula with no = goes on with the last side, or starts a chain."""
        words = fragment.words
        if self.open and first and words[0] in JOINING and (words[1:] or alone):
            self.open.sides[-1].words += words
        elif alone:
            self.refuse_lone_side()
            self.open = Chain([Typed(words)], condition=self.case)
            self.chains.append(self.open)
        elif stated and self.open and "." not in fragment.lead:
            self.open.sides[-1].cut_by = words[0]
        return alone or first

    def is_condition(self, words: list[str], announced: bool) -> bool:
        if len(words) != 3 or words[1] not in RELATIONS:
            return False
        if words[0] in self.counters:
            return True
        return announced and words[2][0].isdigit()

    def assume(self, condition: list[str], trailing: bool) -> None:
        self.latest = condition
        if trailing and self.open:
            self.open.condition = condition
        else:
            self.case = condition

    def state(self, fragment: Fragment, afterthought: bool) -> None:
        sides = _sides(fragment.words)
        signs = [word for word in outermost(fragment.words) if word in EQUALS]
        for place, sign in enumerate(signs):
            if not sides[place].words and (place or not self.open):
                word = "" if place else fragment.follows
                why = f", as `{word}` is not a name. Names have one letter" * bool(word)
                raise Unreadable(f"there is nothing before this `=`{why}", [sign])
        if not sides[-1].words:
            word = fragment.cut_by
            why = f", as `{word}` is not a symbol or a function" * bool(word)
            raise Unreadable(f"there is nothing after this `=`{why}", signs[-1:])
        sides[1].cut_by = "" if REASONS & set(fragment.lead) else fragment.follows
        sides[-1].cut_by = fragment.cut_by or sides[-1].cut_by
        sides = [side for side in sides if side.words != [r"\dots"]]
        if self.open and sides and not sides[0].words:
            self.open.sides += sides[1:]
            return
        if self.open and sides and sides[0].words[0] in JOINING - {"-"}:
            self.open.sides[-1].words += sides[0].words
            self.open.sides += sides[1:]
            return
        naming = bool(NAMING & set(fragment.lead)) or ":=" in fragment.words
        chain = Chain(sides, naming, self.case)
        if afterthought and self.open:  # "where u = ..." is needed before its use
            self.chains.insert(self.chains.index(self.open), chain)
        elif sides:
            self.refuse_lone_side()
            self.chains.append(chain)
            self.open = chain

    def refuse_lone_side(self) -> None:
        if self.open and len(self.open.sides) == 1:
            raise Unreadable(
                "this formula stands alone. Join it to another with `=`",
                self.open.sides[0].words,
            )

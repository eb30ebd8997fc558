"""Say how wrong results differ from the right ones, with no list of known mistakes.

Each sentence is a hypothesis that was tested on every case. There are three kinds: the
result is a function of the right one, it is off by a product of the arguments and their
sizes, or it goes wrong only in certain places.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth"]
ENOUGH = 3  # wrong cases, before a constant is fitted to them
BY_CHANCE = 1e-4  # a pattern that luck would give more often than this is not reported
MOST_TERMS = 80  # of which every pair is tried

# What a wrong result may be, as a function of the right one.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "has the wrong sign: it is the right one negated": np.negative,
    "is transposed": np.transpose,
    "is off by one: it is 1 too large": lambda e: e + 1,
    "is off by one: it is 1 too small": lambda e: e - 1,
    "is the absolute value of the right one: signs are lost": np.abs,
    "is the right one with its negative values set to 0": lambda e: e * (e > 0),
    "is the square of the right one: a square root would mend it": np.square,
    "is the square root of the right one": np.sqrt,
    "is the logarithm of the right one": np.log,
    "is the exponential of the right one": np.exp,
    "is the reciprocal of the right one: it is upside down": lambda e: 1 / e,
    "is 1 minus the right one": lambda e: 1 - e,
    "is truncated to whole numbers, as `int`, `//` or an integer array does": np.trunc,
    "is the right one rounded down": np.floor,
    "is the right one rounded up": np.ceil,
    "is the right one rounded to whole numbers": np.round,
    "is in reverse order": lambda e: e[::-1],
    "has each row in reverse order": lambda e: e[:, ::-1],
    "is sorted, which the right one is not": np.sort,
    "is the running total of the right one": lambda e: np.cumsum(e, axis=-1),
    "is truncated: it lacks the last entry or row": lambda e: e[:-1],
    "is truncated: it lacks the first entry or row": lambda e: e[1:],
    "is truncated: it lacks the last column": lambda e: e[:, :-1],
    "is only the first entry or row of the right one": lambda e: e[0],
    "is only the last entry or row of the right one": lambda e: e[-1],
    "is the right one, added up into one number": np.sum,
    "is the right one, averaged into one number": np.mean,
    "is the right one, summed over its rows": lambda e: e.sum(axis=0),
    "is the right one, averaged over its rows": lambda e: e.mean(axis=0),
    "is the right one, summed along each row": lambda e: e.sum(axis=1),
    "is the right one, averaged along each row": lambda e: e.mean(axis=1),
}
# What may be left to do to a wrong result, to make it the right one.
REPAIRS: dict[str, Callable[[Any], Any]] = {
    "has one entry or row too many, at the end": lambda f: f[:-1],
    "has one entry or row too many, at the start": lambda f: f[1:],
    "has one column too many, at the end": lambda f: f[:, :-1],
    "is not normalized: divided by its total, it is right": lambda f: f / f.sum(),
    "is not normalized: with each row divided by its total, it is right": (
        lambda f: f / f.sum(axis=1, keepdims=True)
    ),
    "has not been added up: its sum is the right answer": np.sum,
    "has not been averaged: its mean is the right answer": np.mean,
    "has not been summed over its rows": lambda f: f.sum(axis=0),
    "has not been averaged over its rows": lambda f: f.mean(axis=0),
    "has not been summed along each row": lambda f: f.sum(axis=-1),
    "holds too much: its last entry or row is the right answer": lambda f: f[-1],
    "holds too much: its largest entry is the right answer": np.max,
    "has the right numbers, but is not sorted": np.sort,
}
POWERS = {1: "{}", 2: "{}**2", 0.5: "np.sqrt({})"}
CONSTANTS = {"log 2": math.log(2), "log 10": math.log(10), "√2": 2**0.5, "π": math.pi}


class Entries(NamedTuple):
    """The numbers of one output in all cases, end to end, and what goes with each."""

    found: Any
    right: Any
    case: Any
    terms: dict[str, Any]  # by the Python expression that gives them
    rtol: float

    def only(self, kept: Any) -> "Entries":
        terms = {name: term[kept] for name, term in self.terms.items()}
        return Entries(
            self.found[kept], self.right[kept], self.case[kept], terms, self.rtol
        )

    def are(self, predicted: Any) -> bool:
        return _predicts(predicted, self.found, self.right, self.rtol)


def explain(
    parameters: Sequence[str],
    inputs: Sequence[Sequence[Any]],
    expected: Sequence[Sequence[Any]],
    found: Sequence[Any],
    outputs: Sequence[str],
    tolerances: Sequence[float],
) -> str:
    """A statement that is true of every case given, or "" if none was found.

    Args:
        parameters: The names of the arguments.
        inputs: For each case, its decoded arguments.
        expected: For each case, the right outputs, as a list of arrays.
        found: The same for the answer, or None where it gave no result.
        outputs: The names of the outputs. Empty if they have none.
        tolerances: Relative, then absolute.
    """
    cases = [_numeric(parameters, arguments) for arguments in inputs]
    with np.errstate(all="ignore"):
        failed = np.array([result is None for result in found])
        if failed.any():
            when = _when(cases, failed)
            return when and f"In these tests, it gives no result only {when}."
        if any(len(found[i]) != len(right) for i, right in enumerate(expected)):
            return ""
        return _compare_outputs(cases, expected, found, outputs, tolerances)


def _compare_outputs(
    cases: list[dict[str, Any]],
    expected: Sequence[Sequence[Any]],
    found: Sequence[Sequence[Any]],
    outputs: Sequence[str],
    tolerances: Sequence[float],
) -> str:
    count = len(expected[0])
    if any(len(result) != count for result in expected):
        return ""
    names = [f"`{name}`" for name in outputs] or [
        f"the {ORDINALS[k]} output" if k < len(ORDINALS) else f"output {k + 1}"
        for k in range(count)
    ]
    names = ["the result"] if count == 1 and not outputs else names
    ours = [[np.asarray(result[k], float) for result in found] for k in range(count)]
    right = [[np.asarray(one[k], float) for one in expected] for k in range(count)]

    def agree(k: int, j: int) -> bool:
        return not any(w.any() for w in _wrong_entries(ours[k], right[j], tolerances))

    wrong = [k for k in range(count) if not agree(k, k)]
    said, untold = [], list(wrong)
    for k, j in combinations(wrong, 2):
        if k in untold and j in untold and agree(k, j) and agree(j, k):
            said.append(f"{names[k]} and {names[j]} are swapped.")
            untold = [i for i in untold if i not in (k, j)]
    subjects: dict[tuple[str, ...], list[str]] = {}
    for k in untold:
        twins = [f"is what {names[j]} should be" for j in range(count) if agree(k, j)]
        facts = twins[:1] or _facts(cases, ours[k], right[k], tolerances)
        subjects.setdefault(tuple(facts), []).append(names[k])
    unexplained = subjects.pop((), [])
    for (fact, *more), those in subjects.items():
        subject = "each of " * (len(those) > 1) + _joined(those)
        partial = " only " in fact or " in places" in fact
        said.append(f"{'in these tests, ' * partial}{subject} {fact}.")
        said += [f"{further}." for further in more]
    good = [names[k] for k in range(count) if k not in wrong]
    if not (wrong and (good or said)):
        return ""
    said = [*_are(good, "right"), *said, *_are(unexplained, "wrong")]
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in said)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _are(names: list[str], state: str) -> list[str]:
    return (
        [f"{_joined(names)} {'are' if names[1:] else 'is'} {state}."] if names else []
    )


def _wrong_entries(
    found: list[Any], right: list[Any], tolerances: Sequence[float]
) -> list[Any]:
    rtol, atol = tolerances
    return [
        ~np.isclose(f, e, rtol, atol) if f.shape == e.shape else np.array(True)
        for f, e in _paired(found, right)
    ]


def _paired(first: list[Any], second: list[Any]) -> Iterator[tuple[Any, Any]]:
    return ((one, second[i]) for i, one in enumerate(first))


def _flat(arrays: Sequence[Any]) -> Any:
    return np.concatenate([np.ravel(array) for array in arrays])


def _facts(
    cases: list[dict[str, Any]],
    found: list[Any],
    right: list[Any],
    tolerances: Sequence[float],
) -> list[str]:
    """What can be said of one wrong output: all of it if we can, or else its parts."""
    rtol, marks = tolerances[0], _wrong_entries(found, right, tolerances)
    failed = np.array([mark.any() for mark in marks])
    values = _flat(found).round(10) + 0
    if failed.sum() >= ENOUGH and len(set(values)) == 1:
        return [f"is always {values[0]:.6g}"]
    if failed.sum() >= ENOUGH and (fact := _as_function(found, right, rtol)):
        return [fact]
    if any(f.shape != e.shape for f, e in _paired(found, right)):
        misshapen = np.array([f.shape != e.shape for f, e in _paired(found, right)])
        when = _when(cases, misshapen)
        return [f"has the wrong shape only {when}"] if when else []
    case = np.repeat(np.arange(len(cases)), [e.size for e in right])
    entries = Entries(_flat(found), _flat(right), case, _terms(cases, right), rtol)
    wrong, finite = _flat(marks), np.isfinite(entries.found)
    if not finite[wrong].any():
        where = _where(cases, right, entries, wrong)
        return [f"is wrong only {where}", "there it is NaN or infinite"] * bool(where)
    if fact := _as_formula(entries):
        return [fact]
    if not finite.all():
        fact = _as_formula(entries.only(finite))
        return [f"holds NaN or infinity. Where it is finite, it {fact}"] * bool(fact)
    where = _where(cases, right, entries, wrong)
    fact = _as_formula(entries.only(wrong))
    if failed.sum() >= ENOUGH and not fact:
        trait = next(_traits(found, right, entries, wrong), "")
        if not where:
            return [trait] * bool(trait)
        return [f"is wrong only {where}", *[f"it {trait}"] * bool(trait)]
    if where:
        return [
            f"is wrong only {where}",
            *[f"where it is wrong, it {fact}"] * bool(fact),
        ]
    return [f"is right in places, and everywhere else it {fact}"] * bool(fact)


# The result as a function of the right one.


def _predicts(predicted: Any, found: Any, right: Any, rtol: float) -> bool:
    """Within the tolerance, and far closer than the right answer itself comes."""
    miss = abs(predicted - found)
    typical = np.median(abs(found)) if found.size else 0
    close = (miss <= rtol * (abs(found) + typical) + 1e-12) & np.isfinite(found)
    gap = abs(found - right).sum() if found.shape == right.shape else np.inf
    return bool(close.all() and miss.sum() < 0.01 * gap)


def _as_function(found: list[Any], right: list[Any], rtol: float) -> str:
    def turns(
        function: Callable[[Any], Any], these: list[Any], into: list[Any]
    ) -> bool:
        if not all(one.size for one in these):
            return False
        try:
            made = [function(one) for one in these]
        except (IndexError, ValueError):  # it has too few axes for this function
            return False
        if any(np.shape(a) != b.shape for a, b in _paired(made, into)):
            return False
        same = all(a.shape == b.shape for a, b in _paired(these, into))
        before = _flat(these) if same else np.empty(0)
        return _predicts(_flat(made), _flat(into), before, rtol)

    pairs = list(_paired(found, right))
    odd = [f"{f.shape} for {e.shape}" for f, e in pairs if f.shape != e.shape]
    if odd and turns(np.ravel, found, [e.ravel() for e in right]):
        return f"has the right numbers, but in shape {odd[0]}"
    for fact, function in FUNCTIONS.items():
        if turns(function, right, found):
            return fact
    for fact, function in REPAIRS.items():
        if turns(function, found, right):
            return fact
    if all(f.ndim == e.ndim > 0 and 0 < len(f) <= len(e) for f, e in pairs):
        starts = [e[: len(f)] for f, e in pairs]
        if all(a.shape == f.shape for a, f in _paired(starts, found)) and _predicts(
            _flat(starts), _flat(found), _flat(right), rtol
        ):
            return "is truncated: it starts right, but ends too soon"
    return ""


# The result as a formula in the right one, the arguments and their sizes.


def _numeric(parameters: Sequence[str], arguments: Sequence[Any]) -> dict[str, Any]:
    """The arguments that are numbers, texts or arrays, and every size, by name."""
    sizes: dict[str, Any] = {}
    values: dict[str, Any] = {}
    for name, value in _paired(list(parameters), list(arguments)):
        if isinstance(value, list):
            sizes[f"len({name})"] = len(value)
        elif isinstance(value, (int, float, str, np.ndarray)):
            values[name] = value
            for axis, length in enumerate(np.shape(value)):
                sizes[f"{name}.shape[{axis}]" if axis else f"len({name})"] = length
    return {name: np.asarray(value) for name, value in {**sizes, **values}.items()}


def _shared(cases: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {
        name: [case[name] for case in cases]
        for name in cases[0]
        if all(name in case and case[name].dtype.kind in "biuf" for case in cases)
    }


def _is_size(name: str) -> bool:
    return bool(re.match(r"len\(|\w+\.shape\[", name))


def _terms(cases: list[dict[str, Any]], right: list[Any]) -> dict[str, Any]:
    """Each size and argument that lines up with the output, with a value an entry."""
    terms: dict[str, Any] = {}
    for name, values in _shared(cases).items():
        for lined_up in (values, [value[..., None] for value in values]):
            if all(
                v.shape == e.shape[e.ndim - v.ndim :]
                or (v.ndim == e.ndim == 2 and v.shape == (len(e), 1))
                for v, e in _paired(lined_up, right)
            ):
                spread = [
                    np.broadcast_to(v, e.shape) for v, e in _paired(lined_up, right)
                ]
                term = _flat(spread).astype(float)
                if not any(np.array_equal(term, old) for old in terms.values()):
                    terms[name] = term
                break
    return terms


def _products(entries: Entries, target: Any, unit: Any) -> Iterator[tuple[str, Any]]:
    """Products of a constant and up to two terms that may be `target / unit`."""
    ratio = target / unit
    usable = np.flatnonzero(np.isfinite(ratio) & (entries.found != entries.right))
    usable = usable[np.argsort(-abs(target[usable]))]
    probes = usable[np.unique(entries.case[usable], return_index=True)[1]]
    if len(probes) < ENOUGH:
        return
    terms = {name: term for name, term in entries.terms.items() if np.ptp(term)}
    for name, term in list(terms.items()):
        if _is_size(name):
            terms[f"({name} / ({name} - 1))"] = term / (term - 1)
            terms[f"({name} - 1)"] = term - 1
            terms[f"np.log({name})"] = np.log(term)
        else:
            terms[f"(1 - {name})"] = 1 - term
            terms[f"(1 + {name})"] = 1 + term
    factors = [("", 1, np.ones_like(ratio))] + [
        (form.format(name), sign, term ** (sign * power))
        for power, form in POWERS.items()
        for name, term in terms.items()
        for sign in (1, -1)
    ]
    factors = factors[: 3 * MOST_TERMS]
    table = np.array(
        [values[probes[:: -(-len(probes) // 8)]] for *_, values in factors]
    )
    left = ratio[probes[:: -(-len(probes) // 8)]] / table[:MOST_TERMS, None] / table
    steady = np.ptp(left, axis=-1) <= 100 * entries.rtol * abs(left).min(axis=-1)
    for i, j in np.argwhere(steady)[:20]:
        product = factors[i][2] * factors[j][2]
        constant = float(np.median((ratio / product)[probes]))
        words = _constant(constant, entries.rtol)
        if i and not _simple(constant, entries.rtol):
            continue
        pair = [factors[k] for k in (i, j) if k]
        above = [words] * (words not in ("1", "-1")) + [n for n, s, _ in pair if s > 0]
        text = "-" * (words == "-1") + (" * ".join(above) or "1")
        text += "".join(f" / {name}" for name, sign, _ in pair if sign < 0)
        yield text, constant * product


def _simple(x: float, rtol: float) -> str:
    fraction = Fraction(x if math.isfinite(x) else 0).limit_denominator(12)
    return str(fraction) if fraction and math.isclose(fraction, x, rel_tol=rtol) else ""


def _constant(x: float, rtol: float) -> str:
    for name, value in CONSTANTS.items():
        for words, known in [(name, value), (f"1 / {name}", 1 / value)]:
            if math.isclose(abs(x), known, rel_tol=rtol):
                return "-" * (x < 0) + words
    return _simple(x, rtol) or f"{x:.6g}"


def _times(factor: str) -> str:
    """A factor, in the words that suit it."""
    name = factor.removeprefix("1 / ")
    if factor == "-1":
        return "has the wrong sign"
    if re.fullmatch(r"len\(\w+\)|\w+\.shape\[\d\]", name):
        if name == factor:
            return f"is `{name}` times too large, as a sum is when a mean is wanted"
        return f"is `{name}` times too small, as a mean is when a sum is wanted"
    if name.isidentifier() and name != factor:
        return f"lacks a factor of `{name}`"
    return f"is `{factor}` times what it should be"


def _scaled(factor: Any, right: Any, found: Any) -> Any:
    """Where a factor that is lacking is 0, any value would have become the right 0."""
    return np.where(np.isinf(factor) & (right == 0), found, factor * right)


def _as_formula(entries: Entries) -> str:
    found, right = entries.found, entries.right
    if len(set(entries.case[found != right])) < ENOUGH:
        return ""
    if entries.are(found[0]):
        return f"is always {found[0].round(10) + 0:.6g}"
    for name, term in entries.terms.items():
        if entries.are(term):
            return f"is just `{name}`"
    for fact, function in list(FUNCTIONS.items())[2:4]:
        if entries.are(function(right)):
            return fact
    for factor, values in _products(entries, found, right):
        if entries.are(_scaled(values, right, found)):
            return _times(factor)
    for amount, values in _products(entries, found - right, np.ones_like(right)):
        if entries.are(right + values):
            if amount[0] == "-":
                return f"is what it should be, minus `{amount[1:]}`"
            return f"is what it should be, plus `{amount}`"
    starts = {name: t for name, t in entries.terms.items() if not _is_size(name)}
    for name, start in starts.items():
        for factor, values in _products(entries, found - start, right - start):
            if entries.are(start + _scaled(values, right - start, found - start)):
                return f"moves away from `{name}` by a step that {_times(factor)}"
    return ""


# Where it goes wrong.


def _chance(wrong: Any, region: Any) -> float:
    """How often luck would put all the wrong ones inside the region."""
    if (wrong & ~region).any() or 2 * wrong.sum() < region.sum():
        return 1
    k = np.arange(wrong.sum())
    return float(np.prod((region.sum() - k) / (region.size - k)))


def _unlikeliest(wrong: Any, regions: dict[str, Any]) -> str:
    chances = {words: _chance(wrong, region) for words, region in regions.items()}
    best = min(chances, key=chances.__getitem__, default="")
    return best if best and chances[best] < BY_CHANCE else ""


def _bands(wrong: Any, numbers: dict[str, Any], word: str) -> dict[str, Any]:
    """The ranges of a number that hold all the wrong ones and no others."""
    return {
        f"{word} `{name}` is {words}": region
        for name, x in numbers.items()
        for low, high in [(x[wrong].min(), x[wrong].max())]
        for words, region in [
            (f"{low:g} or more", x >= low),
            (f"{high:g} or less", x <= high),
            (f"between {low:g} and {high:g}", (low <= x) & (x <= high)),
        ]
        if (region == wrong).all()
    }


def _specials(case: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """The values that switch a term off, each with whether this case has it."""
    for name, x in case.items():
        if x.ndim == 2:
            yield name, "square", len(x) == x.shape[1] > 1
        for value in (0, 1):
            yield name, f"{'all ' * (x.ndim > 0)}{value}", (x == value).all()


def _conditions(case: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Other things that may be so of a case, each with whether it is."""
    for name, x in case.items():
        verb = "holds a value that is" if x.ndim else "is"
        yield f"`{name}` {verb} 0", (x == 0).any()
        yield f"`{name}` {verb} negative", (x < 0).any()
        if x.ndim:
            yield f"`{name}` {verb} repeated", len(np.unique(x)) < x.size
            yield f"the entries of `{name}` differ", len(np.unique(x)) > 1
    whole = {name: x for name, x in case.items() if not x.ndim and x.dtype.kind == "i"}
    for a, b in permutations(whole, 2):
        if not _is_size(b):
            yield f"`{a}` is a multiple of `{b}`", whole[a] % whole[b] == 0
            yield f"`{a}` is not a multiple of `{b}`", whole[a] % whole[b] != 0
        if _is_size(a) and not _is_size(b):
            yield f"`{a}` is less than `{b}`", whole[a] < whole[b]
            yield f"`{a}` is more than `{b}`", whole[a] > whole[b]


def _when(cases: list[dict[str, Any]], failed: Any) -> str:
    """What the cases that fail have in common, and the others lack."""
    if failed.all():
        return ""
    shared = _shared(cases)
    rows = [{name: case[name] for name in shared} for case in cases]
    specials = [{(n, value): so for n, value, so in _specials(row)} for row in rows]
    having = {
        key: np.array([special.get(key, False) for special in specials])
        for key in sorted(specials[0], key=lambda key: key[1] == "square")
    }
    regions = {f"when `{name}` is {value}": so for (name, value), so in having.items()}
    exempt, reasons = np.zeros_like(failed), []
    # The commonest first, so that one which only comes along with it is not named.
    for (name, value), so in sorted(having.items(), key=lambda item: -item[1].sum()):
        if (so & ~exempt).any() and not (so & failed).any():
            exempt |= so
            reasons.append(f"`{name}` is not {value}")
    for name, first in cases[0].items():
        if first.dtype.kind == "U":
            texts = np.array([str(case.get(name)) for case in cases])
            regions |= {f'when `{name}` is "{t}"': texts == t for t in sorted({*texts})}
    tables = [dict(_conditions(row)) for row in rows]
    for words in tables[0]:
        regions[f"when {words}"] = np.array([t.get(words, False) for t in tables])
    exact = [words for words, region in regions.items() if (region == failed).all()]
    if (exempt == ~failed).all() and len(reasons) == 1:
        return f"when {reasons[0]}"
    if exact and min(failed.sum(), (~failed).sum()) >= ENOUGH:
        return exact[0]
    if (exempt == ~failed).all() and len(reasons) <= ENOUGH:
        return f"when {_joined(reasons)}"
    if 0 < len(exact) <= ENOUGH and failed.sum() < ENOUGH:
        return " and ".join(exact)  # any of them may be the cause
    whole = {
        name: np.array(values)
        for name, values in shared.items()
        if all(not value.ndim and value.dtype.kind == "i" for value in values)
    }
    return _unlikeliest(failed, regions | _bands(failed, whole, "when"))


def _places(right: list[Any], terms: dict[str, Any]) -> dict[str, Any]:
    """Parts of an output, by position."""
    regions = {}
    units = {1: ["entry"], 2: ["row", "column"]}.get(right[0].ndim, ["block"])
    for axis, unit in enumerate(units):
        place = _flat([np.indices(e.shape)[axis] for e in right])
        last = _flat([np.full(e.shape, e.shape[axis] - 1) for e in right])
        regions[f"in its first {unit}"] = place == 0
        regions[f"in its last {unit}"] = place == last
        regions[f"after its first {unit}"] = place > 0
        regions[f"before its last {unit}"] = place < last
        regions[f"between its first {unit} and its last"] = (place > 0) & (place < last)
        for name, term in terms.items():
            if not _is_size(name) and (term % 1 == 0).all():
                regions[f"before {unit} `{name}`"] = place < term
                regions[f"in {unit} `{name}`"] = place == term
                regions[f"from {unit} `{name}` on"] = place >= term
                regions[f"after {unit} `{name}`"] = place > term
                regions[f"outside {unit} `{name}`"] = place != term
    return regions


def _where(
    cases: list[dict[str, Any]], right: list[Any], entries: Entries, wrong: Any
) -> str:
    """The cases, and the entries in them, that hold every wrong number."""
    failed = np.isin(np.arange(len(cases)), entries.case[wrong])
    when = _when(cases, failed)
    if len({e.ndim for e in right}) > 1 or not right[0].ndim:
        return when
    # A case that is all right says nothing of which entries go wrong.
    tried = failed[entries.case] if when or failed.sum() >= ENOUGH else wrong | ~wrong
    regions = _places(right, entries.terms)
    arrays = {n: x for n, x in entries.terms.items() if cases[0][n].ndim}
    named = {f"`{name}`": x for name, x in arrays.items()}
    for name, x in {**named, "the right value": entries.right}.items():
        regions[f"where {name} is 0"] = x == 0
        regions[f"where {name} is negative"] = x < 0
        regions[f"where {name} is positive"] = x > 0
    for a, b in permutations(named, 2):
        regions[f"where {a} equals {b}"] = named[a] == named[b]
        less = named[a] < named[b]
        if wrong[less].sum() > 0.9 * less.sum():  # unlike things often differ in size
            regions[f"where {a} is less than {b}"] = less
    for name, x in entries.terms.items():
        if name not in arrays and (x % 1).any():
            regions[f"where the right value is ±`{name}`"] = abs(entries.right) == x
    if wrong.mean() < 0.4:  # nearly everything lies in a wide band
        regions |= _bands(wrong, arrays, "where")
    where = _unlikeliest(wrong[tried], {w: r[tried] for w, r in regions.items()})
    if not (where or when) and not wrong.all():
        exact = {w: r for w, r in regions.items() if (r == wrong).all()}
        where = _unlikeliest(wrong, exact)
    if where and when and when.split("`")[1] not in where.split("`"):
        return f"{where}, and only {when}"
    return where or when


# Failing a formula, what else holds throughout.


def _traits(
    found: list[Any], right: list[Any], entries: Entries, wrong: Any
) -> Iterator[str]:
    pairs = list(_paired(found, right))

    def always(rebuild: Callable[[Any, Any], Any], axis: Any = None) -> bool:
        """Cases with one entry to a group would pass whatever they held."""
        if any(e.ndim <= (axis or 0) for e in right):
            return False
        many = [e.size if axis is None else e.shape[axis] for e in right]
        telling = [i for i in set(entries.case[wrong]) if many[i] > 2]
        made = _flat([rebuild(f, e) for f, e in pairs])
        return len(telling) >= ENOUGH and entries.are(made)

    if always(lambda f, e: np.concatenate([f[:1], e[:-1]])):
        yield "is one place late: each entry or row holds what the one before should"
    if always(lambda f, e: np.concatenate([e[1:], f[-1:]])):
        yield "is one place early: each entry or row holds what the next one should"
    if always(lambda f, e: np.sort(e, None)[f.argsort(None).argsort()]):
        yield "has the right numbers, in the wrong order"
    groups = [(None, "all its entries"), (1, "each row"), (0, "each column")]
    for axis, group in groups[: 3 if right[0].ndim == 2 else 1]:

        def total(x: Any, axis: Any = axis) -> Any:
            return x.sum(axis, keepdims=True)

        if always(lambda f, e: np.nan_to_num(total(f * e) / total(e * e)) * e, axis):
            yield f"has the right proportions, but one wrong factor scales {group}"
        if always(lambda f, e: e + total(f - e) / total(np.ones_like(e)), axis):
            yield f"has the right differences, but one wrong amount is added to {group}"
    if right[0].ndim:
        ours, theirs = (_flat([x.sum(-1) for x in xs]) for xs in (found, right))
        for value in (0, 1):
            if np.allclose(theirs, value) and not np.allclose(ours, value, atol=1e-3):
                rows = " along each row" * (right[0].ndim > 1)
                yield f"should add up to {value}{rows}, and does not always"
    f, e = entries.found[wrong], entries.right[wrong]
    if (abs(f - e) < 1e-3 * np.maximum(abs(e), np.median(abs(entries.right)))).all():
        yield "is close, but good to only three digits or so"
    if 0.5 ** len(set(entries.case[wrong])) < 10 * BY_CHANCE:
        for words, so in [
            ("too large", f > e),
            ("too small", f < e),
            ("too far from 0", abs(f) > abs(e)),
            ("too near to 0", abs(f) < abs(e)),
        ]:
            if so.all():
                yield f"is {words} in every test that it fails"

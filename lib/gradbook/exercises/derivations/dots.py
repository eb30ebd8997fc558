"""Write 1 + μ + … + μ^{t−1} as a sum, from the terms on either side of the dots."""

from collections import Counter
from typing import TypeAlias

from gradbook.exercises.derivations.chains import PAIRS, grouped
from gradbook.exercises.derivations.limits import Unreadable, word_like
from gradbook.exercises.derivations.spelling import RUNNING, braced, is_letter

DOTS = r"\dots"
Linear: TypeAlias = dict[str, int]  # t − 1 is {"t": 1, "": -1}
# By the tokens of each factor, with blanks for subscripts: its power, then those.
Factors: TypeAlias = dict[tuple[str, ...], list[Linear]]


def without_dots(words: list[str]) -> list[str]:
    if DOTS not in words:
        return words
    terms: list[list[str]] = [[]]
    for first, *rest in grouped(words):
        if first in "+-" and terms[-1]:
            terms.append([])
        terms[-1] += [first, *without_dots(rest[:-1]), *rest[-1:]]
    terms[0] = terms[0] if terms[0][0] == "-" else ["+", *terms[0]]
    while dots := [k for k, term in enumerate(terms) if DOTS in term]:
        k = dots[0]
        try:
            if not k or terms[k][1:] != [DOTS]:
                raise ValueError
            endless = k + 1 == len(terms)
            start = k - 2 if endless else k - 1
            other = terms[k - 1 if endless else k + 1]
            if start < 0 or not terms[start][0] == terms[k][0] == other[0]:
                raise ValueError
            total = _series(terms[start][1:], other[1:], endless)
        except ValueError:
            raise Unreadable(
                r"the pattern of these dots is not clear. Write the sum with `\sum`",
                [word for word in terms[k] if word == DOTS],
            ) from None
        terms[start : k + 2] = [[other[0], word_like(r"\sum", terms[k][1]), *total]]
    result = [word for term in terms for word in term]
    return result[1:] if result[0] == "+" else result


def _series(first: list[str], last: list[str], endless: bool) -> list[str]:
    """The limits and the term of a sum in which every script moves by 0, 1 or −1."""
    ours, theirs = _factors(first), _factors(last)
    count: Linear = {}
    body = []
    for shape in {**ours, **theirs}:
        known = ours.get(shape) or theirs[shape]
        starts, ends = (f.get(shape, [{}, *known[1:]]) for f in (ours, theirs))
        scripts = []
        for start, end in zip(starts, ends, strict=True):
            change = _difference(end, start)
            letters = [n for name, n in change.items() if name]
            sign = 1 if (letters or [change.get("", 0)])[0] > 0 else -1
            length = {name: sign * n for name, n in change.items()}
            if length and length != (count := count or length):
                raise ValueError
            scripts.append(_written(start | ({RUNNING: sign} if change else {})))
        power, *subscripts = scripts
        body += [w for word in shape for w in ([word] if word else subscripts.pop(0))]
        body += ["^", *braced(power)] * (power != ["1"])
    if not count or (endless and count != {"": 1}):
        raise ValueError
    limit = [r"\infty"] if endless else _written(count)
    return ["_", *braced([RUNNING, "=", "0"]), "^", *braced(limit), *body]


def _factors(term: list[str]) -> Factors:
    units: list[list[list[str]]] = []
    for part in grouped(term):
        if units and (part[0] in "^_" or units[-1][-1][0] in "^_" or part[0] == "{"):
            units[-1].append(part)
        elif part[0] not in (r"\cdot", "*"):
            units.append([part])
    factors: Factors = {}
    for unit in units:
        power = {"": 1}
        if unit[-2:-1] == [["^"]] and unit[0] != ["e"]:
            power, unit = _linear(unit[-1][1:-1]), unit[:-2]
        words, shape, scripts = [w for part in unit for w in part][::-1], [], [power]
        while words:
            shape.append(words.pop())
            if shape[-2:] == ["_", "{"]:
                inside = []
                while words[-1] not in ("}", ",", *PAIRS):
                    inside.append(words.pop())
                shape.append("")
                scripts.append(_linear(inside))
        if tuple(shape) in factors:
            raise ValueError
        if shape != ["1"]:
            factors[tuple(shape)] = scripts
    return factors


def _linear(words: list[str]) -> Linear:
    form: Counter[str] = Counter()
    for before, word in zip(["+", *words][:-1], words, strict=True):
        if word in ("+", "-"):
            continue
        if before not in ("+", "-"):
            raise ValueError
        name, size = (word, 1) if is_letter(word) else ("", int(word))
        form[name] += size if before == "+" else -size
    return _difference(form, {})


def _difference(a: Linear, b: Linear) -> Linear:
    change = {name: a.get(name, 0) - b.get(name, 0) for name in {**a, **b}}
    return {name: n for name, n in change.items() if n}


def _written(form: Linear) -> list[str]:
    words = []
    for name, n in form.items():
        words += ["+" if n > 0 else "-", *[str(abs(n))] * (abs(n) != 1 or not name)]
        words += [name] * bool(name)
    return (words[1:] if words[:1] == ["+"] else words) or ["0"]

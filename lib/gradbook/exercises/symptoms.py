"""Put into words how an answer fails, and show the input on which it does."""

from itertools import zip_longest
from typing import Any

import numpy as np

from gradbook.exercises.bounds import Limit, measured
from gradbook.exercises.comparing import (
    Sheet,
    holds_back,
    limits_on,
    output_of,
    same_part,
)
from gradbook.exercises.diagnosis import explain
from gradbook.exercises.observing import Observation
from gradbook.exercises.values import Part, decode, decode_result, describe


def symptom(sheet: Sheet, case: int, seen: list[Observation]) -> str:
    """What is wrong on this input, and what the failures have in common."""
    plain = _on_one_input(sheet, case, seen[case])
    if case >= sheet["ordinary"] or "changed" in seen[case]:
        return plain
    gap = "\n" if "error" in seen[case] else " "  # an error may have no full stop
    if shared := next((one["shared"] for one in seen if "shared" in one), ""):
        return (  # in place of a pattern, which would be one of the tests' order
            f"{plain}{gap}It changes {shared}, so each use starts from what the last "
            "one left there. Make a new one each time: for an object, in `__init__`."
        )
    pattern = _pattern(sheet, seen[: sheet["ordinary"]])
    if pattern and seen[sheet["ordinary"] :] and pattern != _pattern(sheet, seen):
        pattern = f"Leaving aside the extreme inputs: {pattern}"
    if "the right shape" in plain and "wrong shape" in pattern:
        plain = f"On the input below, {plain[0].lower()}{plain[1:]}"
        pattern = f"On others it has the wrong shape. {pattern}"
    return plain + gap * bool(pattern) + pattern


def example(sheet: Sheet, case: int, seen: Observation) -> str:
    """The line that raised, the input, both results, and what was printed."""
    limits = limits_on(sheet, case)
    lines = [seen["line"]] if "line" in seen else []
    if sheet["parameters"] and not holds_back(sheet):
        lines.append("The smallest input on which it fails:")
        arguments = decode(sheet["inputs"][case])
        for name, value in zip(sheet["parameters"], arguments, strict=True):
            lines.append(f"  {name} = {describe(value, len(name) + 5)}")
    wrong = {part.get("name") for part in _wrong_parts(sheet, case, seen)}
    expected = sheet["expected"][case]
    for label, one, other in [
        ("expected:", expected, seen),
        ("actual:  ", seen, expected),
    ]:
        shown = [
            _labelled(_without_shared_lines(part, other.get("result", [])))
            for part in one.get("result", [])
            if output_of(part) not in limits
            and (not wrong or part.get("name") in wrong)
        ]
        if shown and "changed" not in seen:
            lines.append(f"{label} " + ",\n          ".join(shown))
    if "printed" in seen:
        lines.append(f"On that input it printed:\n{seen['printed']}")
    return "\n".join(lines)


def particulars(sheet: Sheet, case: int, seen: Observation) -> str:
    """What a mistake's lesson cannot know: the exception, or the bounds missed."""
    if "error" in seen:
        return _on_one_input(sheet, case, seen)
    limits, wrong = limits_on(sheet, case), _wrong_parts(sheet, case, seen)
    missed = [part for part in wrong if output_of(part) in limits]
    return " ".join(standing(part, limits[output_of(part)]) for part in missed)


def standing(part: Part, limit: Limit) -> str:
    """How a bounded output compares with its limit."""
    subject = f"Its {limit['measure']} on held-back data" if limit["measure"] else ""
    number = measured(decode_result([part])[0], limit)
    return (
        f"{subject or _called(part)} is {number:.6g}, "
        f"and must be {limit['side']} {limit['limit']:.6g}."
    )


def _called(part: Part) -> str:
    name = part.get("name", "")
    return f"`{'result' * name.startswith('[')}{name}`" if name else "The result"


def _labelled(part: Part) -> str:
    label = f"{part['name']} = " if part.get("name") else ""
    return label + describe(decode_result([part])[0], 10 + len(label))


def _without_shared_lines(part: Part, others: list[Part]) -> Part:
    """Of a text of several lines, those that the other result's does not have."""
    twins = [p for p in others if p.get("name") == part.get("name") and "text" in p]
    if "text" not in part or not twins:
        return part
    theirs = twins[0]["text"].split("\n")
    lines = [line for line in part["text"].split("\n") if line not in theirs]
    return part | {"text": "\n".join(lines)} if lines else part


def _names(parts: list[Part]) -> list[str]:
    return [part.get("name", "") for part in parts]


def _wrong_parts(sheet: Sheet, case: int, seen: Observation) -> list[Part]:
    """Nothing, if the parts do not even correspond."""
    ours, theirs = seen.get("result", []), sheet["expected"][case]["result"]
    if _names(ours) != _names(theirs):
        return []
    return [
        x
        for x, y in zip(ours, theirs, strict=True)
        if not same_part(x, y, limits_on(sheet, case), sheet["tolerances"])
    ]


def _on_one_input(sheet: Sheet, case: int, seen: Observation) -> str:
    if "error" in seen:
        return f"It raised {seen['error']}"
    if "unusable" in seen:
        forgot = " Is a `return` missing?" * seen["unusable"].startswith("None")
        return f"It returned {seen['unusable']}.{forgot}"
    if "changed" in seen:
        return (
            f"It changed its argument `{sheet['parameters'][seen['changed']]}`, "
            "which the caller still needs. `a -= b` and `a[i] = b` work in place: "
            "make a new array."
        )
    if fault := _in_form(seen["result"], sheet["expected"][case]["result"]):
        return fault
    wrong, limits = _wrong_parts(sheet, case, seen), limits_on(sheet, case)
    if not (exact := [part for part in wrong if output_of(part) not in limits]):
        return " ".join(standing(part, limits[output_of(part)]) for part in wrong)
    if "text" in exact[0]:
        return _in_text(exact[0], sheet["expected"][case]["result"])
    infinite = [p for p in exact if not np.isfinite(p.get("data", [])).all()]
    if case >= sheet["ordinary"]:
        fault = "overflows to infinity or NaN" if infinite else "loses its accuracy"
        return (
            f"The formula is right on ordinary inputs, but {fault} on extreme ones. "
            "Look for exp of a large number, or the log of one that has rounded to 0."
        )
    if infinite:
        return (
            f"{_called(infinite[0])} holds NaN or infinity. "
            "Look for a division by 0, or log(0)."
        )
    return f"{_called(exact[0])} has the right shape, and the wrong value."


def _in_text(ours: Part, expected: list[Part]) -> str:
    """The first line that differs."""
    theirs = expected[_names(expected).index(ours.get("name", ""))]
    lines = (str(part.get("text")).strip().split("\n") for part in (ours, theirs))
    found, wanted = next((a, b) for a, b in zip_longest(*lines) if a != b)
    found, wanted = ("nothing" if x is None else repr(x[:200]) for x in (found, wanted))
    return f"{_called(ours)} says {found}, where it should say {wanted}."


def _in_form(ours: list[Part], theirs: list[Part]) -> str:
    """What is wrong with the number, the names or the shapes of the parts."""
    named = any(_names(theirs))
    if named and _names(ours) != _names(theirs):
        lacking = [_called(p) for p in theirs if p["name"] not in _names(ours)]
        extra = [_called(p) for p in ours if p.get("name") not in _names(theirs)]
        faults = [f"lacks {', '.join(lacking)}"] * bool(lacking)
        faults += [f"should not have {', '.join(extra)}"] * bool(extra)
        return f"The result {', and '.join(faults)}."
    if len(ours) != len(theirs):
        return f"It should return {len(theirs)} things, and returned {len(ours)}."
    given, wanted = ([np.shape(x) for x in decode_result(p)] for p in (ours, theirs))
    odd = [k for k, shape in enumerate(wanted) if shape != given[k]]
    if not odd:
        return ""
    shown = odd[:1] if named else range(len(wanted))
    should, has = (" and ".join(str(s[k]) for k in shown) for s in (wanted, given))
    subject = _called(theirs[odd[0]])
    return f"{subject} should have shape {should}, and has shape {has}."


def _pattern(sheet: Sheet, seen: list[Observation]) -> str:
    """The diagnosis of the arrays that must agree with the reference's."""

    def exact(case: int, one: Observation) -> list[Part]:
        limits = limits_on(sheet, case)
        return [p for p in one["result"] if "data" in p and output_of(p) not in limits]

    expected = [exact(k, sheet["expected"][k]) for k in range(len(seen))]
    found = [exact(k, one) if "result" in one else None for k, one in enumerate(seen)]
    names = _names(expected[0])
    for ours, theirs in zip(found, expected, strict=True):
        if any(names) and ours is not None and _names(ours) != _names(theirs):
            return ""
    varies = any(names) and any(_names(parts) != names for parts in expected)
    if varies:  # with the input, so each output's arrays are laid end to end
        names = list(dict.fromkeys(output_of(p) for parts in expected for p in parts))

    def arrays(parts: list[Part]) -> list[Any]:
        if not varies:
            return decode_result(parts)
        return [
            np.array([x for p in parts if output_of(p) == name for x in p["data"]])
            for name in names
        ]

    if not names:
        return ""
    return explain(
        sheet["parameters"],
        decode(sheet["inputs"][: len(seen)]),
        [arrays(parts) for parts in expected],
        [None if parts is None else arrays(parts) for parts in found],
        ["result" * n.startswith("[") + n for n in names] if all(names) else [],
        sheet["tolerances"],
    )

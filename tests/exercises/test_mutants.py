"""The inputs tell every reference from its mutants, and check and mark agree on them.

A seeded sample of each exercise's mutants is tried, or all with GRADBOOK_MUTANTS=all.
"""

import ast
import os
import random
from dataclasses import replace

import pytest

import gradbook as gb
from gradbook.exercises import catalogue
from gradbook.exercises.carrying import defined, driven
from gradbook.exercises.comparing import agreement
from gradbook.exercises.observing import observe
from gradbook.exercises.sheets import make_sheet, public_sheet, secret_sheet
from gradbook.exercises.timer import OutOfTime, time_limit
from mutants import mutants

EVERY = os.environ.get("GRADBOOK_MUTANTS") == "all"
# A derivation has no code to mutate, and a training task no one right result.
EXERCISES = [e for e in catalogue.built_in().values() if not (e.judge or e.trains)]


def outputs_earned(answer, sheet):
    """As `judge` finds them, but stopping as soon as none is left."""
    left = set(sheet.get("points", [""]))
    for k, case in enumerate(sheet["inputs"]):
        try:
            with time_limit(sheet.get("seconds", 0.2)):
                seen = observe(answer, [case], sheet["several"])
        except OutOfTime:
            if EVERY:
                return set()
            raise
        one = sheet | {"bounds": sheet["bounds"][k:]} if "bounds" in sheet else sheet
        right = [sheet["expected"][k]]
        if not all(agreement(one, seen, right)):
            left = {o for o in left if o and all(agreement(one, seen, right, [o]))}
        if not left:
            break
    return left


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda e: e.name)
def test_a_mutant_that_differs_fails_every_sheet(exercise):
    sources = mutants(exercise.source())
    if not EVERY:
        count = min(len(sources), 2 if exercise.seconds else 8)
        sources = random.Random(exercise.name).sample(sources, count)
    bare = replace(exercise, mistakes=[], buggy=None)
    seeds = range(1, 11 if EVERY else 4)
    sheets = [public_sheet(bare), *(secret_sheet(bare, seed) for seed in seeds)]
    pool = make_sheet(bare, 1000, exercise.repeats * (25 if EVERY else 3))
    original, faults = set(ast.unparse(ast.parse(exercise.source())).splitlines()), []
    for source in sources:
        try:
            scope = defined(source, {"gb": gb, **exercise.scope()})
            answer = driven(scope[exercise.name], pool, scope)
        except Exception:  # it cannot even be defined, so it fails everywhere
            continue
        try:
            marks = [outputs_earned(answer, sheet) for sheet in [*sheets, pool]]
        except OutOfTime:  # the sample does not wait for an endless loop a dozen times
            continue
        if any(mark != marks[0] for mark in marks):
            lines = set(source.splitlines()) - original
            faults.append(f"{lines} earns {[len(mark) for mark in marks]}")
    assert not faults, "\n".join(["These need an edge:", *faults])

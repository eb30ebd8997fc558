"""Mend, drop or restore the exercises of an assignment that has been handed out."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.support.files import write_atomically
from gradbook.tools.grading import handout, origins
from gradbook.tools.grading.assignment import (
    AMENDMENTS,
    FORMAT_VERSION,
    SETTINGS,
    Amendment,
    Assignment,
    Question,
    key_entry,
)
from gradbook.tools.grading.written.questions import FILE

MEND, BOTH, DROP, RESTORE = "mend", "accept-both", "drop", "restore"
ORDER = [RESTORE, MEND, BOTH]  # a part that could follow several follows the last


def plan(
    assignment: Assignment,
    folder: Path,
    actions: Mapping[str, str],
    reason: str,
    files: Sequence[Path] = (),
) -> dict[str, Amendment]:
    """The amendments, once each exercise has had its action. Nothing is written."""
    questions = {question.name: question for question in assignment.questions}
    if written := actions.keys() & assignment.written.points.keys():
        raise ValueError(
            f"{min(written)} is a written question. To drop it, set `points = 0` for "
            f"it in {folder / FILE}; its rubric is there too. Then run `regrade` with "
            "no option"
        )
    if odd := actions.keys() - questions:
        raise ValueError(
            f"{min(odd)} is not one of the exercises: {', '.join(questions)}"
        )
    if set(actions.values()) - {RESTORE} and not reason.strip():
        raise ValueError("give a --reason, which the students will see")
    needs_source = files or {MEND, BOTH} & set(actions.values())
    known = origins.exercises(folder, files) if needs_source else {}
    amendments, changed = dict(assignment.amendments), dict[str, str]()
    for name, question in questions.items():
        old = amendments.get(name, Amendment())
        # A part's key is made with the earlier parts' references, so it follows them.
        follows = [
            changed[p] for p in question.sheet.get("builds_on", []) if p in changed
        ]
        if not (action := actions.get(name, max(follows, key=ORDER.index, default=""))):
            continue
        new = Amendment(reason, dropped=old.dropped and name not in actions)
        if action == DROP:
            new = replace(old, reason=reason, dropped=True)
        elif action != RESTORE:
            if name not in known:
                raise ValueError(f"name the file that defines {name}, with --exercises")
            new.versions = old.versions + _new(known[name], question, assignment.seed)
            if not new.versions and name in actions:
                raise ValueError(f"{name} still matches its key: mend its source first")
            stays = old.accepts_earlier and name not in actions
            new.accepts_earlier = action == BOTH or stays
        if action != DROP and (old.versions or new.versions):
            changed[name] = action
        if new.dropped and name not in actions:
            new.reason = old.reason
        amendments[name] = new
    return {name: a for name, a in amendments.items() if a.versions or a.dropped}


def save(folder: Path, amendments: Mapping[str, Amendment]) -> None:
    """The format is raised first: an older gradbook would overlook the amendments."""
    old = (folder / SETTINGS).read_bytes()
    line = rb"""(?m)^((?:\xef\xbb\xbf)?[ \t]*["']?format["']?[ \t]*=[ \t]*)\d+"""
    new = re.sub(line, rb"\g<1>%d" % FORMAT_VERSION, old, count=1)
    if new != old:
        write_atomically(folder / SETTINGS, new)
    text = json.dumps({name: asdict(each) for name, each in amendments.items()})
    write_atomically(folder / AMENDMENTS, text.encode())


def notice(amendment: Amendment) -> str:
    """What students are told."""
    if amendment.dropped:
        done = "was dropped, and counts for nobody"
    elif amendment.accepts_earlier:
        done = "was corrected, and an answer to either version counts"
    else:
        done = "was corrected, and is marked as it now stands"
    return f"This exercise {done}. The reason: {amendment.reason}"


def _new(exercise: Exercise, question: Question, seed: int) -> list[dict[str, object]]:
    """Today's version, unless the key has it. It is held to all that `assign` asks."""
    if not origins.differences(exercise, question):
        return []
    handout.try_out(exercise)
    sheet = secret_sheet(exercise, seed or secrets.randbits(62))
    return [key_entry(exercise, sheet) | {"self_check": public_sheet(exercise)}]

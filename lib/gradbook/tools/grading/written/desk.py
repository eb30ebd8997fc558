"""What one marker's page asks for, and what it hands back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gradbook.tools.grading.records import SCORE
from gradbook.tools.grading.written.answers import FOUND
from gradbook.tools.grading.written.marks import (
    CHANGED,
    MAX_COMMENT,
    Entry,
    entry_of,
    file_name,
)
from gradbook.tools.grading.written.markup import as_html
from gradbook.tools.grading.written.pile import INDEX, Pile

STRAY = "Some of the notebook's text is under no question. See its other text, below."


class Desk:
    """`share` is (2, 6) for the second of six parts. `names` are known by code only in
    the results themselves, and the page gets one only when it asks."""

    def __init__(
        self,
        folder: Path,
        marker: str,
        share: tuple[int, int] = (1, 1),
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.marker, self.share, self.names = marker, share, names or {}
        self.stamp = (folder / INDEX).stat().st_mtime_ns
        self.pile = Pile(folder)

    @property
    def file(self) -> Path:
        """Where this marker's marks go."""
        return self.pile.marks.folder / file_name(self.marker)

    def code_for(self, student: str) -> str:
        """From a code, or from a part of one name."""
        found = [c for c, name in self.names.items() if name == student] or [
            code
            for code in self.pile.students
            if code == student
            or student.casefold() in self.names.get(code, "").casefold()
        ]
        if len(found) != 1:
            raise ValueError(
                f"{student!r} is the name or code of {len(found)} students"
            )
        if found[0] not in self.pile.to_mark:
            raise ValueError(f"{student!r} is left out, or has no answers to mark")
        return found[0]

    def paper(self) -> dict[str, Any]:
        """What is the same for every answer."""
        pile = self._current()
        return {
            "id": pile.id,
            "title": pile.title,
            "marker": self.marker,
            "hasNames": bool(self.names),
            "maxComment": MAX_COMMENT,
            "questions": [
                {"name": q.name, "title": q.title}
                | {"text": as_html(q.text), "answer": as_html(q.answer)}
                for q in pile.questions.values()
            ],
        }

    def question(self, name: str) -> dict[str, Any]:
        """This share of the class, with those who wrote nothing together at the end.

        A code decides its share alone, so late work moves nobody to another marker.
        """
        pile, (part, parts) = self._current(), self.share
        rows = [
            (
                code,
                pile.standing(name, code).state,
                pile.students[code]["answers"][name][0],
            )
            for code in pile.to_mark
            if int(code, 16) % parts == part - 1
        ]
        rows.sort(key=lambda row: (row[2] != FOUND, row[2], row[0]))
        return {"students": rows, "comments": pile.marks.comments(name)}

    def answer(self, name: str, code: str) -> dict[str, Any]:
        """One answer, with its marks so far and the rubric as it is now."""
        pile = self._current()
        question, script = pile.questions[name], pile.script(code)
        answer, standing = script["answers"][name], pile.standing(name, code)
        others = [
            f"**Under `{other}`:**\n\n{found['text']}"
            for other, found in script["answers"].items()
            if other != name and found["text"]
        ]
        before = standing.entries[-1].answer if standing.state == CHANGED else ""
        is_new = before not in ("", answer["checksum"])

        def shown(entry: Entry) -> dict[str, Any]:
            return entry._asdict() | {"score": entry.score(question)}

        return answer | {
            "question": name,
            "notes": _overruled(name, pile.students[code].get("overridden", {}))
            + answer["notes"]
            + [STRAY] * bool(script["rest"]),
            "html": as_html(answer["text"]),
            "rest": "".join(map(as_html, [script["rest"], *others])),
            "isNew": is_new,
            "earlier": as_html(pile.earlier(name, code, before) if is_new else ""),
            "state": standing.state,
            "entries": [shown(entry) for entry in standing.entries],
            "comment": standing.comment,
            "heads": [entry.id for entry in pile.marks.heads(name, code)],
            "outOf": question.points,
            "rubric": [
                {"name": key, "points": item.points, "html": as_html(item.text)}
                for key, item in question.items.items()
            ],
        }

    def save(self, sent: list[Any]) -> int:
        """Once this returns, they are on the disk. Sending one twice does no harm."""
        entries = [entry_of(fields) for fields in sent]
        if any(entry.marker != self.marker for entry in entries):
            raise ValueError(f"only {self.marker} marks here")
        return len(self._current().marks.add(entries, self.file.name))

    def _current(self) -> Pile:
        """`grade` and `merge` may run while the page is open."""
        if self.stamp != (stamp := (self.pile.folder / INDEX).stat().st_mtime_ns):
            self.pile, self.stamp = Pile(self.pile.folder), stamp
        self.pile.marks.refresh()
        return self.pile


def _overruled(question: str, overridden: Mapping[str, float | None]) -> list[str]:
    """Why a mark that is given here would not reach the student's total."""
    if question in overridden:
        what = f"This mark is overridden, and is {overridden[question]:g}"
    elif SCORE in overridden:
        what = "This student's total is overridden"
    else:
        return []
    return [f"{what}. Points given here count only if the instructor withdraws that."]

"""An instructor's folder, with a stand-in that marks, so that runs can be many."""

import csv
from dataclasses import asdict

from chapters import replace_once
from gradbook.exercises.judging import Verdict
from gradbook.tools.grading.marking import Marks
from homework import NAMES, write_files

A, B = NAMES  # worth 1 and 2 points


def mark_by_letters(submissions, *_):
    """A file that starts "rw" is right and then wrong. "?" needs review."""
    outcomes = {}
    for student, files, *_ in submissions:
        file = next(file for file in files if file.path)
        words = {"r": "right", "w": "wrong", "?": "needs review"}
        letters = file.path.read_text()[:2]
        verdicts = [
            Verdict(n, words[c], "") for n, c in zip(NAMES, letters, strict=True)
        ]
        doubts = [f"{v.name}: a doubt" for v in verdicts if v.status == words["?"]]
        marks = Marks(file.name, doubts, verdicts)
        marks.remarks[A] = "It was read with care."
        outcomes[student] = asdict(marks)
    return outcomes


class Course:
    """An instructor's folder, and what they do in it."""

    def __init__(self, command, root):
        self.command, self.root, self.results = command, root, root / "results"

    def grade(self, source="class", *options, status=0, **files):
        write_files(self.root / source, {f"{k}.ipynb": v for k, v in files.items()})
        places = self.root / "hw", self.root / source, "--out", self.results
        return self.command("grade", *places, *options, status=status)

    def table(self):
        text = (self.results / "grades.csv").read_text("utf-8-sig")
        header = text.partition("\n")[0]
        delimiter = max(",;\t", key=header.count)
        return list(csv.DictReader(text.splitlines(), delimiter=delimiter))

    def row(self, student):
        (row,) = (row for row in self.table() if row["student"] == student)
        figures = (row[name].replace(",", ".") for name in ("score", A, B))
        return row["status"].partition(":")[0], *figures

    def save(self, rows, delimiter=",", columns=None, encoding="utf-8"):
        columns = columns or list(dict.fromkeys(key for row in rows for key in row))
        with (self.results / "grades.csv").open(
            "w", newline="", encoding=encoding
        ) as f:
            writer = csv.DictWriter(f, columns, delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)

    def edit(self, student, **cells):
        rows = {row["student"]: row for row in self.table()}
        rows[student] = rows.get(student, {"student": student}) | cells
        self.save(list(rows.values()))

    def override(self, *arguments, reason="It is nearly right.", status=0):
        signed = "--reason", reason, "--marker", "marker a"
        return self.command(
            "override", self.results, *arguments, *signed, status=status
        )

    def regrade(self, *options, status=0):
        places = self.root / "hw", self.results
        return self.command("regrade", *places, *options, status=status)

    def delete(self, student):
        self.save([row for row in self.table() if row["student"] != student])

    def points(self, old, new):
        settings = self.root / "hw/private/settings.toml"
        replace_once(settings, f"points = {old}\n", f"points = {new}\n")

    def fill(self, *options, status=0):
        rows = "".join(f"s{k},{100 + k},\n" for k in range(9))
        (book := self.root / "book.csv").write_text(f"Student,ID,HW (1)\n{rows}")
        output = self.command("fill", self.results, book, *options, status=status)
        if status:
            return output
        upload = csv.reader((self.results / "upload.csv").read_text().splitlines()[1:])
        return {student: float(score) for student, _, score in upload if score}

    def page(self, name):
        return " ".join((self.results / f"{name}.html").read_text("utf-8").split())

"""Find which rows of a gradebook a row of grades.csv is for, and never guess."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from gradbook.tools.grading import names
from gradbook.tools.grading.lms import Gradebook
from gradbook.tools.grading.tables import plain, read_table

GROUP_COLUMNS = ["group_name", "group"]
# Canvas's own list of groups has the first four.
MEMBER_COLUMNS = ["canvas_user_id", "login_id", "user_id", "name", "student", "id"]


class Match(NamedTuple):
    """The IDs of those whom a mark is for. If there are none, `why` says why."""

    ids: set[str]
    is_group: bool = False
    why: str = ""


class Roll:
    """The people of a gradebook, and their groups."""

    def __init__(self, book: Gradebook, groups: Path | None) -> None:
        self.book = book
        self.called: dict[str, set[str]] = defaultdict(set)
        self.groups: dict[str, set[str]] = defaultdict(set)
        for key, person in book.people.items():
            self.called[_in_any_order(person.names[0])].add(key)
            for login in filter(None, person.logins):
                self.called[_login(login)].add(key)
                self.called[_login(login.partition("@")[0])].add(key)
        self.stated = self._read_groups(groups) if groups else {}
        for key, group in self.stated.items():
            self.groups[group].add(key)
        for key, person in book.people.items():
            for group in [] if key in self.stated else filter(None, person.groups):
                self.groups[group].add(key)
        self.spellings = defaultdict(list)
        for group in self.groups:
            self.spellings[_run_together(group)].append(group)

    def match(self, student: str) -> Match:
        """By the ID and the name in a download, by a group's name, or by a name."""
        label = names.LABEL.fullmatch(student)
        if label and label["system"] != self.book.system:
            return Match(set(), why=f"it came from {label['system'].title()}")
        name, key = (label["name"], label["id"]) if label else (student, "")
        groups = self.spellings.get(_run_together(name), [])
        if key and self.book.system == "canvas":  # the ID is a member's
            groups = [group for group in groups if key in self.groups[group]]
        groups = [group for group in groups if group == plain(name)] or groups
        if len(groups) > 1:
            return Match(set(), why="several groups have a name like it")
        if groups:
            return Match(self.groups[groups[0]], is_group=True)
        return self._by_id(name, key) if label else self._by_name(name)

    def suspects(self, student: str) -> set[str]:
        """Those whom a row that matches nobody may yet be for: by its ID, as after a
        change of name, or by how it starts, as `ada-2` and `ada final` do."""
        if label := names.LABEL.fullmatch(student):
            return {label["id"]} if label["system"] == self.book.system else set()
        starts = (student[: gap.start()] for gap in re.finditer(r"[\W_]+", student))
        return {key for start in starts for key in self._by_name(start).ids}

    def teammates(self, key: str) -> set[str]:
        """Those for whom a student hands in too, by the instructor's list."""
        return self.groups[self.stated[key]] - {key} if key in self.stated else set()

    def _by_id(self, name: str, key: str) -> Match:
        if not (person := self.book.people.get(key)):
            return Match(set(), why="the gradebook has no such ID")
        if not any(names.agree(name, listed) for listed in person.names):
            why = f"in the gradebook, that ID is {person.names[0]!r}"
            return Match(set(), why=f"{why} (if it is a group's work, give --groups)")
        return Match({key})

    def _by_name(self, name: str) -> Match:
        found = self.called.get(_login(name)) or self.called.get(_in_any_order(name))
        if not found or len(found) > 1:
            count = "several people have" if found else "nobody has"
            return Match(set(), why=f"{count} that name or login in the gradebook")
        return Match(found)

    def _read_groups(self, path: Path) -> dict[str, str]:
        """Each member's group."""

        def find_header(rows: list[list[str]]) -> int | None:
            for k, row in enumerate({*map(plain, row)} for row in rows):
                if row & {*GROUP_COLUMNS} and row & {*MEMBER_COLUMNS}:
                    return k
            return None

        table = read_table(path, find_header, "a list with columns student and group")
        stated: dict[str, str] = {}
        for row in table.body:
            groups = [*filter(None, table.under(GROUP_COLUMNS, row))]
            members = [*filter(None, table.under(MEMBER_COLUMNS, row))] or [""]
            key = "".join(table.under(["canvas_user_id"], row))
            if not groups or (key and key not in self.book.people):
                continue  # they are in no group, or in a section that was not exported
            ids, _, why = Match({key}) if key else self._by_name(members[0])
            if why:
                raise ValueError(f"{path}: {members[0]!r}: {why}")
            if stated.setdefault(min(ids), groups[0]) != groups[0]:
                raise ValueError(f"{path}: {members[0]!r} is in two groups")
        return stated


def _login(name: str) -> str:
    return "login " + names.tidy(plain(name))


def _in_any_order(name: str) -> str:
    return "name " + " ".join(sorted(names.words(name)) or [name])


def _run_together(name: str) -> str:
    """Downloads drop a name's punctuation, which Moodle has first turned into HTML."""
    return "".join(names.words(name.replace("amp;", ""))) or name

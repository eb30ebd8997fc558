"""Read the names of files, and compare the names of people."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

# Canvas keeps a name's letters, marks, digits and underscores, in any script.
CANVAS = re.compile(
    r"(?:(?:LATE_)?anon_(?P<anonymous>[^_]+)"
    r"|(?P<name>[\w\x80-\U0010ffff]*?)(?P<late>_LATE)?_(?P<id>[0-9]{1,20}))"
    r"_(?:(?P<attachment>[0-9]{1,20})_(?P<rest>.+)|(?:text|link)\.html)",
    re.DOTALL,
)
CANVAS_REST = re.compile(r"(?P<attachment>[0-9]{1,20})_.+", re.DOTALL)
# Moodle gives no number to the group of those who are in no group.
MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_.*", re.DOTALL)
LABEL = re.compile(r"(?P<name>.*?) ?\((?P<system>canvas|moodle) (?P<id>\d+)\)")
ENDINGS = re.compile(r"(\.ipynb)?\.\w{1,5}$", re.IGNORECASE)
COPY = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")  # hw-2, or hw (2)
UNREAD = "\ufffd"  # stands for a byte that was not UTF-8


class Upload(NamedTuple):
    """One way to read the name of a file from Canvas."""

    name: str
    id: str
    attachment: int  # 0 for a text entry or a link

    @property
    def label(self) -> str:
        if not self.id.isdigit():
            return self.id
        return tidy(f"{self.name} (canvas {self.id})")


def canvas_readings(name: str) -> list[Upload]:
    """There are two for a_1_2_3_b: the name can end in a number, as a group's often
    does, or the student's own file name can start with one."""
    if not (match := CANVAS.fullmatch(name)):
        return []
    attachment = int(match["attachment"] or 0)
    if match["anonymous"]:
        return [Upload(match["anonymous"], f"anon_{match['anonymous']}", attachment)]
    first = Upload(match["name"], match["id"], attachment)
    longer = Upload(f"{first.name}_{first.id}", str(attachment), 0)
    if match["rest"] in ("text.html", "link.html"):
        return [longer]
    if not match["late"] and (rest := CANVAS_REST.fullmatch(match["rest"] or "")):
        return [first, longer._replace(attachment=int(rest["attachment"]))]
    return [first]


def is_late(paths: Iterable[str]) -> bool:
    """Whether Canvas flagged the latest of one student's files."""
    found = filter(None, (CANVAS.fullmatch(path.partition("/")[0]) for path in paths))
    flags = [
        (int(m["attachment"] or 0), bool(m["late"]) or m[0].startswith("LATE_anon_"))
        for m in found
    ]
    return max(flags, default=(0, False))[1]


def moodle_label(name: str) -> str:
    """Empty if the name is not one of Moodle's."""
    match = None if name.startswith("._") else MOODLE.fullmatch(name)
    return tidy(f"{match['name']} (moodle {match['id'] or 0})") if match else ""


def stem(name: str) -> str:
    """Less its ending, and the one that a browser adds to a notebook's."""
    return ENDINGS.sub("", name) or name


def original(label: str) -> str:
    """What `ada-2`, `Ada (1)`, `ada.py` and `ada #2` may all be copies of."""
    name = re.sub(r"(\.(ipynb|json|txt|py|md|zip|pdf))*( #\d+)?$", "", label.casefold())
    return COPY.sub("", name)


def tidy(text: str) -> str:
    """On one line, and spelled the same whichever system stored it."""
    text = unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def words(name: str) -> list[str]:
    """The runs of letters and of digits, less case and Latin accents."""
    name = unicodedata.normalize("NFKD", name).casefold()
    name = re.sub("[\udc80-\udcff]", UNREAD, re.sub("[\u0300-\u036f]", "", name))

    def kind(character: str) -> str:
        category = unicodedata.category(character)[0]
        return "L" if category == "M" or character == UNREAD else category

    return ["".join(run) for k, run in groupby(name, kind) if k in "LN"]


def agree(written: str, listed: str) -> bool:
    """Whether the name on a file can be the name in a gradebook. Downloads reorder
    the words, run them together, and add or leave out some."""
    ours, theirs = words(written), words(listed)
    if not (ours and theirs):
        return ours == theirs
    patterns = [re.compile(word.replace(UNREAD, ".")) for word in theirs]
    letters, ends = "".join(ours), {0}
    for start in range(len(letters)):
        if start in ends:
            ends |= {m.end() for p in patterns if (m := p.match(letters, start))}
    return len(letters) in ends or set(theirs) <= set(ours)

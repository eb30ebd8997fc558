"""An edition of a tiny book is built, changed and built again."""

import json
import shutil
import sys
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup

from chapters import HEADER, ROOT, copy_project, replace_once, run

TOC = """format: jb-book
root: book/index
parts:
  - {caption: Main, numbered: 1, chapters: [file: book/one, file: book/two]}
  - {caption: Reference, chapters: [file: book/glossary]}
"""
BOOK = {
    "index": "# Front\n\n| Chapter | Why |\n|---|---|\n"
    "| {doc}`one` | A |\n| {doc}`two` | B |\n",
    "one": "# Zebras\n\n:::{slide} Stripes\nMany.\n:::\n\nA **stripe** is a zigzag.\n\n"
    "```{figure} zebra.svg\n:name: zebra\n:alt: A zebra\n\nIt.\n```\n",
    "two": f"{HEADER}\n# Horses\n\n:::{{slide}} Manes\nUnlike {{doc}}`one`.\n:::\n\n"
    "A **mane** is not in {numref}`zebra`.\n\n```{code-cell} ipython3\n1\n```\n",
    "glossary": "# Glossary\n\n```{glossary}\nmane\n  No {term}`stripe`.\n\n"
    "stripe\n  A band.\n```\n",
}
COURSE = {
    "pages/Syllabus.md": "# Syllabus\n\nA **mane**, and [ours](../ours.md).\n\n"
    "![The room](<../the room.svg>) [The key](key.txt)\n\n### Marks\n\n[Up](#marks)\n",
    "pages/key.txt": "fortytwo",
    "the room.svg": "<svg>upstairs</svg>",
    "ours.md": "# Ours\n\n```{figure} mule.svg\n:name: mule\n\nA mule.\n```\n\n"
    "[*Homework*](hw/hw%201.ipynb), [notes](notes.md) and [a draft](ours.ipynb).\n\n"
    "See {numref}`mule`, and [the data](data.txt).\n\n$$\n1 = 2\n$$ (unchecked)\n\n"
    "```{code-cell} python\nprint(open('data.txt').read().upper())\n```\n\n"
    "## Exercises\n\n<!-- graded exercises -->\n",
    "mule.svg": "<svg/>",
    "data.txt": "oats",
    "hw/hw 1.ipynb": '{"cells": "to do"}',
    "notes.md": "# Notes\r\n\r\n{doc}`nowhere`\r\n",
    "ours.ipynb": "{}",
    "marks.csv": "top secret",
    "edition.toml": 'title = "Hooves & *more*"\n[parts]\n'
    'Start = ["pages/Syllabus.md", "ours.md", "two"]\nEnd = ["one"]\n',
    "exercises.py": """from gradbook.exercises import exercise

@exercise(title="Twice", statement="Double it.", chapter="ours", points=1,
          inputs=lambda rng, size: (rng.normal(size=size),))
def twice(x):
    \"""Return twice x.\"""
    return 2 * x
""",
}


def build(course, *options):
    command = [sys.executable, "-m", "gradbook", "build", "--edition", "edition.toml"]
    command += ["--out", "site", "--slides", "--repo", "https://a.example/b", *options]
    return run(*command, cwd=course, PYTHONPATH=course.parent / "clone/lib")


def chapters_run(result):
    assert result.returncode == 0, result.stdout
    return result.stdout.count("Executed notebook")


def page(site, name):
    return BeautifulSoup((site / f"book/{name}.html").read_text("utf-8"), "html.parser")


def menu(site):
    return [a.get_text().strip() for a in page(site, "two").select(".bd-docs-nav a")]


def holding(site, words):
    files = (file for file in site.rglob("[!.]*") if file.is_file())
    return [file.name for file in files if words.encode() in file.read_bytes()]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    top = tmp_path_factory.mktemp("edition")
    files = {f"clone/book/{name}.md": text for name, text in BOOK.items()}
    files |= {"clone/_toc.yml": TOC, "clone/book/zebra.svg": "<svg>zigzag</svg>"}
    for name, text in (files | {f"course/{n}": t for n, t in COURSE.items()}).items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text, "utf-8")
    copy_project(top / "clone", "lib", "_config.yml")
    shutil.copytree(ROOT / "book/_static", top / "clone/book/_static")
    return top / "course"


def test_an_edition_is_built_and_then_changed(course):
    site = course / "site"
    assert chapters_run(build(course, "--exercises", "exercises.py")) == 2
    chapters = ["1. Ours", "2. Horses", "3. Zebras"]
    assert menu(site) == ["Hooves & *more*", "Syllabus", *chapters, "Glossary"]
    assert "not in Fig. 3.1" in page(site, "two").get_text()
    assert "OATS" in page(site, "ours").get_text()
    assert "Taught in Horses" in page(site, "glossary").get_text()
    links = page(site, "ours").select("article a.download")[:3]
    for link, name in zip(
        links, ["hw/hw 1.ipynb", "notes.md", "ours.ipynb"], strict=True
    ):
        published = site / "book" / unquote(link["href"])
        assert published.read_bytes() == (course / name).read_bytes()
    picture = page(site, "syllabus").select_one("article img")["src"]
    assert "upstairs" in (site / "book" / picture).read_text()
    copy = (site / "notebooks/ours.ipynb").read_text("utf-8")
    assert "data:image/svg+xml" in copy and "See the figure, and the data" in copy
    assert "*Homework* (on this chapter's web page)" in copy
    practice = json.loads((site / "_static/practice-data/contents.json").read_bytes())
    assert practice["pages"] == {"book/ours": ["twice"]}
    assert {"one.html", "zebra.svg", "search-index.js"} <= {*holding(site, "zigzag")}
    assert holding(site, "fortytwo") and not holding(site, "top secret")

    replace_once(course / "edition.toml", '"ours.md", "two"]\nEnd = ["one"]', '"two"]')
    replace_once(course / "pages/Syllabus.md", ", and [ours](../ours.md)", "")
    (course / "the room.svg").write_text("<svg>downstairs</svg>")
    assert chapters_run(build(course)) == 0
    assert menu(site)[1:] == ["Syllabus", "1. Horses", "Glossary"]
    for words in (
        "zigzag",
        "A band",
        "OATS",
        "Double it",
        "upstairs",
        "one.html",
        '"to do"',
    ):
        assert holding(site, words) == [], words
    assert sorted(holding(site, "of “Zebras” (not in this edition)")) == [
        "two.html",
        "two.html",  # its slides
        "two.ipynb",
        "two.md",
    ]

    replace_once(course / "pages/Syllabus.md", "[The key]", "\n\n% [The key]")
    assert chapters_run(build(course)) == 0
    assert holding(site, "fortytwo") == []

    replace_once(course / "pages/Syllabus.md", "A **mane**", "{doc}`one` {doc}`won`")
    result = build(course)
    assert result.returncode and result.stdout.count("WARNING") == 1
    assert "unknown document: 'won'" in result.stdout

"""Answers are found in notebooks as students really leave them."""

import base64
import random
from html.parser import HTMLParser

import jupytext
import nbformat
import pytest

from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.unpacking import Unpacker
from gradbook.tools.grading.written import answers, markup
from homework import write_files
from writing import (
    FIRST,
    SECOND,
    answered,
    as_file,
    handed_out,
    picture,
    place_of,
    text,
)

BOTH = {FIRST: "It is infinite.", SECOND: "The logit of $q$."}


@pytest.fixture
def find(mixed, tmp_path_factory):
    def run(files):
        files = {"hw.ipynb": as_file(files)} if isinstance(files, list) else files
        source = write_files(tmp_path_factory.mktemp("student"), files)
        found = Unpacker(source).everything(source)
        return answers.find(found, read_assignment(mixed))

    return run


def texts(script):
    return {name: answer.text for name, answer in script.answers.items()}


def test_the_handout_itself_holds_nothing_of_the_students(mixed, find):
    script = find(handed_out(mixed))
    assert [a.kind for a in script.answers.values()] == ["blank", "blank"]
    assert script.rest == ""


@pytest.mark.parametrize(
    "source",
    [
        "It is infinite.",  # the label went with the placeholder
        f"**Answer to `{FIRST}`** It is infinite.",
        f"### answer to {FIRST}:\r\nIt is infinite.",
        f"**Answer to `{FIRST}`**\n\n*Double-click here, and write your answer in "
        "place of this line.*\nIt is infinite.",
    ],
)
@pytest.mark.parametrize("kind", ["markdown", "raw"])
def test_an_answer_cell_may_be_rewritten(mixed, find, source, kind):
    cells = answered(mixed, BOTH)
    cells[place_of(cells, FIRST)] = {"cell_type": kind, "source": source}
    assert texts(find(cells)) == BOTH


def test_an_answer_in_the_questions_cell_or_in_a_code_cell(mixed, find):
    cells = answered(mixed, {SECOND: BOTH[SECOND]})
    cells[place_of(cells, FIRST) - 1]["source"] += f"\n\n{BOTH[FIRST]}"
    cells[place_of(cells, SECOND)]["cell_type"] = "code"
    assert texts(find(cells)) == BOTH


def test_whatever_is_done_to_the_cells_no_word_is_lost(mixed, find):
    for seed in range(60):
        rng = random.Random(seed)
        words = {name: [f"{name[0]}{k}word" for k in range(3)] for name in BOTH}
        cells = answered(mixed, {n: "\n\n".join(w) for n, w in words.items()})
        moves = rng.choices(["move", "copy", "split", "join"], k=rng.randint(1, 5))
        for move in moves:
            k = rng.randrange(len(cells) - 4, len(cells))
            if move == "move":
                cells.insert(rng.randrange(len(cells)), cells.pop(k))
            elif move == "copy":
                cells.insert(k, dict(cells[k]))
            elif move == "split" and cells[k]["cell_type"] == "markdown":
                above, _, below = cells[k]["source"].rpartition("\n\n")
                cells[k : k + 1] = [text(above), text(below)]
            elif {cell["cell_type"] for cell in cells[k - 1 : k + 1]} == {"markdown"}:
                both = f"{cells[k - 1]['source']}\n\n{cells[k]['source']}"
                cells[k - 1 : k + 1] = [text(both)]
        script = find(cells)
        everything = " ".join([*texts(script).values(), script.rest])
        for name, own in words.items():
            is_apart = {"split", "move"} <= set(moves)
            where = everything if is_apart else script.answers[name].text
            assert all(word in where for word in own), (seed, moves)


def test_a_duplicate_is_shown_once_unless_it_was_changed(mixed, find):
    cells = answered(mixed, BOTH)
    assert texts(find([*cells, cells[-1]])) == BOTH
    again = text(f"**Answer to `{SECOND}`**\n\nOr is it 0?")
    assert texts(find([*cells, again]))[SECOND] == "The logit of $q$.\n\nOr is it 0?"


def test_text_under_no_question_is_kept_without_its_signature(mixed, find):
    cells = handed_out(mixed)[:-2]
    cells.insert(1, text("**Name:** Student 0007\n\nFor the last one, b is the logit."))
    script = find(cells)
    assert script.answers[SECOND].kind == "not found"
    assert script.rest == "For the last one, b is the logit."


@pytest.mark.parametrize(
    "source",
    [
        "![scan.png](attachment:my%20scan.png)",  # Jupyter
        "![image.png](data:image/png;base64,{})",  # Colab
        '<img width="300" src="data:image/png;base64,{}" />',
        "![][image1]\n\n[image1]: <data:image/png;base64,{}>",
        "",  # attached, and the reference deleted
    ],
)
def test_a_pasted_picture_is_kept(mixed, find, source):
    cells = answered(mixed, {FIRST: source.format(picture())})
    if "data:" not in source:
        attachments = {"my scan.png": {"image/png": picture()}}
        cells[place_of(cells, FIRST)]["attachments"] = attachments
    script = find(cells)
    ((name, contents),) = script.images.items()
    assert contents == base64.b64decode(picture())
    assert markup.as_html(script.answers[FIRST].text).count(f'<img src="{name}"') == 1
    assert "scan" not in script.answers[FIRST].text and not script.answers[FIRST].notes


def test_a_photograph_shown_by_code_is_kept(mixed, find):
    output = {"data": {"image/jpeg": picture(kind="jpg"), "text/plain": "<Image>"}}
    code = {"cell_type": "code", "source": "Image('a.jpg')", "outputs": [output]}
    script = find([*handed_out(mixed), code])
    assert [name[-4:] for name in script.images] == [".jpg"]
    assert "Image('a.jpg')" in script.answers[SECOND].text


@pytest.mark.parametrize(
    "address",
    [
        "student0007.jpg",
        "http://example.org/a.png",
        "data:image/svg+xml;base64," + base64.b64encode(b"<svg/>").decode(),
        "data:image/png;base64,A",
    ],
)
def test_the_marker_hears_of_a_picture_that_cannot_be_shown(mixed, find, address):
    script = find(answered(mixed, {FIRST: f"![]({address})"}))
    assert not script.images and script.answers[FIRST].text == answers.ABSENT
    assert "A picture is not in the notebook" in script.answers[FIRST].notes[0]


@pytest.mark.parametrize("form", ["py:percent", "py:light", "md"])
def test_an_exported_notebook(mixed, find, form):
    kinds = {
        "code": nbformat.v4.new_code_cell,
        "markdown": nbformat.v4.new_markdown_cell,
    }
    cells = [kinds[c["cell_type"]](c["source"]) for c in answered(mixed, BOTH)]
    exported = jupytext.writes(nbformat.v4.new_notebook(cells=cells), form)
    assert texts(find({f"hw.{form[:2]}": exported})) == BOTH


def test_of_several_files_the_latest_counts_and_otherwise_all(mixed, find):
    old, new = (as_file(answered(mixed, {FIRST: w})) for w in ("Old.", "New."))
    assert texts(find({"hw.ipynb": old, "hw-2.ipynb": new}))[FIRST] == "New."
    answer = find({"a.ipynb": old, "b.ipynb": new}).answers[FIRST]
    assert answer.text == "Old.\n\n---\n\nNew." and "2 files" in answer.notes[0]
    answer = find({"hw.ipynb": old, "hw-2.ipynb": new[:99]}).answers[FIRST]
    assert answer.kind == "not found" and "was replaced had an" in answer.notes[-1]


@pytest.mark.parametrize(
    "files", [{"hw.pdf": "%PDF"}, {"hw.ipynb": "[]"}, {"hw.ipynb": '{"cells": [1]}'}]
)
def test_what_cannot_be_read_is_not_found(find, files):
    answer = find(files).answers[FIRST]
    assert answer.kind == "not found" and "cannot be shown here" in answer.notes[-1]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found |= {tag, *(name for name, _ in attributes)}


def test_no_text_becomes_a_link_a_script_or_an_attribute():
    pieces = [
        "<script>",
        "</span>",
        "<a href=x>",
        "<http://a.b>",
        "http://a.b",
        "onload=",
    ]
    pieces += [r"\href{x}{y}", r"\text{<b id=x>}", r"\style{a}{b}", r"\(", r"\)", "$$"]
    pieces += [
        "![",
        "```",
        "&#xE000;",
        "&lt;",
        "\n\n",
        "\n[x]: ",
        *"\"'$`[](){}0\n\ue000",
    ]
    rng, seen = random.Random(0), set()
    for _ in range(1500):
        words = "".join(rng.choices(pieces, k=rng.randint(1, 14)))
        seen |= Tags(markup.as_html(words)).found | Tags(markup.with_math(words)).found
    layout = {name for name in seen if markup.ELEMENTS.fullmatch(name)}
    assert {"span", "math"} <= seen
    markdown = {"p", "code", "pre", "ol", "li", "start"}
    assert seen - layout <= markdown | {"span", "class", "stretchy"}


def test_markdown_leaves_formulas_alone():
    page = markup.as_html("So $a*b*c<1$, at \\$5 and `$x$`.\n$$\nx\n- y\n$$")
    assert page == (
        '<p>So <span class="math inline">a*b*c&lt;1</span>, at $5 and <code>$x$</code>.'
        '\n<span class="math display">\nx\n- y\n</span></p>\n'
    )

"""The marking page, in real browsers, and its server."""

import json
import re
import shutil
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from browsers import *  # noqa: F403
from gradbook.tools.grading.written import markup, problems
from gradbook.tools.grading.written.desk import Desk
from gradbook.tools.grading.written.pile import Pile
from gradbook.tools.grading.written.server import Server
from writing import FIRST, SECOND, codes, entry, give, grades, marking, press

IDLE = "document.querySelector('main').ariaBusy === 'false'"
expect.set_options(timeout=30_000)  # as long as Playwright waits for anything else


@pytest.fixture(scope="module")
def address():
    return "http://127.0.0.1:"


@contextmanager
def serving(results, port=0):
    with Server(Desk(results / "written", "marker a"), port) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(results):
    with serving(results) as server:
        yield server


def standing(results, number, question=FIRST):
    return Pile(results / "written").standing(question, codes(results)[number])


def test_a_class_is_marked_by_keyboard_alone(visit, results):
    code = codes(results)
    command = [sys.executable, "-m", "gradbook", "mark", results, "--no-browser"]
    command += ["--marker", "marker a", "--port", "0", "--student", "student0001"]
    with marking(command) as session:
        page = visit(session.url)
        press(page, "Enter")
        expect(page.locator("#status")).to_contain_text("Tick the rubric")
        assert page.inner_text("#code") == code[1] and "student0" not in page.content()
        press(page, "1", "2", "3", "3", "c")
        page.keyboard.type("See 1 and 2.")
        press(page, "Control+Enter")
        expected, scores = {code[1]: "2"}, ["0", "3", "1.5"]
        for keys in [["0", "q"], ["f"], ["p", "1", ",", "5"]]:
            expected[page.inner_text("#code")] = scores.pop(0)
            press(page, *keys, "Enter")
        expect(page.locator("#counts")).to_have_text("4 of 4 marked")
        press(page, "]", "p", "9", "Enter")
        expect(page.locator("#status")).to_contain_text("from 0 to 4 points")
        press(page, "Escape", *["f", "Enter"] * 4, "N")
        assert page.inner_text("#name").startswith("student000")
    assert f"{SECOND}: 4 of 4 marked." in session.said
    rows = grades(results)
    assert {code[k]: row[FIRST] for k, row in rows.items()} == expected
    assert (rows[1]["status"], rows[1]["score"]) == ("graded", "7")
    comments = [row[f"{FIRST} comment (read-only)"] for row in rows.values()]
    assert sorted(comments) == ["", "", "See 1 and 2.", "See 1 and 2."]


def test_closing_the_page_or_losing_the_server_loses_nothing(visit, results):
    place = f"#{FIRST}/{codes(results)[1]}"
    with serving(results) as server:
        page = visit(server.url + place)
        press(page, "1", "c")
        page.keyboard.type("Half a")
        page.close()
        page = visit(server.url + place)
        expect(page.locator("#comment")).to_have_value("Half a")
        assert standing(results, 1).state == "draft"
    press(page, "2", "Enter")
    expect(page.locator("#alarm")).to_contain_text("kept in this browser")
    press(page, "3", "Enter")
    page.close()
    assert all("ERR_CONNECTION_REFUSED" in trouble for trouble in visit.troubles)
    visit.troubles.clear()
    with serving(results, server.server_port) as server:
        page = visit(server.url + place)
        press(page, "0", "d")  # a slip, discarded
        expect(page.locator("#points")).to_have_value("3")
    found = standing(results, 1)
    assert (found.state, found.points, found.comment) == ("marked", 3, "Half a")


def test_a_conflict_is_shown_and_settled_on_a_phone(visit, results, server, tmp_path):
    code = codes(results)[2]
    copy = shutil.copytree(results / "written", tmp_path / "copy")
    give(results, "marker b", FIRST, {code: {"points": 1, "comment": "<b>No</b>"}})
    file = give(copy, "marker c", FIRST, {code: {"ticked": ["rounds", "value"]}})
    shutil.copy(file, results / "written/marks")
    page = visit(f"{server.url}#{FIRST}/{code}", width=390, theme="dark")
    expect(page.locator("#others")).to_contain_text("marker b gave 1<b>No</b>")
    expect(page.locator("#answer img")).to_have_js_property("naturalWidth", 40)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.evaluate(AXE_SCRIPT)
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        faults = page.evaluate("axe.run()")["violations"]
        assert not [(f["id"], node["html"]) for f in faults for node in f["nodes"]]
    page.locator("#others li", has_text="marker c gave 2").locator("button").click()
    page.click("#confirm")
    expect(page.locator("#counts")).to_have_text("1 of 4 marked")
    assert standing(results, 2)[:2] == ("marked", 2)


def test_a_students_text_stays_text(either, results, server):
    code = codes(results)
    page = either(f"{server.url}#{FIRST}/{code[3]}")
    page.wait_for_function(f"() => {IDLE}")

    def found(selector):
        return page.evaluate(f"document.querySelectorAll({selector!r}).length")

    shown = page.evaluate("document.querySelector('#answer').textContent")
    assert "<script>alert(1)</script> =1+1 [x](http://127.0.0.1/)" in shown
    assert found("#answer svg") == 5 and found("#answer .faulty") == 1
    assert not found("main :is(a, script, [*|href], [style*=fixed])")
    assert found("#answer [data-c='35']") == 1  # their own infinity is a 5
    page.evaluate("document.querySelector('#model').parentNode.open = true")
    page.wait_for_function("() => !!document.querySelector('#model [data-c=\"221E\"]')")


def test_every_formula_of_the_books_problems_is_typeset(visit, server):
    found = [q for chapter in problems.by_chapter().values() for q in chapter]
    html = "".join(markup.as_html(q.text) + markup.as_html(q.answer) for q in found)
    # One formula for each command is enough, and far quicker.
    formulas = re.findall(r'<span class="math .*?</span>', html, re.DOTALL)
    some = {
        word: f for f in formulas for word in re.findall(r"\\begin\S+|\\[a-zA-Z]+", f)
    }
    assert "$" not in html and len(some) > 50
    script = """async (html) => {
        const box = Object.assign(document.createElement("div"), { innerHTML: html });
        await typeset(box);
        return [...box.querySelectorAll(".faulty, [fill=red]")].map((e) => e.tagName);
    }"""
    page = visit(server.url)
    press(page)
    assert page.evaluate(script, "".join(set(some.values()))) == []
    assert page.evaluate(script, markup.as_html(r"$\nosuch$ $\frac{1$")) != []


def test_only_the_page_itself_is_served(results, server):
    def status(path, body=None, **headers):
        with closing(HTTPConnection(server.host)) as connection:
            method = "POST" if body else "GET"
            connection.request(method, path, body and json.dumps(body), headers)
            return connection.getresponse().status

    root, ours = f"/{server.secret}/", {"Origin": f"http://{server.host}"}
    mark = entry(student=codes(results)[1], points=3)._asdict()
    assert server.server_address[0] == "127.0.0.1" and status(root + "paper") == 200
    assert status("/paper") == status("/guess/paper") == 403
    assert status(root + "paper", Host="example.org") == 403
    assert status(root + "marks", [mark], Origin="http://example.org") == 403
    assert status(root + "marks", [mark]) == 403
    for path in [
        "../grades.csv",
        "images/../../grades.csv",
        "mathjax/../x.js",
        "name/a",
    ]:
        assert status(root + path) == 404
    for change in [{"points": 4}, {"marker": "marker b"}]:
        assert status(root + "marks", [mark | change], **ours) == 400
    assert not [*results.glob("written/marks/*")]
    assert status(root + "marks", [mark], **ours) == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--share", "7/6"], "--share is like 2/6"),
        (["--student", "student"], "of 4 students"),
        (["--marker", " "], "needs a name"),
        ([], "choose another with --port"),
    ],
)
def test_mark_says_why_it_cannot_start(command, results, server, options, message):
    usual = ["--marker", "marker a", "--port", server.server_port, "--no-browser"]
    assert message in command("mark", results, *usual, *options, status=1)

"""The PDF and the slides, on a book of two tiny chapters."""

import io
import re
import shutil
import sys

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from pypdf import PdfReader

from chapters import CHECK_OF_DIFFERENCE, HEADER, ROOT, copy_project, run
from gradbook.tools import extras
from gradbook.tools.publishing import (
    articles,
    chromium,
    formats,
    printing,
    sentences,
    site,
)
from layouts import cut_off_on_paper, measure_slides

TOC = """format: jb-book
root: book/front
parts:
- caption: A part
  numbered: 1
  chapters:
  - file: book/logistic-regression
"""
FRONT = r"""# A \<small> "book"

## Sums of $x$

See {eq}`difference`, [the web](https://example.org/) and {download}`a file <front.md>`.
"""
CHAPTER = r"""
# Taking away

## A derivation

This remark is only for the speaker. Now take one away from three, and do it in as many
small steps as there are lines below:

$$
\begin{aligned}
3 - 1 &= 1 + 1 \\
&= 2
\end{aligned}
$$ (difference)

CHECK
## Too much

$$
WIDE
$$

```python
LONG
```

```{code-cell} ipython3
print("forty", 2 * 21)
```

## Exercises

```{exercise}
:label: sum

Undo {eq}`difference`.
```

```{solution-start} sum
:class: dropdown
```

The answer is zanzibar.

```{solution-end}
```

<!-- graded exercises -->
"""
LINES = [f"line_{n} = {n}" for n in range(50)] + ["wide = " + "1 + " * 30 + "last"]
SOLUTIONS = ["zanzibar", "odds = factor"]
ROWS = "#equation-difference mjx-mtd mjx-mtr:visible"
DECK = "slides/logistic-regression.html"


def build(project, *options):
    private = ["--exercises", ROOT / "docs/my_exercises.py", "--repo", "none"]
    command = [sys.executable, "-m", "gradbook", "build", "--out", "out", *private]
    result = run(*command, *options, cwd=project, PYTHONPATH=project / "lib")
    assert result.returncode == 0, result.stdout
    return project / "out"


def text(pages):
    return " ".join(" ".join(page.extract_text() for page in pages).split())


def links(out, page):
    html = BeautifulSoup((out / "book" / page).read_text("utf-8"), "html.parser")
    return [a["href"] for a in html("a", href=re.compile(r"slides/|\.pdf"))]


@pytest.fixture(scope="module")
def out(tmp_path_factory, program):
    program("chromium")
    project = tmp_path_factory.mktemp("formats")
    (project / "book").mkdir()
    copy_project(project, "lib", "_config.yml", "book/_static")
    wide = " + ".join(f"x_{{{n}}}" for n in range(30))
    chapter = CHAPTER.replace("WIDE", wide).replace("LONG", "\n".join(LINES))
    chapter = HEADER + chapter.replace("CHECK", CHECK_OF_DIFFERENCE)
    (project / "_toc.yml").write_text(TOC)
    (project / "book/front.md").write_text(FRONT)
    (project / "book/logistic-regression.md").write_text(chapter)
    return build(project, "--pdf", "--slides")


@pytest.fixture(scope="module")
def pdf(out):
    return PdfReader(out / formats.PDF)


def test_the_pdf_has_receipts_and_solutions_but_no_folded_code(pdf):
    words = text(pdf.pages)
    wanted = [
        "(1.1) Checked",
        "forty 42",
        "Brier",
        *SOLUTIONS,
        *LINES[:50],
    ]
    assert [w for w in wanted if w not in words] == []
    for unwanted in ("verify(", "Show the code", "Download", "aligned", "gap**2"):
        assert unwanted not in words


def test_contents_bookmarks_and_page_numbers_agree(pdf):
    front, [sums], part, [chapter, sections], projects, [project] = pdf.outline
    assert projects.title == "For this class"  # the guide's private one
    titles = [mark.title for mark in (front, sums, part, chapter)]
    assert titles == ["A <small> “book”", "Sums of x", "A part", "1. Taking away"]
    assert pdf.metadata.title == front.title
    numbers = []
    for mark in [front, sums, chapter, *sections]:
        numbers.append(pdf.get_destination_page_number(mark) + 1)
        words = text([pdf.pages[numbers[-1] - 1]])
        title = (front if mark in (front, sums) else chapter).title
        assert mark.title.removesuffix(" x") in words
        assert words.startswith(f"{title} {numbers[-1]} ")  # the margins come first
    assert numbers[0] == 3 and numbers[-1] > numbers[2] == 4
    numbers += [pdf.get_destination_page_number(project) + 1]
    assert text(pdf.pages[1:2]).endswith(" ".join(map(str, numbers)))


def test_links_stay_inside_the_pdf_and_it_names_no_machine(pdf, out):
    def targets(page):
        return [note.get_object() for note in page.get("/Annots", [])]

    places = {str(k).lstrip("/"): v for k, v in pdf.named_destinations.items()}
    every = [link for page in pdf.pages for link in targets(page)]
    assert [link["/A"]["/URI"] for link in every if "/A" in link] == [
        "https://example.org/"
    ]
    assert all(k["/Dest"].lstrip("/") in places for k in every if "/A" not in k)
    assert len(targets(pdf.pages[1])) == 9  # a line of the contents each
    equation = places[targets(pdf.pages[2])[0]["/Dest"].lstrip("/")]
    assert pdf.get_destination_page_number(equation) == 3
    raw = (out / formats.PDF).read_bytes() + text(pdf.pages).encode()
    for secret in (out.parent.name, "127.0.0.1", "file:", "Mozilla"):
        assert secret.encode() not in raw
    assert set(pdf.metadata) == {"/Title", "/Creator"}


def test_the_site_links_to_just_what_it_has(out, tmp_path):
    assert links(out, "front.html") == ["../gradbook.pdf"]
    assert links(out, "logistic-regression.html") == [f"../{DECK}", "../gradbook.pdf"]
    out = shutil.copytree(out, tmp_path / "out")
    (out / "slides/mine.html").write_text("mine")
    formats.update(out, pdf=False, slides=True)
    assert links(out, "logistic-regression.html") == [f"../{DECK}"]
    assert not (out / formats.PDF).exists() and (out / DECK).exists()
    formats.update(out, pdf=False, slides=False)
    assert links(out, "front.html") == links(out, "logistic-regression.html") == []
    assert [file.name for file in (out / "slides").iterdir()] == ["mine.html"]


def test_an_edition_without_solutions_holds_none(out, tmp_path):
    assert "zanzibar" in (out / DECK).read_text("utf-8")
    project = shutil.copytree(out.parent, tmp_path / "project")
    out = build(project, "--no-solutions", "--pdf", "--slides")
    words, deck = (
        text(PdfReader(out / formats.PDF).pages),
        (out / DECK).read_text("utf-8"),
    )
    assert "Brier" in words and "Undo" in words and "Undo" in deck
    assert [s for s in [*SOLUTIONS, "gap**2"] if s in words + deck] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"PATH": "", chromium.VARIABLE: ""}, "No browser found"),
        ({chromium.VARIABLE: "/no/chrome"}, "names no program: /no/chrome"),
        ({chromium.VARIABLE: "false"}, "false failed"),
    ],
)
def test_a_missing_browser_is_reported_before_the_build(
    settings, message, command, monkeypatch, tmp_path
):
    monkeypatch.setattr(site, "build", lambda *_: pytest.fail("the build began"))
    monkeypatch.setattr(chromium, "USUAL", ["chromium"])
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    said = command("build", "--pdf", "--repo", "none", "--out", tmp_path, status=1)
    assert message in said and f"set {chromium.VARIABLE}" in said


def test_a_missing_extra_is_reported_before_the_build(command, monkeypatch, tmp_path):
    monkeypatch.setattr(site, "build", lambda *_: pytest.fail("the build began"))
    monkeypatch.setattr(extras, "missing", lambda e: ["absent"] * (e == "pdf"))
    assert "'pdf' extra" in command("build", "--pdf", "--out", tmp_path, status=1)


def test_a_slide_shows_definitions_and_what_leads_to_its_formula():
    html = (
        "<p>Nobody needs this. (Nor this.) Ng et al. found that a &lt; b, so we say "
        "that a is the <strong>lesser</strong> of the two, as people always have. Not "
        "this. The next sentence cannot be read without this one. It gives</p>"
    )
    said = sentences.split(BeautifulSoup(html, "html.parser").p)
    assert len(said) == 6
    assert sentences.chosen(said, introduces=False) == said[2]
    assert sentences.chosen(said, introduces=True).endswith(" ".join(said[4:]))


class TestInABrowser:
    @pytest.fixture(scope="class")
    @staticmethod
    def browser(out):
        with chromium.started() as browser:
            yield browser

    @pytest.fixture
    def deck(self, browser, out):
        """The deck, opened as a file. The test fails on an error or a request."""
        size, troubles = {"width": 800, "height": 450}, []
        with browser.new_context(
            viewport=size, has_touch=True, offline=True
        ) as context:
            context.on("weberror", lambda error: troubles.append(error.error))
            context.on("requestfailed", lambda request: troubles.append(request.url))
            page = context.new_page()
            page.goto((out / DECK).as_uri())
            page.evaluate("ready")
            yield page
        assert troubles == []

    def test_what_is_too_wide_is_made_to_fit_the_paper(self, out, browser):
        with printing.laid_out(articles.read(out), out, browser) as page:
            assert cut_off_on_paper(page) == []
            page.add_style_tag(content="* { zoom: 1 !important; text-wrap: nowrap }")
            page.add_style_tag(content="pre { white-space: pre }")
            kinds = {fault.split()[0] for fault in cut_off_on_paper(page)}
            assert {"MJX-MATH", "PRE"} <= kinds

    def test_what_is_too_big_is_made_to_fit_the_slides(self, deck):
        assert [slide for slide in measure_slides(deck) if slide["outside"]] == []
        listings = deck.locator(".code pre").all_text_contents()
        assert len(listings) > 3 and "\n".join(LINES) in "\n".join(listings)
        printed = PdfReader(io.BytesIO(deck.pdf(prefer_css_page_size=True))).pages
        assert len(printed) == deck.locator(".slide").count()
        assert printed[0].mediabox.width / printed[0].mediabox.height == 16 / 9
        deck.add_style_tag(content="* { zoom: 1 !important }")
        assert [slide for slide in measure_slides(deck) if slide["outside"]]

    def test_keys_reveal_a_derivation_and_its_notes(self, deck):
        rows = deck.locator(ROWS)
        for key, count in [(" ", 0), ("ArrowRight", 1), ("PageDown", 2), ("PageUp", 1)]:
            deck.keyboard.press(key)
            expect(rows).to_have_count(count)
        expect(deck.get_by_text("Now take one away").first).to_be_visible()
        expect(deck.get_by_text("only for the speaker")).to_be_hidden()
        deck.keyboard.press("n")
        expect(deck.get_by_text("only for the speaker")).to_be_visible()

    def test_clicks_taps_swipes_and_links_turn_slides(self, deck):
        deck.mouse.click(600, 100)
        expect(deck).to_have_url(re.compile("#2$"))
        deck.touchscreen.tap(50, 100)
        expect(deck).to_have_url(re.compile("#1$"))
        finger = deck.context.new_cdp_session(deck)
        for kind, xs in [("Start", [150]), ("Move", [50]), ("End", [])]:
            points = [{"x": x, "y": 100} for x in xs]
            event = {"type": f"touch{kind}", "touchPoints": points}
            finger.send("Input.dispatchTouchEvent", event)
        expect(deck).to_have_url(re.compile("#2$"))
        deck.evaluate("location.hash = 'sum'")
        deck.locator(".current").get_by_role("link", name="(1.1)").click()
        expect(deck.locator(ROWS)).to_have_count(2)

    def test_the_speakers_window_and_the_deck_follow_each_other(self, deck):
        with deck.expect_popup() as popup:
            deck.keyboard.press("s")
        speaker = popup.value
        speaker.wait_for_function("window.ready")
        speaker.keyboard.press("ArrowDown")
        expect(deck).to_have_url(re.compile("#2$"))
        deck.keyboard.press("ArrowDown")
        expect(speaker.get_by_text("only for the speaker")).to_be_visible()

"""The real book fits on paper and on slides."""

import shutil

import pytest

from chapters import CHAPTERS, PAGES, source
from gradbook.checks import tex
from gradbook.tools.publishing import articles, chromium, decks, printing
from layouts import cut_off_on_paper, measure_slides


@pytest.fixture(scope="module")
def browser(program):
    program("chromium")
    with chromium.started() as browser:
        yield browser


@pytest.fixture(scope="module")
def book(built_site):
    return articles.read(built_site)


@pytest.fixture(scope="module")
def folder(book, built_site):
    decks.write(book, built_site / "slides")
    yield built_site / "slides"
    shutil.rmtree(built_site / "slides")


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page(viewport={"width": 1280, "height": 720})


def test_nothing_is_cut_off_in_the_pdf(book, built_site, browser):
    assert [article.name for article in book] == PAGES
    with printing.laid_out(book, built_site, browser) as page:
        assert cut_off_on_paper(page) == []
        text = page.evaluate("document.body.textContent")
    assert "Hide the code" not in text and str(built_site.parents[1]) not in text


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_deck_has_every_result_and_figure_and_each_slide_fits(
    name, book, folder, page
):
    page.goto((folder / f"{name}.html").as_uri(), timeout=0)
    assert [s for s in measure_slides(page) if s["outside"] or s["zoom"] < 0.8] == []
    anchors = page.eval_on_selector_all("div.math", "all => all.map(e => e.id)")
    labels = tex.labelled_formulas(source(name))
    assert {f"equation-{label}" for label in labels} <= set(anchors)
    widths = page.eval_on_selector_all("img", "all => all.map(e => e.naturalWidth)")
    assert all(widths) and len(widths) == len(book[PAGES.index(name)].body("img"))
    assert page.locator(".live").count() == page.locator("[class*=tag_live-]").count()

"""Join the pages of a built site into one document, and print that."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urldefrag

from bs4 import Tag
from playwright.sync_api import Browser, Page
from pypdf import PdfReader, PdfWriter
from pypdf.generic import IndirectObject

from gradbook.tools.publishing import articles
from gradbook.tools.publishing.articles import Article
from gradbook.tools.publishing.server import serving


def write(book: list[Article], site: Path, file: Path, browser: Browser) -> None:
    """Print the book. `site` has its images and its typesetter."""
    with laid_out(book, site, browser) as page:
        document = PdfReader(_print(page))
        places = {
            name.removeprefix("/"): document.get_destination_page_number(place) or 0
            for name, place in document.named_destinations.items()
        }
        # Only printing tells where a heading lands. So the contents were printed with
        # gaps, and the page numbers are now printed alone and laid over them.
        entries = page.evaluate("numberContents", places)
        numbers = PdfReader(_print(page))
        title = page.title()
    writer = PdfWriter()
    writer.append(document)
    for sheet, overlay in zip(writer.pages[1:], numbers.pages[1:], strict=False):
        overlay.pop("/Annots", None)
        sheet.merge_page(overlay)
        sheet.compress_content_streams()
    parents: dict[int, IndirectObject] = {}
    for level, words, number in entries:
        parents[level] = writer.add_outline_item(
            title=words,
            page_number=number,
            parent=parents.get(level - 1),
            is_open=level == 0,
        )
    writer.pdf_header = document.pdf_header
    writer.page_mode = "/UseOutlines"
    writer.metadata = {"/Title": title, "/Creator": "gradbook"}
    writer.write(file)


@contextmanager
def laid_out(book: list[Article], site: Path, browser: Browser) -> Iterator[Page]:
    """The whole book in one tab, typeset and ready to print."""
    html = articles.TEMPLATES.get_template("pdf.html").render(
        book=_joined(book), version=metadata.version("gradbook")
    )
    # A browser that was installed as a snap may not read the site's files.
    with serving(site) as top, browser.new_page() as page:
        address = f"{top}whole-book.html"
        page.route(address, lambda r: r.fulfill(body=html, content_type="text/html"))
        page.emulate_media(media="print")
        page.goto(address, timeout=0)
        page.evaluate("ready")
        yield page


def _print(page: Page) -> io.BytesIO:
    return io.BytesIO(page.pdf(prefer_css_page_size=True, print_background=True))


def _joined(book: list[Article]) -> list[Article]:
    """Copies whose anchors are unique, and whose links lead to them or to the web."""
    book = [Article(a.path, a.part, copy(a.body), a.has_code) for a in book]
    anchors: dict[tuple[str, str], str] = {}
    for number, article in enumerate(book):
        article.body["id"] = anchors[article.path, ""] = f"page-{number}"
        article.body["data-name"] = article.name
        for count, element in enumerate(article.body.find_all(id=True)):
            anchor = f"page-{number}-{count}"
            anchors.setdefault((article.path, str(element["id"])), anchor)
            element["id"] = anchor
    for article in book:
        for link in article.body.find_all("a", href=True):
            _turn_inward(link, anchors)
    return book


def _turn_inward(link: Tag, anchors: dict[tuple[str, str], str]) -> None:
    path, fragment = urldefrag(str(link["href"]))
    if anchor := anchors.get((path, unquote(fragment))):
        link["href"] = f"#{anchor}"
    elif not articles.is_outside(path):
        link.unwrap()  # a file of the site, which a reader of the PDF does not have

"""The papers and their key, as pages to print."""

import html
import io
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import jinja2
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from gradbook.exercises import source
from gradbook.exercises.changes import without_commentary
from gradbook.exercises.definition import Exercise
from gradbook.exercises.variants import body_of
from gradbook.tools.quizzes.papers import LETTERS, Paper

PAPERS, KEY = "papers.html", "key.html"


def render(title: str, papers: list[Paper], seed: int) -> dict[str, bytes]:
    """Both pages, by name. Each is one file, with no script."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
    )
    templates.filters |= {"statement": _statement, "code": _code}
    values = {"title": title, "papers": papers, "letters": LETTERS}
    secrets = {"seed": seed, "version": metadata.version("gradbook")}
    return {
        PAPERS: templates.get_template(PAPERS).render(values).encode(),
        KEY: templates.get_template(KEY).render(values | secrets).encode(),
    }


def as_pdf(papers: bytes) -> bytes:
    """Each paper fills whole sheets, so that both sides can be printed on."""
    from pypdf import PdfReader, PdfWriter

    from gradbook.tools.publishing import chromium

    with chromium.started() as browser, browser.new_page() as page:
        page.set_content(papers.decode(), timeout=0)
        printed = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))
    places = printed.named_destinations.values()
    starts = {printed.get_destination_page_number(place) for place in places}
    writer = PdfWriter()
    for number, sheet in enumerate(printed.pages):
        if number in starts and len(writer.pages) % 2:
            writer.add_blank_page()
        writer.add_page(sheet)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@cache
def _statement(exercise: Exercise) -> str:
    markdown = MarkdownIt("js-default").use(dollarmath_plugin, renderer=_typeset)
    try:
        return markdown.render(exercise.statement)
    except Exception as error:  # the converter's errors share no class
        fault = type(error).__name__
        raise ValueError(
            f"{exercise.name}: its statement has bad TeX: {fault}"
        ) from None


def _typeset(tex: str, options: dict[str, bool]) -> str:
    """MathML, which a browser lays out at once, however many papers there are."""
    display = "block" if options["display_mode"] else "inline"
    math = convert_to_element(tex, display=display)
    for node in math.iter():
        node.text = text = html.unescape(node.text or "")
        if node.tag == "mi" and re.fullmatch("[a-z]{2,}", text):  # such as log
            node.tag, node.attrib = "mo", {"lspace": "0.17em", "rspace": "0.17em"}
        elif text in ("|", "‖", "/") and node.get("stretchy") != "true":
            node.attrib |= {"stretchy": "false", "lspace": "0", "rspace": "0"}
    return ElementTree.tostring(math, "unicode")


@cache
def _code(exercise: Exercise, mistake: str) -> str:
    """The stub, or a mistake with no comment that could point to its bug."""
    if not mistake:
        return exercise.stub().removesuffix(source.UNWRITTEN).rstrip()
    (wrong,) = [m.function for m in exercise.mistakes if m.name == mistake]
    whole, body = exercise.source(wrong), body_of(wrong)
    head = whole.removesuffix(source.joined("", body))
    return source.joined(head, without_commentary(body))

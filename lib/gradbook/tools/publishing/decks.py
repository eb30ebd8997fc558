"""Write a deck for each chapter of a built site."""

from pathlib import Path
from urllib.parse import urldefrag

from bs4 import BeautifulSoup

from gradbook.tools.publishing import articles, storyboard
from gradbook.tools.publishing.articles import Article


def write(book: list[Article], folder: Path) -> list[str]:
    """Write the decks into a folder at the top of the site, and return their names."""
    folder.mkdir(exist_ok=True)
    has_live_figures = (folder.parent / "_static/live/live.js").exists()
    chapters = {f"{page.name}.html": page for page in book[1:] if page.has_code}
    for name, chapter in chapters.items():
        html = articles.TEMPLATES.get_template("slides.html").render(
            book=book[0].heading.get_text(),
            chapter=chapter,
            slides=storyboard.slides(chapter.body),
            live=has_live_figures,
        )
        (folder / name).write_text(_linked(html, chapter), "utf-8")
    return list(chapters)


def _linked(html: str, chapter: Article) -> str:
    """A link leads to a slide if the deck has its target, and else to the site."""
    deck = BeautifulSoup(html, "html.parser")
    anchors = {element["id"] for element in deck.find_all(id=True)}
    for element in deck.find_all(["a", "img"]):
        key = "href" if element.name == "a" else "src"
        address = str(element.get(key, "#"))
        path, fragment = urldefrag(address)
        if path == chapter.path and fragment in anchors:
            element[key] = f"#{fragment}"
        elif path and not articles.is_outside(path):
            element[key] = f"../{address}"
    return str(deck)

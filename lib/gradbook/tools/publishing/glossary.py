"""A Sphinx extension that links each glossary entry to the section that teaches it.

That is the first section of the book to set one of the entry's names in bold.
"""

from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.nodes import make_refnode

GLOSSARY = "book/glossary"


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the hooks."""
    app.connect("doctree-read", _note_terms)
    app.connect("env-get-outdated", _follow_the_chapters)
    app.connect("doctree-resolved", _link_entries)
    return {"parallel_read_safe": True}


def singular(term: str) -> str:
    """What a term has in common with its plural, in any case, spacing and type."""
    return " ".join(term.lower().replace("’", "'").split()).rstrip("es")


def _note_terms(app: Sphinx, page: nodes.document) -> None:
    """Sphinx keeps a page's metadata between builds, and drops it with the page."""
    terms: dict[str, tuple[str, str]] = {}
    for bold in page.findall(nodes.strong):
        section = bold.parent
        while section is not None and not isinstance(section, nodes.section):
            section = section.parent
        if section is not None and isinstance(section[0], nodes.title):
            place = section["ids"][0], section[0].astext()
            terms.setdefault(singular(bold.astext()), place)
    app.env.metadata[app.env.docname]["terms"] = terms


def _follow_the_chapters(
    app: Sphinx, env: BuildEnvironment, *changes: set[str]
) -> list[str]:
    return [GLOSSARY] if any(changes) else []


def _link_entries(app: Sphinx, page: nodes.document, name: str) -> None:
    for glossary in page.findall(addnodes.glossary):
        for entry in glossary.findall(nodes.definition_list_item):
            names = {singular(term.astext()) for term in entry.findall(nodes.term)}
            entry[-1][-1].extend(_links(app, name, names))


def _links(app: Sphinx, here: str, names: set[str]) -> Iterator[nodes.Node]:
    # In the order of the book, but a syllabus that sets a word in bold teaches nothing.
    own = app.config["gradbook_own_pages"]
    for chapter in sorted(app.env.collect_relations(), key=own.__contains__):
        terms = app.env.metadata[chapter].get("terms", {})
        for term in (term for term in terms if term in names):
            anchor, section = terms[term]
            title = app.env.titles[chapter].astext()
            where = nodes.inline("", ": ".join(dict.fromkeys([title, section])))
            yield nodes.Text(" Taught in ")
            yield make_refnode(app.builder, here, chapter, anchor, where)
            yield nodes.Text(".")
            return

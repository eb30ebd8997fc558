"""Read the book's pages with MyST's parser, and number what can be cited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import jupytext
from docutils.parsers.rst.directives.admonitions import Admonition, Note
from docutils.parsers.rst.directives.images import Figure, Image
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.tree import SyntaxTreeNode as Node
from myst_parser.config.main import MdParserConfig
from myst_parser.parsers.directives import parse_directive_text
from myst_parser.parsers.mdit import create_md_parser
from nbformat import NotebookNode
from sphinx.directives.code import CodeBlock, LiteralInclude
from sphinx_design.dropdown import DropdownDirective
from sphinx_exercise.directive import (
    ExerciseDirective,
    SolutionEndDirective,
    SolutionStartDirective,
)
from sphinx_external_toc.parsing import parse_toc_yaml

from gradbook.tools.publishing import freshness, pages

NOTES = ("note", "tip", "hint", "important", "warning", "caution")
WITH_PROSE = {
    "exercise": ExerciseDirective,
    "dropdown": DropdownDirective,
    "admonition": Admonition,
    "figure": Figure,
} | dict.fromkeys(NOTES, Note)
DIRECTIVES = WITH_PROSE | {
    "literalinclude": LiteralInclude,
    "code-block": CodeBlock,
    "image": Image,
    "solution-start": SolutionStartDirective,
    "solution-end": SolutionEndDirective,
}


@dataclass
class Page:
    """A page as a notebook, with the parsed prose of each of its Markdown cells."""

    path: Path
    notebook: NotebookNode
    prose: dict[int, Node]
    number: int | None = None
    is_chapter: bool = False

    def nodes(self) -> Iterator[Node]:
        """Every node of the prose, in reading order."""
        for tree in self.prose.values():
            yield from tree.walk()


class Target(NamedTuple):
    """Something that can be cited: its page, its name in MyST, and its place there."""

    page: Page
    text: str
    anchor: str = ""


class Book:
    """The pages of a project, and the targets of references, by role and label."""

    def __init__(self, project: Path, library: str) -> None:
        toc, numbers = parse_toc_yaml(project / "_toc.yml"), count(1)
        numbered = {
            name: next(numbers)
            for part in toc.root.subtrees
            if part.numbered
            for name in part.files()
        }
        self.pages = [
            _read(project / name, library, numbered.get(name), name == toc.root.docname)
            for name in toc
        ]
        self.targets: dict[tuple[str, str], Target] = {}
        for page in self.pages:
            self._collect(page)

    def _collect(self, page: Page) -> None:
        prefix = f"{page.number}." if page.number else ""
        equations, exercises = count(1), count(1)
        waiting = [("doc", page.path.stem)]  # the next heading names these
        for node in page.nodes():
            if node.type == "math_block_label":
                number = f"({prefix}{next(equations)})"
                self.targets["eq", node.info] = Target(
                    page, number, _mark(node, "eq", node.info)
                )
            elif node.type == "myst_target":
                waiting.append(("ref", node.content))
            elif node.type == "heading":
                for role, label in waiting:
                    anchor = _mark(node, role, label) if role == "ref" else ""
                    title = node.children[0].content
                    self.targets[role, label] = Target(page, title, anchor)
                waiting = []
            elif directive_name(node) == "exercise":
                node.meta["name"] = f"Exercise {prefix}{next(exercises)}"
                if label := node.meta["directive"].options.get("label"):
                    anchor = _mark(node, "ref", label)
                    self.targets["ref", label] = Target(page, node.meta["name"], anchor)
        for label in _figure_names(page):  # a copy does not number its figures
            self.targets["ref", label] = Target(page, "the figure")


def read(path: Path, text: str) -> Page:
    """A page with this text, outside any book."""
    notebook = jupytext.reads(pages.without_slides(text), "md:myst")
    cells = dict(enumerate(notebook.cells))
    prose = {k: parse(c.source) for k, c in cells.items() if c.cell_type == "markdown"}
    return Page(path, notebook, prose)


def parse(text: str) -> Node:
    """The tree of some MyST, in which a directive's prose is its children."""
    tree = Node(_parser().parse(text))
    for node in list(tree.walk()):
        if (name := directive_name(node)) in DIRECTIVES:
            argument = node.info.partition("}")[2].strip()
            found = parse_directive_text(DIRECTIVES[name], argument, node.content)
            node.meta["directive"] = found
            if name in WITH_PROSE:
                node.children = parse("\n".join(found.body)).children
    return tree


def parse_line(text: str) -> Node:
    """The tree of a title or a caption."""
    return Node(_parser().parseInline(text))


def directive_name(node: Node) -> str:
    """The name between a fence's braces, or nothing if the node is no directive."""
    if node.type in ("fence", "colon_fence") and node.info.lstrip().startswith("{"):
        return node.info.lstrip()[1:].partition("}")[0]
    return ""


def _figure_names(page: Page) -> list[str]:
    figures = [node for node in page.nodes() if directive_name(node) == "figure"]
    options = [node.meta["directive"].options for node in figures]
    options += [
        c.metadata.get("mystnb", {}).get("figure", {}) for c in page.notebook.cells
    ]
    return [found["name"] for found in options if "name" in found]


def _mark(node: Node, role: str, label: str) -> str:
    """Give a node an anchor, if it has none, that can also be a cell's id."""
    name = re.sub(r"[^A-Za-z0-9]", "-", f"{role}-{label}")[:64]
    return node.meta.setdefault("anchor", name)


@cache
def _parser() -> MarkdownIt:
    syntax = {"colon_fence", "deflist", "dollarmath"}  # as in _config.yml
    return create_md_parser(MdParserConfig(enable_extensions=syntax), RendererHTML)


def _read(name: Path, library: str, number: int | None, is_front: bool) -> Page:
    path = name.with_name(f"{name.name}.md")
    source = pages.with_exercises(path.read_text("utf-8"), path.stem)
    # Stamped as the build does it, so that only an up-to-date run can match.
    page = read(path, freshness.stamped(source, library))
    has_code = any(cell.cell_type == "code" for cell in page.notebook.cells)
    page.number, page.is_chapter = number, has_code and not is_front
    return page

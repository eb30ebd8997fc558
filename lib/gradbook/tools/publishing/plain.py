"""Write parsed MyST as the plain Markdown that Jupyter and Colab both show."""

import base64
import html
import mimetypes
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import indent
from urllib.parse import unquote, urlsplit

from markdown_it.tree import SyntaxTreeNode as Node
from sphinx.config import Config
from sphinx.directives.code import LiteralIncludeReader

from gradbook.tools.publishing import outline
from gradbook.tools.publishing.outline import Book, Page

SPECIAL = re.compile(r"[\\`*_<|~]|\](?=\()|&(?=#?\w+;)")
EXPLICIT_TITLE = re.compile(r"(.+?)\s*<([^<>]+)>", re.DOTALL)
LANGUAGES = {".py": "python", ".cu": "cpp"}
ALIGNMENTS = {"left": ":--", "right": "--:", "center": ":-:"}
ANCHOR = re.compile(r'<a id="scrollTo=([\w-]+)">')
NO_NUMBER = "(number not computed)"
API_ROLES = ("func", "class", "meth", "mod", "attr", "data", "exc", "obj")


class Writer:
    """Writes the prose of one page. What it does not know is an error, never raw text.

    `quotes` holds the numbers of the page's run, or is None if it has not run.
    """

    def __init__(
        self, book: Book, page: Page, quotes: Mapping[str, str | int] | None
    ) -> None:
        self.book, self.page, self.quotes = book, page, quotes

    def blocks(self, nodes: Iterable[Node]) -> str:
        """Paragraphs, lists and the like, with an empty line between them."""
        return "\n\n".join(filter(None, map(self.block, nodes)))

    def block(self, node: Node) -> str:
        """One of those."""
        if name := outline.directive_name(node):
            return self._directive(name, node)
        match node.type:
            case "paragraph":
                return self._spans(node)
            case "heading":
                title = f"{'#' * int(node.tag[1])} {self._spans(node)}"
                return f"{title}\n\n{_anchor(node)}".strip()
            case "math_block":
                return f"$$\n{node.content.strip()}\n$$"
            case "math_block_label":
                number = self.book.targets["eq", node.info].text.strip("()")
                tex = f"{node.content.strip()}\n\\tag{{{number}}}"
                return f"{_anchor(node)}$$\n{tex}\n$$"
            case "fence" | "code_block":
                return _fenced(node.content, node.info)
            case "bullet_list" | "ordered_list":
                return self._list(node)
            case "table":
                return self._table(node)
            case "blockquote":
                return _quoted(self.blocks(node.children))
            case "dl" | "dd":
                return self.blocks(node.children)
            case "dt":
                return f"**{self._spans(node)}**"
            case "html_block":
                return node.content.strip()
            case "hr":
                return "---"
            case "myst_line_comment" | "myst_target":
                return ""
        raise self._error(f"cannot show Markdown's {node.type}")

    def line(self, myst: str) -> str:
        """A title or a caption."""
        return self._spans(outline.parse_line(myst))

    def _directive(self, name: str, node: Node) -> str:
        if name not in outline.DIRECTIVES or name.startswith("solution"):
            raise self._error(f"cannot show the directive {{{name}}} here")
        found, body = node.meta["directive"], self.blocks(node.children)
        if found.warnings:
            raise self._error(f"cannot read a {{{name}}}: {found.warnings[0].msg}")
        argument = " ".join(found.arguments)
        match name:
            case "literalinclude":
                path = self.page.path.parent / argument
                reader = LiteralIncludeReader(str(path), found.options, Config())
                language = found.options.get("language", LANGUAGES.get(path.suffix, ""))
                caption = self.line(found.options.get("caption", ""))
                return f"{caption}\n\n{_fenced(reader.read()[0], language)}".strip()
            case "code-block":
                return _fenced("\n".join(found.body), argument)
            case "exercise":
                title = f" ({self.line(argument)})" if argument else ""
                return f"#### {node.meta['name']}{title}\n\n{_anchor(node)}{body}"
            case "image" | "figure":
                picture = self._image(argument, found.options.get("alt", ""))
                return f"{picture}\n\n**Figure.** {body}" if body else picture
            case "dropdown":
                return folded(argument or "More", body)
        return _quoted(f"**{self.line(argument) or name.capitalize()}**\n\n{body}")

    def _list(self, node: Node) -> str:
        items = []
        for k, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            mark = f"{k}. " if node.type == "ordered_list" else "- "
            text = indent(self.blocks(item.children), " " * len(mark))
            items.append(mark + text.lstrip())
        return "\n".join(items)

    def _table(self, node: Node) -> str:
        rows = [row.children for part in node.children for row in part.children]
        styles = (str(cell.attrs.get("style")).partition(":")[2] for cell in rows[0])
        lines = [[self._spans(cell, in_table=True) for cell in row] for row in rows]
        lines.insert(1, [ALIGNMENTS.get(style, "---") for style in styles])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _spans(self, node: Node, in_table: bool = False) -> str:
        return "".join(self._span(child, in_table) for child in node.children)

    def _span(self, node: Node, in_table: bool) -> str:
        match node.type:
            case "inline":
                return self._spans(node, in_table)
            case "text":
                return _escaped(node.content)
            case "softbreak":
                return " "
            case "hardbreak":
                return "<br>"
            case "em" | "strong":
                return f"{node.markup}{self._spans(node, in_table)}{node.markup}"
            case "code_inline":
                code = node.content.replace("|", r"\|") if in_table else node.content
                space = " " if "`" in code else ""
                return f"{node.markup}{space}{code}{space}{node.markup}"
            case "math_inline":
                tex = " ".join(node.content.split())
                if in_table:  # a bar would end the cell
                    tex = tex.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}")
                return f"${tex}$"
            case "html_inline":
                return node.content
            case "link":
                return self._link(str(node.attrs["href"]), self._spans(node, in_table))
            case "image":
                return self._image(str(node.attrs["src"]), node.content)
            case "myst_role":
                return self._role(node.meta["name"], node.content)
        raise self._error(f"cannot show Markdown's {node.type}")

    def _image(self, address: str, alt: str) -> str:
        if urlsplit(address).scheme:
            return f"![{_escaped(alt)}](<{address}>)"
        path = self.page.path.parent / unquote(address)
        return image(path.read_bytes(), mimetypes.guess_type(path)[0] or "", alt)

    def _role(self, name: str, content: str) -> str:
        explicit = EXPLICIT_TITLE.fullmatch(content)
        text, label = (
            (_escaped(explicit[1]), explicit[2]) if explicit else ("", content)
        )
        match name:
            case "eq" | "doc" | "ref":
                return self._reference(name, label, text)
            case "numref":
                return self._reference("ref", label, "")
            case "download":
                return _download(text, label)
            case "glue:text" if self.quotes is None:
                return NO_NUMBER
            case "glue:text" if self.quotes and content in self.quotes:
                return _escaped(str(self.quotes[content]))
            case "glue:text":
                raise self._error(f"needs quote({content}=...) in a cell of this page")
            case "term":
                return text or _escaped(label)
            case _ if name.removeprefix("py:") in API_ROLES:
                return (
                    text or f"`{label.rpartition('.')[2] if '~' in label else label}`"
                )
        raise self._error(f"cannot show the role {{{name}}}")

    def _link(self, address: str, text: str) -> str:
        parts = urlsplit(address)
        if parts.scheme == "path":
            return _download(text, unquote(parts.path))
        if parts.scheme:
            return (
                f"[{text}](<{address}>)" if "(" in address else f"[{text}]({address})"
            )
        label = unquote(parts.fragment or parts.path)
        for role in ("ref", "eq"):
            if (role, label) in self.book.targets:
                return self._reference(role, label, text)
        file = self.page.path.parent / unquote(parts.path)
        if file.suffix != ".md" and file.is_file():
            return _download(text, file.name)
        return self._reference("doc", Path(parts.path).stem or label, text)

    def _reference(self, role: str, label: str, text: str) -> str:
        if (role, label) not in self.book.targets:
            raise self._error(f"cannot find the target of {{{role}}}`{label}`")
        page, name, anchor = self.book.targets[role, label]
        file = "" if page is self.page else f"{page.path.stem}.ipynb"
        # In a notebook that it is just opening, JupyterLab finds cells but no elements.
        key = "cell-id" if file else "scrollTo"
        address = f"{file}#{key}={anchor}" if anchor else file
        text = text or self.line(name)
        return f"[{text}]({address})" if address and page.is_chapter else text

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"The notebook copy of {self.page.path.name} {problem}.")


def folded(summary: str, body: str) -> str:
    """Markdown that shows only after a click on `summary`."""
    return f"<details><summary>{html.escape(summary)}</summary>\n\n{body}\n\n</details>"


def image(contents: bytes, kind: str, alt: str) -> str:
    """An image that needs no other file."""
    data = base64.b64encode(contents).decode()
    return f'<img src="data:{kind};base64,{data}" alt="{html.escape(alt)}">'


def _download(text: str, file: str) -> str:
    """A copy travels alone, so it can only say where a file is."""
    name = f"`{Path(file).name}`"
    return f"{text or name} (on this chapter's web page)"


def _escaped(text: str) -> str:
    # In an element of its own, a dollar sign cannot open a formula.
    return SPECIAL.sub(r"\\\g<0>", text).replace("$", "<span>&#36;</span>")


def _fenced(code: str, language: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def _anchor(node: Node) -> str:
    """Colab follows `#scrollTo=x` to the cell x, and JupyterLab to this element."""
    anchor = node.meta.get("anchor")
    return f'<a id="scrollTo={anchor}"></a>\n\n' if anchor else ""

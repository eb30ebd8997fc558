"""Show a notebook's Markdown so that what a student wrote stays text.

There is no raw HTML and there are no links. The only pictures are those that we stored.
"""

import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt

from gradbook.tools.grading.written.answers import STORED

# As in Jupyter, formulas are lifted out first, so that Markdown cannot spoil them.
LIFTED = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`++).{1,5000}?(?P=ticks)|\\[\\$])"
    rf"|!\[\]\((?P<image>{STORED})\)"
    r"|\$\$(?P<display>.{1,5000}?)\$\$"
    r"|\\\[(?P<bracketed>.{1,5000}?)\\\]"
    r"|(?P<environment>\\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}.{1,5000}?\\end\{(?P=name)\})"
    r"|\\\((?P<rounded>.{1,1000}?)\\\)"
    r"|\$(?P<inline>(?:\\.|[^$\\\n]|\n(?!\n)){1,1000})\$",
    re.DOTALL,
)
MARK = "\ue000"  # of private use, and taken out of the text first
# MathML's layout, without its links, styles and actions.
ELEMENTS = re.compile(
    r"math|m(i|n|o|text|space|row|frac|sqrt|root|style|sub|sup|subsup|under|over|underover)"
)
ATTRIBUTES = ("mathvariant", "stretchy", "accent", "linethickness", "width")
_markdown = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def as_html(text: str) -> str:
    """Each formula is the text of an element, for the page to typeset."""
    lifted: list[str] = []

    def lift(found: re.Match[str]) -> str:
        kind = found.lastgroup or ""
        if kind == "code":
            return found[0]
        if kind == "image":
            lifted.append(f'<img src="{found[kind]}" alt="A picture" loading="lazy">')
        else:
            style = "inline" if kind in ("inline", "rounded") else "display"
            lifted.append(
                f'<span class="math {style}">{html.escape(found[kind])}</span>'
            )
        return f"{MARK}{len(lifted) - 1}{MARK}"

    text = re.sub(f"{MARK}|&#(?=0*57344;|[xX]0*[eE]000;)", "", text)
    page = _markdown.render(LIFTED.sub(lift, text))
    # The language of a fence is the one place where text would become an attribute.
    page = re.sub(r'<code class="[^"]*">', "<code>", page)
    return re.sub(rf"{MARK}(\d+){MARK}", lambda found: lifted[int(found[1])], page)


def with_math(text: str) -> str:
    """A marker's words, for a page with no script. Simple formulas are typeset."""
    parts, end = [], 0
    for found in LIFTED.finditer(text):
        if found.lastgroup in ("inline", "rounded", "display", "bracketed"):
            try:
                formula = _mathml(convert_to_element(found[found.lastgroup]))
            except Exception:  # each fault of TeX has its own; it stays as it was typed
                continue
            parts += [html.escape(text[end : found.start()]), formula]
            end = found.end()
    return "".join([*parts, html.escape(text[end:])])


def _mathml(element: Element) -> str:
    """The converter's own text would let HTML through."""
    words = html.unescape(element.text or "")
    if not ELEMENTS.fullmatch(element.tag) or "\\" in words:
        raise ValueError("it is not simple")
    kept = (f' {k}="{html.escape(v)}"' for k, v in element.items() if k in ATTRIBUTES)
    inner = html.escape(words) + "".join(map(_mathml, element))
    return f"<{element.tag}{''.join(kept)}>{inner}</{element.tag}>"

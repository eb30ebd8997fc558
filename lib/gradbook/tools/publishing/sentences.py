"""Pick the few sentences of a paragraph that belong on a slide."""

import html
import re

from bs4 import Tag

END = re.compile(r"(?:(?<=[.?!])|(?<=[.?!]\)))\s+(?![a-z\s])")
ENOUGH, TOO_MUCH = 70, 260  # characters
STRESSED = re.compile("<strong>|^<em>.*</em>$", re.S)
NOTATION = re.compile(r"(Write|Let(?! us)|Call|Define|Suppose|Take)\b.*\"math", re.S)
LEANING = re.compile(r"(Call (it|th)\w*|Its?|That|This|These|They|Those|So|And|Then)\b")


def split(paragraph: Tag) -> list[str]:
    """The HTML of each sentence."""
    sentences = [""]
    for child in paragraph.children:
        if isinstance(child, Tag):
            sentences[-1] += str(child)
            if child.name in ("em", "strong") and child.get_text().endswith((".", "?")):
                sentences.append("")
        else:
            rest, *others = END.split(html.escape(str(child), quote=False))
            sentences[-1] += rest
            sentences += others
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def length(markup: str) -> int:
    """Roughly how many characters are seen. A TeX command counts as one."""
    return len(
        re.sub(r"\\[a-zA-Z]+", "x", re.sub(r"<[^>]*>|\\[()]|[{}^_]", "", markup))
    )


def opening(sentences: list[str]) -> str:
    """The first sentence, and more if it is short."""
    words = ""
    for sentence in sentences:
        if length(words) < ENOUGH:
            words += f" {sentence}"
    return words.strip()


def chosen(sentences: list[str], introduces: bool) -> str:
    """Those that define a term, stress a point, or lead to what is shown next."""
    sentences = [words for words in sentences if not words.startswith("(")]
    picked = {i for i, words in enumerate(sentences) if STRESSED.search(words)}
    if sentences and introduces:
        picked.add(len(sentences) - 1)
        picked |= {i for i, words in enumerate(sentences) if NOTATION.match(words)}
    # A sentence that is short, or that leans on the one before, needs that one too.
    for i in sorted(picked):
        size = length(sentences[i])
        while i and (size < ENOUGH or LEANING.match(sentences[i])):
            i -= 1
            size += length(sentences[i])
            if size > TOO_MUCH:
                break
            picked.add(i)
    return " ".join(sentences[i] for i in sorted(picked))

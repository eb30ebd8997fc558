"""Turn a chapter into slides: what to show, where to break, and what to say."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bs4 import Tag

from gradbook.tools.publishing import sentences

ROOM = 15.5  # the height of a slide, in lines of text: the unit of all heights here
SQUEEZED = 1.2 * ROOM  # the deck shrinks a slide that is too full
LINE = 88  # characters
CODE_LINE = 0.7
CODE_LINES = 21
LEFT_OUT = ("in-code", "further-reading")
TALL = re.compile(r"\\(d?frac|sum|prod|int|underbrace|boxed)")


@dataclass
class Piece:
    """A few sentences, a formula, a figure, a table or a listing."""

    html: str
    height: float
    leads: bool = False  # whether it belongs on the slide of the next piece
    is_step: bool = True  # if not, it appears along with the piece before
    notes: str = ""


@dataclass
class Slide:
    """A title and its pieces. `kind` is "title", "section" or "content"."""

    kind: str
    title: str
    anchor: str = ""
    pieces: list[Piece] = field(default_factory=list)
    notes: str = ""


def slides(chapter: Tag) -> list[Slide]:
    """The slides of a page's body."""
    return list(_section(chapter.select("section", limit=1)[0]))


def _children(element: Tag) -> list[Tag]:
    return [child for child in element.children if isinstance(child, Tag)]


def _is(element: Tag | None, kind: str) -> bool:
    return element is not None and kind in element.get_attribute_list("class")


def _section(section: Tag) -> Iterator[Slide]:
    name = str(section.get("id", ""))
    if name in LEFT_OUT:
        return
    heading, *blocks = (b for b in _children(section) if b.name != "span")
    title = heading.decode_contents()
    own = [b for b in blocks if b.name != "section" and not _is_problem(b)]
    if kind := {"h1": "title", "h2": "section"}.get(heading.name):
        # Prose that only opens the subsections is spoken over the title.
        is_spoken = len(own) < len(blocks) and all(block.name == "p" for block in own)
        spoken, own = (own, []) if is_spoken else ([], own)
        yield Slide(kind, title, name, notes="".join(map(str, spoken)))
    yield from _packed(title, _pieces(own))
    for block in blocks:
        if block.name == "section":
            yield from _section(block)
        elif _is_problem(block):
            yield from _problem(block)


def _is_problem(block: Tag) -> bool:
    return _is(block, "exercise") or _is(block, "solution")


def _problem(problem: Tag) -> list[Slide]:
    """An exercise or a solution. Here the prose is the point, so all of it is shown."""
    heading, *parts = _children(problem)
    blocks = [b for p in parts for b in (_children(p) if p.name == "section" else [p])]
    found = _packed(heading.decode_contents(), _pieces(blocks, whole=True))
    for slide in found[:1]:
        slide.anchor = str(problem.get("id", ""))
    return found


def _pieces(blocks: list[Tag], whole: bool = False) -> list[Piece]:
    """What is shown of the blocks. Unless `whole`, the prose goes to the notes."""
    blocks = [block for block in blocks if not _is_receipt(block)]
    if not whole and all(block.name == "p" for block in blocks):
        return [_point(block) for block in blocks]
    pieces: list[Piece] = []
    notes = ""
    for i, block in enumerate(blocks):
        after = blocks[i + 1] if i + 1 < len(blocks) else None
        if block.name == "p":
            said = sentences.split(block)
            if i and _is(blocks[i - 1], "math") and said and said[0][0].islower():
                is_bridge = len(said) == 1 and _needs_introduction(after)
                if not is_bridge:  # "where x is ..." ends the formula's sentence
                    pieces[-1].leads = True
                    pieces.append(_words(said.pop(0)))
            leads = _needs_introduction(after)
            words = " ".join(said) if whole else sentences.chosen(said, leads)
            new = [_words(words, leads)] if words else []
            notes += "" if whole else str(block)
        else:
            new = list(_exhibit(block))
        if new:
            new[0].notes, notes = notes, ""
            new[0].is_step = not (pieces and pieces[-1].leads)
        elif pieces and not (after and after.figure):  # a remark on what was just shown
            pieces[-1].notes, notes = pieces[-1].notes + notes, ""
        pieces += new
    return pieces


def _words(words: str, leads: bool = False) -> Piece:
    return Piece(f"<p>{words}</p>", _lines(words), leads)


def _point(paragraph: Tag) -> Piece:
    """A section of prose alone is shown as a list of how its paragraphs begin."""
    words = sentences.opening(sentences.split(paragraph))
    return Piece(f"<ul><li>{words}</li></ul>", _lines(words), notes=str(paragraph))


def _is_receipt(block: Tag) -> bool:
    has_more = block.pre or block.img or block.table
    return _is(block, "cell") and bool(block.find("p", class_="check")) and not has_more


def _needs_introduction(block: Tag | None) -> bool:
    """A figure has a caption to explain it. Formulas, code and tables do not."""
    if block is None or block.name == "p":
        return False
    return not block.figure or bool(block.find(class_="cell_input"))


def _exhibit(block: Tag) -> Iterator[Piece]:
    if _is(block, "math"):
        rows = block.get_text().split(r"\\")
        yield Piece(
            str(block), 0.5 + sum(1.8 if TALL.search(r) else 1.05 for r in rows)
        )
    elif block.name in ("ul", "ol"):
        for number, item in enumerate(
            _children(block), int(str(block.get("start", "1")))
        ):
            start = f' start="{number}"' if block.name == "ol" else ""
            html = f"<{block.name}{start}>{item}</{block.name}>"
            yield Piece(html, _lines(html), leads=bool(item.find_next_sibling()))
    elif _is(block, "cell"):
        yield from _cell(block)
    elif block.name in ("figure", "img"):
        yield Piece(str(block), ROOM)
    elif block.table:
        rows_height = sum(_lines(str(row)) - 0.4 for row in block.find_all("tr"))
        yield Piece(str(block), 1 + rows_height)
    elif block.pre and not block.p:
        yield from _listing(block.pre, "output" if _is(block, "output") else "code")
    elif not block.find("p", class_="check"):
        yield Piece(str(block), 1 + _lines(str(block)))


def _cell(cell: Tag) -> Iterator[Piece]:
    outputs = cell.select(".cell_output > *")
    for code in cell.select(".cell_input pre"):
        *parts, last = _listing(code, "code")
        last.leads = bool(outputs) and not cell.img
        yield from [*parts, last]
    classes = " ".join(cell.get_attribute_list("class"))  # a live figure's tag is one
    for output in outputs:
        if output.name == "figure":
            yield Piece(f'<div class="{classes}">{output}</div>', ROOM)
        else:
            yield from _exhibit(output)


def _listing(code: Tag, kind: str) -> Iterator[Piece]:
    """Code in parts that fit a slide, broken at a blank line where there is one."""
    lines = code.decode_contents().rstrip("\n").split("\n")  # each closes its own tags
    while lines:
        end = len(lines)
        if end > CODE_LINES:
            even = math.ceil(end / math.ceil(end / CODE_LINES))
            end = min(range(5, CODE_LINES + 1), key=lambda i: _cost(lines, i, even))
        part, lines = "\n".join(lines[:end]).strip("\n"), lines[end:]
        yield Piece(
            f'<div class="{kind}"><div class="highlight"><pre>{part}</pre></div></div>',
            1.2 + CODE_LINE * (part.count("\n") + 1),
        )


def _cost(lines: list[str], end: int, even: int) -> float:
    """How bad a break is: best before a line that is little indented."""
    following = re.sub("<[^>]*>", "", lines[end])
    indent = len(following) - len(following.lstrip())
    gap = not re.sub("<[^>]*>", "", lines[end - 1]).strip()
    return abs(end - even) + indent + (0 if gap else 10)


def _lines(markup: str) -> float:
    return 0.45 + math.ceil(sentences.length(markup) / LINE)


def _packed(title: str, pieces: list[Piece]) -> list[Slide]:
    """Fill slides in order. A piece that leads to another stays with it if it can."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        joins = groups and groups[-1][-1].leads
        if joins and _height([*groups[-1], piece]) <= SQUEEZED:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    packed: list[Slide] = []
    for group in groups:
        if not packed or _height(packed[-1].pieces + group) > ROOM:
            packed.append(Slide("content", title))
        packed[-1].pieces += group
        packed[-1].notes += "".join(piece.notes for piece in group)
    return packed


def _height(pieces: list[Piece]) -> float:
    return sum(piece.height for piece in pieces)

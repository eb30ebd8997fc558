"""A feedback page as a file of another kind.

Canvas offers a returned file under the name of the student's own, such as hw1.ipynb,
so it has to open as what that name says.
"""

import io
import re
import zipfile
from collections.abc import Callable, Mapping
from html import unescape
from pathlib import PurePath

import nbformat
from nbformat import v4

MARGINS = {".py": "# ", ".md": "    ", ".txt": "", "": ""}  # so that it stays text
ENDINGS = {".ipynb", ".json", ".zip", ".html", *MARGINS}


def wrap(render: Callable[[bool], str], name: str) -> bytes:
    """The page, in the format of this name's ending. `render` is told whether to leave
    math as TeX, since only a browser shows it typeset."""
    ending = PurePath(name).suffix
    page = render(ending not in (".html", ".zip"))
    body = page[page.index("<h1>") :]
    if ending == ".zip":
        return zipped({"feedback.html": page.encode()})
    if ending in MARGINS:
        lines = (MARGINS[ending] + line for line in as_text(body).splitlines())
        page = "".join(f"{line.rstrip()}\n" for line in lines)
    elif ending != ".html":
        page = _notebook(body.removesuffix("</html>"))
    return page.encode()


def as_text(markup: str) -> str:
    """Of our own pages only, in which every other < is escaped."""
    markup = re.sub(r"</(h\d|p|pre|li|summary)>\s*", "\n\n", markup)
    markup = re.sub(r"</?(section|details)\b[^>]*>\s*", "", markup)
    return unescape(re.sub(r"<[^>]*>", "", markup)).strip()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """With no dates, so that the same files make the same zip."""
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return contents.getvalue()


def _notebook(body: str) -> str:
    """An output, since a Markdown cell would read a student's * and $ as markup."""
    quiet = f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
    data = {"text/html": quiet, "text/plain": as_text(body)}
    note = "# Your feedback is below. There is nothing to run."
    cell = v4.new_code_cell(note, id="feedback")
    cell.outputs = [v4.new_output("display_data", data)]
    return nbformat.writes(v4.new_notebook(cells=[cell]))

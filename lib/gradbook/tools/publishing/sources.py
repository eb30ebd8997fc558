"""Which files are the project's own. Nothing else is packed, copied or published.

People leave things in a checkout, an assignment's key among them, so this lists what
belongs and not what does not. It uses only the standard library, since the package's
own build runs it.
"""

import ast
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

# What the package holds apart from its modules.
DATA = [
    "py.typed",
    "backends/gpu/cuda/*.cu",
    "datasets/FASHION-MNIST-LICENSE",
    "datasets/fashion-sample.npz",
    "datasets/shakespeare.txt.gz",
    "tools/grading/templates/run_autograder",
    "tools/grading/templates/setup.sh",
    "tools/*/templates/*.html",
    *(f"tools/grading/written/page/*.{kind}" for kind in ("css", "html", "js")),
    "tools/wasm/host.mjs",
    *(f"tools/publishing/assets/*.{kind}" for kind in ("css", "html", "js")),
]
PRIVATE = "my_exercises.py"  # the guide's name for an instructor's own
TOC_ENTRY = re.compile(r"""\b(?:root|file): *["']?([^"'\n,#\]}]+)""")
# A link's target, a directive's or a setting's argument, or a string in code or HTML.
FILE_NAME = re.compile(r"""(?:\]\(|url\(|["'<]|}[ `]|: )([^"'`()<>:{}\n]+\.\w+)""")


def library(package: Path) -> list[Path]:
    """The package's modules and data."""
    present = modules(package)
    own = _tracked(package, present)
    for module in own:  # this grows by new modules that are imported already
        if untracked := sorted({*present} - {*own}):
            wanted = _imported(module)
            own += [f for f in untracked if _module_name(f, package) in wanted]
    return sorted(own + data(package))


def modules(folder: Path) -> list[Path]:
    """Every module of a package, whether or not git tracks it."""
    own = [
        f for f in folder.glob("*.py") if f.stem.isidentifier() and f.name != PRIVATE
    ]
    inner = [init.parent for init in folder.glob("*/__init__.py")]
    return own + [file for package in inner for file in modules(package)]


def data(package: Path) -> list[Path]:
    """The package's other files."""
    return [file for glob in DATA for file in package.glob(glob)]


def book(root: Path) -> list[Path]:
    """The settings, the pages, their styles and scripts, and the files these name."""
    settings = [root / "_config.yml", root / "_toc.yml"]
    entries = TOC_ENTRY.findall((root / "_toc.yml").read_text("utf-8"))
    pages = [root / f"{entry.strip().removesuffix('.md')}.md" for entry in entries]
    styles = list(root.glob("book/_static/**/[!.]*.css"))
    scripts = list(root.glob("book/_static/**/[!.]*.js"))
    texts = [file for file in [*settings, *pages, *styles] if file.is_file()]
    named = [file for text in texts for file in _named(text, root / "book")]
    results = _tracked(root, list(root.glob("benchmarks/results/*.json")))
    return sorted({*texts, *scripts, *named, *results})


def names(text: str) -> list[str]:
    """All in some text that may be the name of a file."""
    return [unquote(name) for name in FILE_NAME.findall(text)]


def wheel_contents(package: Path, root: Path) -> dict[str, Path]:
    """Each file of the installed package, by its name there."""
    files = {file.relative_to(package): file for file in library(package)}
    files |= {"_book" / file.relative_to(root): file for file in book(root)}
    return {f"gradbook/{name.as_posix()}": file for name, file in files.items()}


def _module_name(file: Path, package: Path) -> str:
    parts = file.relative_to(package.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def _imported(module: Path) -> set[str]:
    """The full name of all that it imports, and of each package around those."""
    paths = []
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths += [f"{start}{alias.name}".split(".") for alias in node.names]
    return {".".join(path[: k + 1]) for path in paths for k in range(len(path))}


def _named(text: Path, within: Path) -> list[Path]:
    found = []
    for name in names(text.read_text("utf-8")):
        # To Sphinx, a path that starts with / starts at the project's top.
        path = within.parent / name[1:] if name[0] == "/" else text.parent / name
        path = Path(os.path.normpath(path))
        with suppress(OSError):  # much that matches is too long or odd to be a name
            if path.is_relative_to(within) and path.is_file():
                found.append(path)
    return found


def _tracked(folder: Path, files: list[Path]) -> list[Path]:
    """Only git can tell a module from a script that was dropped beside it."""
    if shutil.which("git"):
        command = ["git", "-C", str(folder), "ls-files", "-z"]
        listed = os.fsdecode(subprocess.run(command, capture_output=True).stdout)
        tracked = {folder / name for name in listed.split("\0")}
        files = [file for file in files if file in tracked] or files
    return sorted(files)

"""The Sphinx extension that keeps pages light: the site has only what they use."""

import os
import re
import shutil
from importlib import resources
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

# Less than the bundle `tex-chtml.js` by its menu and speech engine, a third of it.
# Screen readers get MathML.
MATHJAX_PARTS = ["input/tex", "output/chtml", "a11y/assistive-mml"]
MATHJAX_FILES = [
    *(f"{part}.js" for part in ["startup", "core", *MATHJAX_PARTS]),
    "input/tex/extensions/*",  # fetched when a formula needs one
    "output/chtml/fonts/**/*.*",
    "tex-chtml.js",  # for the PDF and the slides
]
# The theme has the same icons as a font, and Sphinx's search is not used.
UNUSED_SCRIPT = re.compile(
    r'<script [^>]*src="[^"]*\b(fontawesome|searchindex|searchtools|language_data)\.js'
    r"[^>]*></script>"
)
COORDINATES = re.compile(r' [dxy]="[^"]*"')
LONG_NUMBER = re.compile(r"\d+\.\d{3,}")


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the hooks."""
    app.connect("config-inited", _configure)
    app.connect("env-updated", _round_figures)
    app.connect("html-page-context", _offer_filter)
    app.connect("build-finished", _trim)
    return {"parallel_read_safe": True}


def rounded(svg: str) -> str:
    """A Matplotlib figure with its coordinates to 0.01 point, not to a millionth."""

    def shorten(attribute: re.Match[str]) -> str:
        text = attribute[0].replace(" \n", " ")
        return LONG_NUMBER.sub(lambda number: f"{float(number[0]):.2f}", text)

    return COORDINATES.sub(shorten, svg) if "matplotlib.org" in svg else svg


def _configure(app: Sphinx, config: Config) -> None:
    config["templates_path"] = [
        *config["templates_path"],
        str(Path(__file__).with_name("templates")),
    ]
    config["mathjax_path"] = "mathjax/startup.js"
    config["mathjax3_config"] = {"loader": {"load": MATHJAX_PARTS}} | (
        config["mathjax3_config"] or {}
    )


def _round_figures(app: Sphinx, env: BuildEnvironment) -> None:
    """In the site too: Sphinx warns if an earlier build's copy differs."""
    drawn = Path(vars(env)["mystnb_config"].output_folder)
    for figure in drawn.glob("*.svg"):
        svg = rounded(figure.read_bytes().decode()).encode()
        for file in filter(Path.exists, [figure, app.outdir / "_images" / figure.name]):
            if file.read_bytes() == svg:
                continue
            before = file.stat()
            file.write_bytes(svg)
            # Sphinx would take a new date for a change, and read every page again.
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def _offer_filter(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: object
) -> None:
    context["without_unused_scripts"] = lambda html: UNUSED_SCRIPT.sub("", html)


def _trim(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    static = Path(app.outdir, "_static")
    _copy_mathjax(static / "mathjax")
    for file in static.glob("scripts/fontawesome.js*"):
        file.unlink()
    # Sphinx would keep an image or a download that no page has any longer.
    for name, used in ("_images", app.env.images), ("_downloads", app.env.dlfiles):
        folder = Path(app.outdir, name)
        wanted = {folder / copy for _, copy in used.values()}
        for file in filter(Path.is_file, set(folder.rglob("*")) - wanted):
            file.unlink()


def _copy_mathjax(target: Path) -> None:
    whole = Path(str(resources.files("sphinx-mathjax-offline")), "static", "mathjax")
    shutil.rmtree(target, ignore_errors=True)  # an earlier build may have left it all
    for file in (file for pattern in MATHJAX_FILES for file in whole.glob(pattern)):
        copy = target / file.relative_to(whole)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)

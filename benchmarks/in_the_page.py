"""Seconds from a click on Check to the verdict, for each reference, in Chromium.

It builds the book if need be. Or name a site that is built: in_the_page.py SITE
"""

import json
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser
from recording import record

from gradbook.exercises import catalogue
from gradbook.exercises.definition import Exercise
from gradbook.exercises.derivations.authoring import Derivation
from gradbook.tools.publishing import chromium, practice, site
from gradbook.tools.publishing.server import serving

# The answers are stored beforehand, as typing would give Python a head start.
STORE = """answers => {
  for (const [name, text] of answers) localStorage[`gradbook:/:answer:${name}`] = text;
}"""
CLICK = """box => new Promise((resolve) => {
  const verdict = box.querySelector(".practice-verdict");
  const start = performance.now();
  new MutationObserver(() => {
    const { status } = verdict.dataset;
    if (status !== "waiting") resolve([status, (performance.now() - start) / 1000]);
  }).observe(verdict, { attributes: true });
  box.querySelector(".practice-check").click();
})"""


def solution(exercise: Exercise) -> str:
    """What a student types: a derivation is bare TeX."""
    is_tex = isinstance(exercise, Derivation)
    return exercise.reference() if is_tex else exercise.source()


def visit(browser: Browser, address: str, names: list[str]) -> list[float]:
    """With an empty cache, check a page's first exercise, and then every one."""
    known = catalogue.built_in()
    times = []
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.evaluate(STORE, [(n, solution(known[n])) for n in names])
        page.reload()
        page.evaluate("window.MathJax?.startup.promise")
        for name in [names[0], *names]:
            box = page.locator(f".practice[data-name={name}]")
            status, seconds = box.evaluate(CLICK)
            if status != "right":
                sys.exit(f"The reference of {name} was {status}.")
            times.append(round(seconds, 2))
    return times


if __name__ == "__main__":
    built = Path(sys.argv[1]) if sys.argv[1:] else site.build(site.project_folder())
    pages = json.loads((built / practice.DATA / "contents.json").read_bytes())["pages"]
    first: list[float] = []
    later: dict[str, float] = {}
    with serving(built) as address, chromium.started() as browser:
        version = browser.version
        for page, names in pages.items():
            times = visit(browser, f"{address}{page}.html", names)
            first.append(times[0])
            later |= dict(zip(names, times[1:], strict=True))
    figures = {
        "chromium": version,
        "first": {"pages": len(first), "median": median(first), "most": max(first)},
        "later": {
            "exercises": len(later),
            "median": median(later.values()),
            "most": max(later.values()),
            "over_one_second": {name: t for name, t in later.items() if t > 1},
        },
    }
    record("in-the-page", figures)

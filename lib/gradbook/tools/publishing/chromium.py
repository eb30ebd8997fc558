"""Find and start the browser that prints the PDF."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Error, sync_playwright

VARIABLE = "GRADBOOK_BROWSER"
OLDEST = 131  # the first that can write in a page's margins
USUAL = (
    "google-chrome",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
REMEDY = (
    f"The PDF is printed by Chrome, Chromium or Edge, version {OLDEST} or later. "
    f"Install one, or set {VARIABLE} to the path of its program."
)


class BrowserError(OSError):
    """There is no browser that can print the book."""


def find() -> str:
    """The program that the user named, or else the first of the usual ones."""
    chosen = os.environ.get(VARIABLE)
    for name in [chosen] if chosen else USUAL:
        if program := shutil.which(name):
            return program
    cause = f"{VARIABLE} names no program: {chosen}" if chosen else "No browser found."
    raise BrowserError(f"{cause}\n{REMEDY}")


@contextmanager
def started() -> Iterator[Browser]:
    """A running browser with no window."""
    program = find()
    # Hinting spaces letters for a screen's pixels, and unevenly on paper.
    options = ["--font-render-hinting=none"]
    try:
        with (
            sync_playwright() as driver,
            driver.chromium.launch(executable_path=program, args=options) as browser,
        ):
            if int(browser.version.split(".")[0]) < OLDEST:
                raise BrowserError(f"{program} is version {browser.version}.\n{REMEDY}")
            yield browser
    except Error as error:
        cause = error.message.splitlines()[0]
        raise BrowserError(f"{program} failed: {cause}\n{REMEDY}") from None

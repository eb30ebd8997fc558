"""Seconds for each step of marking three written questions: written.py STUDENTS

Six markers mark a share each on a copy, and leave a draft and a mark on every answer.
"""

import resource
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from gradbook.tools.grading.written.desk import Desk
from gradbook.tools.grading.written.marks import DONE, DRAFT, Entry
from gradbook.tools.grading.written.server import Server
from gradbook.tools.publishing import chromium

MARKERS = 6
NEXT = """() => new Promise((resolve) => {
  const press = (key) => document.body.dispatchEvent(
    new KeyboardEvent("keydown", { key, bubbles: true }));
  const main = document.querySelector("main"), start = performance.now();
  new MutationObserver(() => {
    if (main.ariaBusy === "false") resolve((performance.now() - start) / 1000);
  }).observe(main, { attributes: true });
  press("f");
  press("Enter");
})"""


def gradbook(folder: Path, *words: str) -> None:
    """Run a command, and print its time."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "gradbook", *words]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{words[0]}: {time.perf_counter() - start:.1f} s, {used:.1f} s of CPU")


def mark_share(copy: Path, part: int) -> None:
    """All but the first four answers, which are left for the browser."""
    desk, entries = Desk(copy, f"marker {part}", (part, MARKERS)), []
    for name in desk.pile.questions:
        for k, (code, _, _) in enumerate(desk.question(name)["students"][4:]):
            checksum = desk.pile.students[code]["answers"][name][1]
            about = desk.marker, "", name, code, checksum
            mark = Entry(code + name, 1, DRAFT, [], *about, [], 1, 2, f"Note {k % 30}")
            done = mark._replace(id=f"{mark.id}!", state=DONE, replaces=[mark.id])
            entries += [mark._asdict(), done._asdict()]
    desk.save(entries)


def time_the_page(pile: Path) -> None:
    """From Enter to the next answer, typeset."""
    with Server(Desk(pile, "marker 0")) as server, chromium.started() as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(server.url)
        page.wait_for_selector("main[aria-busy=false]")
        times = [page.evaluate(NEXT) for _ in range(20)]
        print(f"next answer: median {median(times):.2f} s, most {max(times):.2f} s")
        server.shutdown()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        gradbook(root, "assign", "logistic-regression:paper", "--out", "hw")
        gradbook(root, "sample-class", "hw", "--out", "s", "--students", sys.argv[1])
        gradbook(root, "grade", "hw", "s/submissions", "--out", "results")
        copies = [str(part) for part in range(1, MARKERS + 1)]
        for copy in copies:
            shutil.copytree(root / "results/written", root / copy)
            mark_share(root / copy, int(copy))
        gradbook(root, "merge", "results", *copies)
        time_the_page(root / "results/written")
        gradbook(root, "fill", "results", "s/gradebook.csv")

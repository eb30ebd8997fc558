"""Random students, who work on an assignment's notebook in a real kernel."""

import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.manager import start_new_kernel

from homework import FIRST, SECOND, first

ANSWER = "after_evidence"
CHECK = f"check({ANSWER})"


@dataclass(frozen=True)
class Snippet:
    """Code that gives a name its value. `wrong` is a careless version of it."""

    name: str
    right: str
    wrong: str
    needs: tuple[str, ...] = ()


def answer(*body, needs=(), before="", after=""):
    right = before + first(*body) + after
    return Snippet(ANSWER, right, right.replace("factor *", "2 * factor *"), needs)


ANSWERS = [
    Snippet(ANSWER, FIRST, first("return factor * p")),
    answer("return share(factor * p, 1 - p)", needs=("share",)),
    answer("return factor * p / (one - p + factor * p)", needs=("one",)),
    answer("return share(factor * p, one - p)", needs=("share", "one")),
    answer(
        "return RULES['share'](factor * p, 1 - p)", needs=("entry", "RULES", "share")
    ),
    answer("return share(factor * p, 1 - p)", needs=("share",), before="%%time\n"),
    answer("return Odds(factor * p / (1 - p)).chance()", needs=("Odds",)),
    answer(
        "global calls",
        "calls += 1",
        "return [factor * q / max(sum([1 - q, factor * q]), 0) for q in p]",
        after="\n\ncalls = 0",
    ),
]
HELPERS = {
    "share": Snippet(
        "share",
        "def share(a, b):\n    return a / (a + b)  # a's part of the whole",
        "def share(a, b):\n    return a / b",
    ),
    "one": Snippet("one", "if True:\n    %time one = 1", "one = 2"),
    "RULES": Snippet(
        "RULES",
        "RULES = {}\ndef register(name, f):\n    RULES[name] = f",
        "RULES = {}\ndef register(name, f):\n    pass",
    ),
    "entry": Snippet("entry", "register('share', share)", "register('share', min)"),
    "Odds": Snippet(
        "Odds",
        "class Odds:\n    def __init__(self, r):\n        self.r = r\n"
        "    def chance(self):\n        return self.r / (1 + self.r)",
        "class Odds:\n    pass",
    ),
}
ASIDES = [
    "from numpy import *",
    "one = 'something else'",
    "sum = 0",
    "1 / 0",
    "print(after_evidence(np.array([0.5]), 2))",
    "%who",
    "this is not Python",
    SECOND,
]


@dataclass
class Kernel:
    folder: Path

    def __enter__(self):
        self.manager, self.client = start_new_kernel(cwd=self.folder)
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, source, **options):
        """The cell's execution count and outputs."""
        outputs = []

        def keep(message):
            if message["msg_type"] in ("stream", "display_data", "error"):
                outputs.append(
                    {"output_type": message["msg_type"]} | message["content"]
                )

        reply = self.client.execute_interactive(
            source, output_hook=keep, stop_on_error=False, timeout=120, **options
        )
        return reply["content"]["execution_count"], outputs

    def restart(self):
        """Forget the variables and the count, in less time than a new process takes."""
        self.run("get_ipython().reset(new_session=True)", silent=True)


@dataclass(eq=False)
class Cell:
    source: str
    count: int | None = None
    outputs: list = field(default_factory=list)

    @property
    def shows_right(self):
        return f"{ANSWER}: right." in json.dumps(self.outputs)


class Student:
    def __init__(self, kernel, handout, seed):
        self.kernel, self.rng = kernel, random.Random(seed)
        code = [c for c in json.loads(handout)["cells"] if c["cell_type"] == "code"]
        self.setup, *self.cells = (Cell("".join(cell["source"])) for cell in code)
        self.answer = self.rng.choice(ANSWERS)
        self.restart()

    def play(self, moves):
        """Write a first draft, do this many things at random, and perhaps finish."""
        self.write(self.answer, self.cells[0])
        for name in self.answer.needs[::-1]:
            self.write(HELPERS[name])
        self.check()
        options = [self.edit, self.add_draft, self.add_aside, self.move, self.duplicate]
        options += [self.delete, self.rerun, self.check, self.run_all, self.restart]
        for move in self.rng.choices(
            options, [4, 3, 2, 2, 1, 1, 3, 4, 1, 0.3], k=moves
        ):
            move()
        if self.rng.random() < 0.7:
            self.finish()
        return self

    def finish(self):
        """Mend everything in new cells, check, and perhaps fiddle once more."""
        for snippet in [*(HELPERS[n] for n in self.answer.needs[::-1]), self.answer]:
            cell = next((c for c in self.cells if c.source == snippet.right), None)
            self.run(cell or self.insert(snippet.right))
        self.check()
        self.rng.choice([self.move, self.add_draft, self.add_aside, self.run_all])()

    def insert(self, source):
        self.cells.insert(self.rng.randint(0, len(self.cells)), cell := Cell(source))
        return cell

    def write(self, snippet, cell=None):
        source = self.rng.choice([snippet.right, snippet.right, snippet.wrong])
        cell = cell or self.insert(source)
        cell.source = source
        if self.rng.random() < 0.85:
            self.run(cell)

    def snippets(self):
        return [self.answer, *(HELPERS[name] for name in self.answer.needs)]

    def edit(self):
        pairs = [
            (snippet, cell)
            for snippet in self.snippets()
            for cell in self.cells
            if cell.source in (snippet.right, snippet.wrong)
        ]
        if pairs:
            self.write(*self.rng.choice(pairs))

    def add_draft(self):
        self.write(self.rng.choice(self.snippets()))

    def add_aside(self):
        source = self.rng.choice(ASIDES)
        self.write(Snippet("", source, source))

    def move(self):
        cell = self.cells.pop(self.rng.randrange(len(self.cells)))
        self.cells.insert(self.rng.randint(0, len(self.cells)), cell)

    def duplicate(self):
        original = self.rng.choice(self.cells)
        vars(self.insert("")).update(vars(original))  # outputs are pasted too

    def delete(self):
        if len(self.cells) > 3:
            self.cells.remove(self.rng.choice(self.cells))

    def rerun(self):
        self.run(self.rng.choice(self.cells))

    def check(self):
        cells = [cell for cell in self.cells if cell.source == CHECK]
        new = not cells or self.rng.random() < 0.25
        self.run(self.insert(CHECK) if new else self.rng.choice(cells))

    def restart(self):
        self.kernel.restart()
        self.run(self.setup)

    def run_all(self):
        self.restart()
        for cell in self.cells:
            self.run(cell)
            if any(output["output_type"] == "error" for output in cell.outputs):
                break

    def run(self, cell):
        cell.count, cell.outputs = self.kernel.run(cell.source)

    @property
    def shown_right(self):
        return any(cell.shows_right for cell in self.cells)

    @property
    def has_right_parts(self):
        """Whether the right version of each part of the answer is in the file."""
        present = {cell.source for cell in self.cells}
        return all(s.right in present for s in self.snippets())

    def saved(self, change=lambda source: source):
        cells = [
            {"cell_type": "code", "source": change(cell.source)}
            | {"execution_count": cell.count, "outputs": cell.outputs}
            for cell in [self.setup, *self.cells]
        ]
        return json.dumps({"cells": cells})

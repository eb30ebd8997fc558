"""Check answers as an assignment's notebook would, inside Pyodide.

This file's text is run there, so it imports only the standard library. It knows the
self-check only as a student does: a set-up cell that defines `check`.
"""

import io
import json
import linecache
import re
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from typing import Any

MAX_PRINTED = 2000


class Checker:
    """Runs the set-up cell once, and gives each answer a notebook as new."""

    def __init__(self, setup: str) -> None:
        self.notebook: dict[str, Any] = {"__name__": "__main__"}
        exec(setup, self.notebook)
        self.fresh = dict(self.notebook)
        # So that the imports which a chapter shows can be copied into an answer.
        exercises: Any = SimpleNamespace(check=self.fresh["check"])
        sys.modules.setdefault("gradbook", self.fresh["gb"])
        sys.modules.setdefault("gradbook.exercises", exercises)

    def __call__(self, request: str) -> str:
        """From JSON pairs of an exercise's name and its code, to a verdict in JSON.

        The last is judged, and those before it are the parts that it may call.
        """
        *earlier, (name, code) = json.loads(request)
        self.notebook.clear()
        self.notebook.update(self.fresh)
        with redirect_stdout(Start()), redirect_stderr(Start()):
            faults = {part: self._run(part, text) for part, text in earlier}
            with redirect_stdout(Start()) as printed:
                verdict = self._run(name, code)
            verdict = verdict or self._judge(name)
        notes = [verdict.get("details", "")]
        if printed.getvalue():
            notes.append(f"Outside the check, your code printed:\n{printed.getvalue()}")
        if verdict["status"] != "right":
            notes += [
                f"Your earlier part {part} did not run. {fault['message']}"
                for part, fault in faults.items()
                if fault
            ]
        details = "\n\n".join(note.rstrip() for note in notes if note)
        return json.dumps(verdict | {"details": details})

    def _run(self, name: str, code: str) -> dict[str, Any] | None:
        """Run a cell. If it fails, that is the verdict."""
        file = f"<{name}>"
        linecache.cache[file] = (len(code), None, code.splitlines(True), file)
        try:
            exec(compile(code, file, "exec"), self.notebook)
        except BaseException as error:  # `exit()` too must leave this Python running
            return _failure(error, file)
        return None

    def _judge(self, name: str) -> dict[str, Any]:
        if not callable(answer := self.notebook.get(name)):
            message = (
                f"Nothing here defines `{name}`: keep the name that you were given."
            )
            return {"status": "wrong", "message": message}
        try:
            verdict = self.fresh["check"](answer)
        except BaseException as error:
            return _failure(error, f"<{name}>")
        # An exception's line is quoted, and may be in an earlier part.
        quoted = re.search(r"at line (\d+):\n +(.*)", verdict.details)
        line, text = (int(quoted[1]), quoted[2]) if quoted else (0, None)
        is_here = linecache.getline(f"<{name}>", line).strip() == text
        return {"line": line if is_here else None} | vars(verdict)


class Start(io.StringIO):
    """Keeps the start of what is printed, however much follows."""

    def write(self, text: str) -> int:
        super().write(text[: max(MAX_PRINTED - self.tell(), 0)])
        return len(text)


def _failure(error: BaseException, file: str) -> dict[str, Any]:
    if isinstance(error, SyntaxError) and error.filename == file:
        line, what = error.lineno, f"is not valid Python: {error.msg}"
    else:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno for f in reversed(frames) if f.filename == file), None)
        what = "raised " + "".join(traceback.format_exception_only(error)).strip()
    message = f"{f'Line {line}' if line else 'It'} {what[:MAX_PRINTED]}"
    return {"status": "wrong", "message": message, "line": line}

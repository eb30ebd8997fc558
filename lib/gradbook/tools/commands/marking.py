"""Commands for written questions."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from gradbook.tools import extras
from gradbook.tools.commands import open_in_browser, plain_errors

app = typer.Typer()

Answers = Annotated[
    Path, typer.Argument(help="What `grade` wrote, or a copy of its folder `written`.")
]
WrittenFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--written",
        exists=True,
        dir_okay=False,
        help="A TOML file of your own written questions. It can be repeated.",
    ),
]
# What a page could not send is kept by the browser under this address.
PORT = 8642


@app.command()
def problems() -> None:
    """List the book's problems on paper, which `assign` takes as written questions."""
    from gradbook.tools.grading.written.problems import by_chapter
    from gradbook.tools.grading.written.selection import ALL

    for chapter, questions in by_chapter().items():
        typer.secho(chapter + ALL, bold=True)
        for question in questions:
            typer.echo(f"  {question.name:32} {question.points:g} pt  {question.title}")


@app.command()
def mark(
    folder: Answers,
    marker: Annotated[
        str, typer.Option("--marker", help="Your name, as students will see it.")
    ],
    share: Annotated[
        str, typer.Option(help="2/6 is the second of six parts of the class.")
    ] = "1/1",
    student: Annotated[
        str, typer.Option(help="Open at this name in grades.csv, or this code.")
    ] = "",
    port: Annotated[int, typer.Option(min=0, max=65535)] = PORT,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Mark written answers on a page that only this machine can open."""
    from gradbook.tools.grading.names import tidy
    from gradbook.tools.grading.written import pile

    with plain_errors():
        extras.require("marking")
        from gradbook.tools.grading.written.desk import Desk
        from gradbook.tools.grading.written.server import Server

        place = pile.locate(folder)
        if not 0 < len(marker := tidy(marker)) <= 60:
            raise ValueError("--marker needs a name, of up to 60 characters")
        desk = Desk(place, marker, _share(share), _prepare(place))
        start = f"#/{desk.code_for(student)}" if student else ""
        try:
            server = Server(desk, port)
        except OSError as error:
            raise OSError(
                f"cannot use port {port} ({error.strerror}). Is `mark` running "
                "already? If not, or to run two, choose another with --port"
            ) from None
    with server, suppress(KeyboardInterrupt), _ending_like_ctrl_c():
        typer.echo(f"Mark at {server.url}{start} (Ctrl-C when you have finished).")
        if browser:
            open_in_browser(server.url + start)
        server.serve_forever()
    with plain_errors(), server.lock:
        _bring_up_to_date(place)
    if not desk.names and (file := desk.file).exists():
        typer.echo(f"Your marks are in {file}. Send it back, for `gradbook merge`.")


@app.command()
def merge(
    folder: Answers,
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Markers' files, or their whole copies."),
    ] = None,
) -> None:
    """Add other markers' marks, list the conflicts, and bring grades.csv up to date."""
    from gradbook.tools.grading.written import marks, pile

    with plain_errors():
        answered = pile.Pile(place := pile.locate(folder))
        paths = [path for file in files or [] for path in pile.marks_in(file)]
        entries = [e for path in paths for e in marks.read_file(path, answered.id)]
        new = [e for e in answered.marks.add(entries) if e.state == marks.DONE]
        typer.echo(f"New marks: {len(new)}")
        for name, question in answered.questions.items():
            for code in answered.to_mark:
                state, _, rivals = answered.standing(name, code)
                if state == marks.CONFLICT:
                    told = (f"{e.marker!r} gave {e.score(question):g}" for e in rivals)
                    typer.echo(f"Conflict: {name}, answer {code}: {', '.join(told)}")
        _bring_up_to_date(place)


@contextmanager
def _ending_like_ctrl_c() -> Iterator[None]:
    """Closing the terminal, or `kill`, must bring grades.csv up to date as well."""
    endings = [s for s in signal.Signals if s.name in ("SIGHUP", "SIGTERM")]
    endings = [s for s in endings if signal.getsignal(s) == signal.SIG_DFL]  # or nohup
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    finally:  # a terminal that closes can send a second, while the marks are written
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)


def _share(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,3})/(\d{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"--share is like 2/6, for the second of six, not {text}")
    return int(found[1]), int(found[2])


def _results(place: Path) -> Path | None:
    """The results that this pile is part of. A marker's copy has none."""
    from gradbook.tools.grading.results import is_results
    from gradbook.tools.grading.written.pile import FOLDER

    parent = place.resolve().parent
    return parent if place.resolve().name == FOLDER and is_results(parent) else None


def _prepare(place: Path) -> dict[str, str]:
    """Let the pile know of new edits to grades.csv, and return each code's name."""
    from gradbook.tools.grading.results import open_results
    from gradbook.tools.grading.written.entering import tell_markers
    from gradbook.tools.grading.written.pile import Pile, code_of

    if not (folder := _results(place)):
        return {}
    results, paper = open_results(folder), Pile(place).id
    tell_markers(folder, results.records, results.scheme)
    return {code_of(name, paper): name for name in results.records}


def _bring_up_to_date(place: Path) -> None:
    from gradbook.tools.grading.results import GRADES, open_results
    from gradbook.tools.grading.written.entering import progress
    from gradbook.tools.grading.written.pile import Pile

    notes = []
    if folder := _results(place):
        extras.require("grading")
        from gradbook.tools.grading.classroom import finish

        results = open_results(folder)
        notes = finish(results, results.notes, {}).notes
        notes.append(f"{folder / GRADES} and the feedback are up to date.")
    typer.echo("\n".join([*progress(Pile(place)), *notes]))

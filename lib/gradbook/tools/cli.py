"""The `gradbook` command."""

import io
import sys

import typer

from gradbook.tools.commands import book, marking, quizzes, teaching

app = typer.Typer(
    help="A course on how neural networks learn.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(book.app)
app.add_typer(teaching.app)
app.add_typer(marking.app)
app.add_typer(quizzes.app)


@app.callback()
def print_any_name() -> None:
    # On Windows a pipe uses the local code page, which cannot spell most names.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

"""The subcommands. Each imports what it needs, so that the others start quickly."""

import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Title = Annotated[str | None, typer.Option(help="By default, the folder's name.")]
Seed = Annotated[int | None, typer.Option(min=1, max=2**62, help="Keep it secret.")]
PrivateFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--exercises",
        exists=True,
        dir_okay=False,
        help="A Python file of your own exercises. It can be repeated.",
    ),
]


def open_in_browser(url: str) -> None:
    """From a thread, since some browsers block the caller until they close."""
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show the errors that a user can mend as a message, with no traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None

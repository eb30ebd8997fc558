"""Commands for readers."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from gradbook.exercises import catalogue
from gradbook.support import layout
from gradbook.tools import extras
from gradbook.tools.commands import PrivateFiles, open_in_browser, plain_errors
from gradbook.tools.publishing import origin
from gradbook.tools.publishing.origin import Origin

app = typer.Typer()

# A browser keeps a reader's answers by the page's address, port and all.
USUAL_PORT = 28517
PORT_TAKEN = (
    f"Port {USUAL_PORT} is in use, perhaps by another `gradbook read`, so this takes "
    "another. Answers that you typed at the usual address are not shown at this one, "
    "and this one will not come again: download any that you type here."
)

Solutions = Annotated[bool, typer.Option(help="Show the exercises' solutions.")]
Repository = Annotated[
    str | None,
    typer.Option(
        help="The git URL that notebooks install the package from, by default this "
        "checkout's remote. 'none' writes a wheel beside them instead."
    ),
]
EditionFile = Annotated[
    Path | None,
    typer.Option(
        "--edition",
        exists=True,
        dir_okay=False,
        help="A TOML file that chooses and orders the pages, and adds your own.",
    ),
]


class Job(NamedTuple):
    """A project to build, where its readers get the package, and what to tell."""

    project: Path
    source: Origin
    cautions: list[str]


@app.command()
def read(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default, the same one each time."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the book in a browser.")] = True,
    edition: EditionFile = None,
) -> None:
    """Build the book if needed, serve it on this machine, and open it."""
    from gradbook.tools.publishing import server, site

    with plain_errors():
        job = _job(None, True, None, edition)
        built = site.build(job.project, job.source)
        try:
            httpd = server.make_server(built, USUAL_PORT if port is None else port)
        except OSError:
            if port is not None:
                raise
            typer.echo(PORT_TAKEN)
            httpd = server.make_server(built)
    _tell(job.cautions)
    url = f"http://127.0.0.1:{httpd.server_port}/"
    with httpd, suppress(KeyboardInterrupt):
        typer.echo(f"Read the book at {url} (Ctrl-C stops serving it).")
        if browser:
            open_in_browser(url)
        httpd.serve_forever()


@app.command()
def build(
    out: Annotated[Path | None, typer.Option(help="The site's folder.")] = None,
    repo: Repository = None,
    solutions: Solutions = True,
    files: PrivateFiles = None,
    edition: EditionFile = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Add the book as a PDF.")] = False,
    slides: Annotated[
        bool, typer.Option("--slides", help="Add a deck of slides for each chapter.")
    ] = False,
) -> None:
    """Run the chapters and write the book as a web site, by default in _build/html."""
    from gradbook.tools.publishing import formats, site

    with plain_errors():
        project, source, cautions = _job(repo, solutions, files, edition)
        # Another edition must not land where the standard one is kept up to date.
        standard = solutions and not (files or edition)
        out = out or Path("_build/html" if standard else "_build/class")
        if out.resolve() != (project / site.BUILT).resolve():
            site.check_destination(out)
        if pdf:
            formats.require_printer()
        left = site.publish(site.build(project, source, files or []), out, pdf, slides)
    for file in left:
        typer.echo(f"{file} is no longer part of the site. It was edited, so it stays.")
    _tell([*origin.cautions(source), *cautions])
    typer.echo(f"The book is at {out.resolve() / 'index.html'}")
    if pdf:
        typer.echo(f"The PDF is {out.resolve() / formats.PDF}")
    if slides:
        typer.echo(f"The slides are in {out.resolve() / formats.SLIDES}")


@app.command()
def notebooks(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    run: Annotated[
        bool,
        typer.Option(
            help="Run the chapters that need it. With --no-run, their copies come in "
            "seconds, but lack the figures and the numbers in the text."
        ),
    ] = True,
    repo: Repository = None,
    solutions: Solutions = True,
    files: PrivateFiles = None,
    edition: EditionFile = None,
) -> None:
    """Write the chapters as .ipynb files for Jupyter and Colab."""
    from gradbook.tools.publishing import site

    with plain_errors():
        project, source, cautions = _job(repo, solutions, files, edition)
        from gradbook.tools.publishing import (
            copies,  # only now is its extra known to be in
        )

        if run:
            site.build(project, source)
        made = copies.make(project, site.runs(), source)
        copies.write(made, folder, source)
    _tell([*origin.cautions(source), *cautions])
    typer.echo(f"{len(made)} notebooks are in {folder.resolve()}")


@app.command("edition")
def check_edition(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The edition's file.")
    ],
) -> None:
    """Check an edition's file, and list what it has and leaves out. Nothing is run."""
    with plain_errors():
        extras.require("book")
        from gradbook.tools.publishing.editions import assembly, choices, plans

        edition = assembly.trimmed(choices.read(file, layout.book_root()))
        assembly.files(edition)  # for its errors
    numbers = {name: k for k, name in enumerate(edition.chapters, 1)}
    for caption, names in edition.parts.items():
        _tell([caption, *(f"{numbers.get(name, ''):>4}  {name}" for name in names)])
    gone = [name for name in edition.book.pages if name not in edition.pages]
    _tell([f"\nLeft out: {', '.join(gone) or 'nothing'}.", *plans.cautions(edition)])


def _job(
    repo: str | None, solutions: bool, files: list[Path] | None, file: Path | None
) -> Job:
    """What the options describe."""
    extras.require("book")
    from gradbook.tools.publishing import pages, site
    from gradbook.tools.publishing.editions import choices, plans

    is_pushed = (file and file.resolve()) == origin.pushed_edition()
    source = origin.find(repo).for_edition(solutions, bool(files) or not is_pushed)
    private = catalogue.private(files or [])
    edition = choices.read(file, layout.book_root()) if file else None
    own = edition.own if edition else {}
    chapters = {e.chapter for e in catalogue.built_in().values()}
    chapters |= {name for name, page in own.items() if pages.PLACEHOLDER in page.text}
    if lost := [e.name for e in private if not e.project and e.chapter not in chapters]:
        raise ValueError(f"the chapter of {lost[0]} must be one of {sorted(chapters)}")
    cautions: list[str] = []
    if edition:
        cautions += plans.cautions(edition)
        cautions += [
            f"{e.name} is not shown, since its chapter, {e.chapter}, is left out."
            for e in private
            if not e.project and e.chapter not in edition.pages
        ]
    return Job(site.project_folder(solutions, private, edition), source, cautions)


def _tell(lines: list[str]) -> None:
    for line in lines:
        typer.echo(line)

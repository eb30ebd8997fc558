"""The command that prints quizzes."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gradbook.exercises import catalogue
from gradbook.exercises.definition import Exercise
from gradbook.tools import extras
from gradbook.tools.commands import PrivateFiles, Seed, Title, plain_errors
from gradbook.tools.outputs import Outputs, require_new

app = typer.Typer()

MAX_PAPERS = 5000


@app.command()
def quiz(
    names: Annotated[list[str], typer.Argument(help="Chapters or exercises.")],
    out: Annotated[Path | None, typer.Option(help="A new folder.")] = None,
    students: Annotated[
        int | None, typer.Option(min=1, max=MAX_PAPERS, help="For numbered papers.")
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A CSV gradebook from Canvas or Moodle."
        ),
    ] = None,
    questions: Annotated[
        int | None, typer.Option(min=1, help="On each paper. By default, up to 5.")
    ] = None,
    title: Title = None,
    seed: Seed = None,
    pdf: Annotated[
        bool, typer.Option("--pdf", help="Also a PDF, to print on both sides.")
    ] = False,
    only_list: Annotated[
        bool, typer.Option("--list", help="Only say which exercises give questions.")
    ] = False,
    files: PrivateFiles = None,
) -> None:
    """Write a different paper for each student, to work by hand, and the key."""
    with plain_errors():
        extras.require("grading")
        from gradbook.tools.grading.handout import choose
        from gradbook.tools.quizzes import pages, papers

        exercises = choose(names, catalogue.private(files or []))
        if only_list:
            return _list(exercises)
        if not out:
            raise ValueError("Name a new folder for the papers, with --out.")
        require_new(out)
        people = _people(students, roster)
        if pdf:
            extras.require("pdf")
        _list(exercises)
        seed = seed or secrets.randbelow(10**12) + 1
        pools = papers.plan(exercises, questions, seed)
        drawn = [papers.paper_for(*person, pools, seed) for person in people.items()]
        written = pages.render(title or out.resolve().name, drawn, seed)
        if pdf:
            written["papers.pdf"] = pages.as_pdf(written[pages.PAPERS])
        if not (out / ".gitignore").exists():
            written[".gitignore"] = b"# The key stays out of a public fork.\n*\n"
        Outputs(out).write(written)
    asked = ", ".join(f"{pool.exercise.name} ({pool.kind})" for pool in pools)
    typer.echo(f"Each paper asks about {asked}.")
    if twins := papers.count_twins(drawn):
        typer.echo(f"{twins} papers have another's inputs. More questions mend that.")
    typer.echo(f"Print {out / ('papers.pdf' if pdf else pages.PAPERS)}.")
    typer.echo(f"Keep {out / pages.KEY} from the class, and the seed, {seed}.")


def _people(students: int | None, roster: Path | None) -> dict[str, str]:
    from gradbook.tools.grading.lms import read_roster

    if bool(students) == bool(roster):
        raise ValueError("Give either --students, a count, or --roster, a gradebook.")
    if not roster:
        return {str(k + 1): "" for k in range(students or 0)}
    people = read_roster(roster)
    if not 1 <= len(people) <= MAX_PAPERS:
        raise ValueError(
            f"{roster} has {len(people)} students, and a quiz takes 1 to {MAX_PAPERS}"
        )
    if any("\ud800" <= c <= "\udfff" for pair in people.items() for c in "".join(pair)):
        raise ValueError(
            f"{roster} has names in another encoding: save it as CSV UTF-8"
        )
    return people


def _list(exercises: Sequence[Exercise]) -> None:
    from gradbook.tools.quizzes.papers import kinds_of
    from gradbook.tools.quizzes.questions import pools_of

    for exercise in exercises:
        if kinds := kinds_of(exercise):
            found = " or ".join(f"a {kind}" for kind in kinds)
        else:
            value, bug = pools_of(exercise).values()
            found = f"no question: {value}" + f" (for a bug: {bug})" * (bug != value)
        typer.echo(f"{exercise.name:32} {found}")

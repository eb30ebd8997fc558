"""Commands for instructors."""

import json
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gradbook.exercises import catalogue
from gradbook.exercises.judging import REVIEW
from gradbook.tools import extras
from gradbook.tools.commands import PrivateFiles, Seed, Title, plain_errors
from gradbook.tools.commands.marking import WrittenFiles
from gradbook.tools.commands.sandboxes import NoSandbox, SandboxName, Walls, isolation
from gradbook.tools.outputs import write_output

if TYPE_CHECKING:
    from gradbook.tools.grading.classroom import Summary

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="The folder that `assign` wrote.")]
Graded = Annotated[Path, typer.Argument(help="The folder that `grade` wrote.")]
NewFolder = Annotated[Path, typer.Option(help="A new folder.")]


class Layout(StrEnum):
    """How a class's files are arranged."""

    CANVAS = "canvas"
    MOODLE = "moodle"
    PLAIN = "plain"
    WRAPPED = "wrapped"


@app.command()
def exercises(
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
    files: PrivateFiles = None,
) -> None:
    """List the graded exercises, by chapter and by project."""
    with plain_errors():
        private = catalogue.private(files or [])
        known = catalogue.by_name([*catalogue.built_in().values(), *private]).values()
    if as_json:
        rows = [
            {"name": e.name, "chapter": e.chapter, "title": e.title, "kind": e.kind}
            | {"points": e.points, "permits": e.lent}
            | {"project": e.project and e.project.name, "outputs": e.shares}
            | {"builds_on": [part.name for part in e.builds_on]}
            | {"mistakes": [mistake.name for mistake in e.mistakes]}
            for e in known
        ]
        typer.echo(json.dumps(rows, indent=1))
        return
    for chapter in dict.fromkeys(e.chapter for e in known):
        own = [e for e in known if e.chapter == chapter]
        about = f" (project: {own[0].project.title})" if own[0].project else ""
        typer.secho(chapter + about, bold=True)
        for e in own:
            typer.echo(f"  {e.name:32} {e.points:g} pt  {e.kind:9}  {e.title}")


@app.command()
def assign(
    names: Annotated[
        list[str],
        typer.Argument(help="Chapters, projects, exercises or written questions."),
    ],
    out: NewFolder,
    title: Title = None,
    seed: Seed = None,
    files: PrivateFiles = None,
    written: WrittenFiles = None,
    exam: Annotated[
        bool, typer.Option("--exam", help="Leave out the hints and the self-check.")
    ] = False,
) -> None:
    """Write a notebook for students, one with solutions, and the private key."""
    from gradbook.tools.grading import handout, origins

    with plain_errors():
        private = catalogue.private(files or [])
        chosen, questions = handout.choose_all(names, private, written or [])
        notebook = handout.assign(chosen, out, title, seed, questions, exam)
        origins.remember(out, files or [])
    if added := [e.name for e in chosen if not {e.name, e.chapter} & set(names)]:
        typer.echo(f"Added the parts that these build on: {', '.join(added)}.")
    typer.echo(f"Work in {notebook}, or hand it out.")
    typer.echo(f"The rest of {out} holds the answers: keep it from a class.")


@app.command()
def grade(
    folder: Folder,
    submissions: Annotated[Path, typer.Argument(help="A folder or a zip.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    sandbox: SandboxName = Walls.AUTO,
    no_sandbox: NoSandbox = False,
    layout: Annotated[
        Layout | None,
        typer.Option(
            help="Who the students are, if the names leave it open. plain: the entries "
            "at the top. wrapped: the entries inside those."
        ),
    ] = None,
    student: Annotated[
        str, typer.Option(help="All of SUBMISSIONS is this one student's.")
    ] = "",
) -> None:
    """Mark a class, or add late work to its results. Edits to grades.csv are kept."""
    with plain_errors():
        extras.require("grading")
        from gradbook.tools.grading import classroom

        summary = classroom.grade(
            folder,
            submissions,
            out,
            isolation(sandbox, no_sandbox),
            layout.value if layout else "",
            student,
        )
    _tell(summary)


def _tell(summary: "Summary") -> None:
    from gradbook.tools.grading.records import GRADED

    kinds = Counter(row.kind for row in summary.rows.values())
    counts = [f"{kinds.pop(GRADED, 0)} graded", f"{kinds.pop(REVIEW, 0)} to review"]
    counts += [f"{count} {kind}" for kind, count in kinds.items()]
    typer.echo(
        "\n".join([*summary.notes, f"{', '.join(counts)}. See {summary.report}"])
    )
    for name, trouble in summary.troubles.items():
        typer.echo(f"The grader failed on {name}: {trouble}", err=True)
    if summary.troubles:
        typer.echo("That is no fault of theirs. Run this again to retry.", err=True)
        raise typer.Exit(1)


def _names(about: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="EXERCISE", help=f"{about} It can be repeated.")


@app.command()
def regrade(
    folder: Folder,
    results: Graded,
    mend: Annotated[list[str] | None, _names("Mark by today's source alone.")] = None,
    accept_both: Annotated[
        list[str] | None, _names("Give the best mark that any version gives.")
    ] = None,
    drop: Annotated[list[str] | None, _names("Take it out of the total.")] = None,
    restore: Annotated[list[str] | None, _names("Mark it as handed out.")] = None,
    reason: Annotated[str, typer.Option(help="Why. Students see it.")] = "",
    files: PrivateFiles = None,
    sandbox: SandboxName = Walls.AUTO,
    no_sandbox: NoSandbox = False,
) -> None:
    """Mend or drop exercises, mark everyone again, and list each mark that changed."""
    with plain_errors():
        extras.require("grading")
        from gradbook.tools.grading import regrading
        from gradbook.tools.grading.amending import BOTH, DROP, MEND, RESTORE

        actions: dict[str, str] = {}
        asked = {MEND: mend, BOTH: accept_both, DROP: drop, RESTORE: restore}
        for action, names in asked.items():
            for name in names or []:
                if actions.setdefault(name, action) != action:
                    raise ValueError(f"{name}: choose --{actions[name]} or --{action}")
        summary = regrading.regrade(
            folder,
            results,
            actions,
            reason,
            files or [],
            isolation(sandbox, no_sandbox),
        )
    _tell(summary)


@app.command()
def override(
    results: Graded,
    student: Annotated[str, typer.Argument(help="As in grades.csv, or an LMS ID.")],
    column: Annotated[str, typer.Argument(help="An exercise, or `score`.")],
    points: Annotated[str, typer.Argument(help="`none` withdraws the override.")],
    reason: Annotated[str, typer.Option(help="Why. The student sees it.")] = "",
    marker: Annotated[str, typer.Option(help="Your name, which is shown too.")] = "",
) -> None:
    """Set one student's mark, with a reason. It lasts through every later run."""
    with plain_errors():
        extras.require("grading")
        from gradbook.tools.grading import overrides

        notes = overrides.override(results, student, column, points, reason, marker)
    typer.echo("\n".join(notes))


@app.command()
def feedback(
    results: Graded,
    worksheet: Annotated[
        Path | None, typer.Argument(help="For Moodle: the grading worksheet.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="By default, feedback.zip in the results.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="STUDENT", help="Just this one. It can be repeated."),
    ] = None,
) -> None:
    """Write the zip that returns everyone's feedback through Canvas or Moodle."""
    with plain_errors():
        extras.require("grading")
        from gradbook.tools.grading import returning
        from gradbook.tools.grading.results import FEEDBACK

        out = out or results / FEEDBACK
        notes = returning.write_zip(results, out, worksheet, only or [])
    typer.echo("\n".join(notes))


@app.command()
def fill(
    results: Annotated[
        Path, typer.Argument(help="What `grade` wrote, or its grades.csv.")
    ],
    gradebook: Annotated[
        Path, typer.Argument(help="A CSV file from Canvas or Moodle.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="By default, upload.csv in the results.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The heading to fill under.")
    ] = None,
    groups: Annotated[
        Path | None,
        typer.Option(help="A CSV file of who is in which group, such as Canvas's."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite marks that are there, EX too.")
    ] = False,
) -> None:
    """Copy the marks into a Canvas gradebook or a Moodle grading worksheet."""
    from gradbook.tools.grading import gradebook as lms
    from gradbook.tools.grading.results import GRADES, UPLOAD

    grades = results / GRADES if results.is_dir() else results
    out = out or grades.with_name(UPLOAD)
    with plain_errors():
        notes = lms.fill(grades, gradebook, out, column, groups, replace)
    typer.echo("\n".join(notes))


@app.command()
def gradescope(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(help="By default, in FOLDER/private.")
    ] = None,
    container_megabytes: Annotated[
        int, typer.Option(min=768, help="The memory that you chose on Gradescope.")
    ] = 768,
) -> None:
    """Write an autograder zip for Gradescope."""
    from gradbook.tools.grading.gradescope import advice, zipped

    out = out or folder / "private/autograder.zip"
    with plain_errors():
        write_output(out, zipped(folder, container_megabytes))
    typer.echo(
        f"Upload {out} as the autograder. It holds the key: keep it from students."
        + advice(folder)
    )


@app.command()
def sample_class(
    folder: Folder,
    out: NewFolder,
    students: Annotated[int, typer.Option(min=1, max=9999)] = 30,
) -> None:
    """Make up submissions and a gradebook, to try the other commands on."""
    from gradbook.tools.grading.sample import write_class

    with plain_errors():
        write_class(folder, out, students)
    typer.echo(f"Wrote {out / 'submissions'} and {out / 'gradebook.csv'}")

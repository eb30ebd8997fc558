"""`python -m gradbook` is the `gradbook` command."""

from gradbook.tools.cli import app

app(prog_name="gradbook")

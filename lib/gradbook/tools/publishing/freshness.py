"""Decide when a chapter must run again.

Executed chapters are cached by their code. A chapter also depends on the library
and on its own formulas, so a last, hidden cell carries a hash of each.
"""

from gradbook.checks import tex


def stamped(source: str, library: str) -> str:
    """A page's Markdown, with the hidden cell added if the page has code."""
    if "```{code-cell}" not in source:
        return source
    formulas = tex.digest(repr(tex.labelled_formulas(source)))
    return (
        f"{source}\n```{{code-cell}} ipython3\n:tags: [remove-cell]\n\n"
        f"# library {library}, formulas {formulas}\n```\n"
    )

"""Run a test of the grader in each of its sandboxes."""

from functools import cache

import pytest

from gradbook.tools.grading import sandbox
from gradbook.tools.wasm import runtime


def in_sandboxes(*more):
    """Sets the `launch` fixture. "unforked" is --no-sandbox as it runs on Windows."""
    names = ["bubblewrap", "wasm", *more]
    return pytest.mark.parametrize("launch", names, indirect=True, scope="function")


@cache
def prepared(name):
    if name == "unforked":
        return sandbox.prepare("none")._replace(forks=False)
    if name == "wasm" and (runtime.missing() or not runtime.kept_deno().exists()):
        pytest.skip("needs Pyodide and Deno: python -m gradbook.tools.wasm.runtime")
    # With no allowance for slowness, an endless loop ends as soon as elsewhere.
    return sandbox.prepare(name)._replace(allowance=1)

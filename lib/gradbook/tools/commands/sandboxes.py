"""The options of every command that runs students' code."""

from enum import StrEnum
from typing import Annotated, Any

import typer


class Walls(StrEnum):
    """The sandboxes that can be asked for."""

    AUTO = "auto"
    BUBBLEWRAP = "bubblewrap"
    WASM = "wasm"


SandboxName = Annotated[
    Walls,
    typer.Option(help="auto: bubblewrap where it starts, and otherwise WebAssembly."),
]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Student code can then read your files.")
]


def isolation(sandbox: Walls, no_sandbox: bool) -> Any:
    """What the two options come to."""
    if no_sandbox and sandbox != Walls.AUTO:
        raise ValueError(f"give --sandbox {sandbox} or --no-sandbox, not both")
    return "none" if no_sandbox else sandbox.value

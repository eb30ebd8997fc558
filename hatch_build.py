"""Tell Hatchling which files go into the wheel and the source distribution."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class OwnFiles(BuildHookInterface):  # type: ignore[type-arg]
    """The package carries the book, so that `gradbook read` works with no checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        package = root / "lib/gradbook"
        # Not by import, which would need NumPy.
        sources = runpy.run_path(str(package / "tools/publishing/sources.py"))
        for name, file in sources["wheel_contents"](package, root).items():
            place = name if self.target_name == "wheel" else file.relative_to(root)
            build_data["force_include"][str(file)] = str(place)

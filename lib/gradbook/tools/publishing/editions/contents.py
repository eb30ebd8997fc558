"""What the whole book holds."""

from pathlib import Path, PurePosixPath

import yaml

REFERENCE = "Reference"  # the part whose pages an edition has without asking


class Contents:
    """The pages of the book in `root`, by their file names less the suffix."""

    def __init__(self, root: Path) -> None:
        toc = yaml.safe_load((root / "_toc.yml").read_text("utf-8"))
        self.root, self.front = root, PurePosixPath(toc["root"]).stem
        self.parts: dict[str, list[str]] = {}
        self.chapters: list[str] = []
        for part in toc.get("parts", [toc]):
            names = [PurePosixPath(entry["file"]).stem for entry in part["chapters"]]
            self.parts.setdefault(part.get("caption", ""), []).extend(names)
            self.chapters += names if part.get("numbered") else []
        self.pages = [name for names in self.parts.values() for name in names]
        self.reference = self.parts.get(REFERENCE, [])
        self.sources = {
            name: (root / "book" / f"{name}.md").read_text("utf-8")
            for name in [self.front, *self.pages]
        }

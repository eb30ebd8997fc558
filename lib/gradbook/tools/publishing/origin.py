"""Find the address that notebook copies install the package from."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from gradbook.support import layout
from gradbook.tools import extras

VARIABLE = "GRADBOOK_ORIGIN"  # tells the Sphinx process what the command chose
WORKFLOW_EDITION = "edition.toml"

# These serve each repository over https too, which needs no key.
FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
SCP_STYLE = re.compile(r"((?:[^@/]+@)?[^:/@]{2,}):(?!//|:)/?(.+)")
WITH_REF = re.compile(r"(.*/[^/@]+)@([\w.-]+)")
GITHUB = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+)")


class Origin(NamedTuple):
    """How a reader gets the package and the copies.

    Attributes:
        url: What pip installs, if there is an address.
        github: The "owner/name" that the Colab and Binder buttons open, if any.
        wheel: Whether a wheel goes beside the copies.
    """

    url: str | None = None
    github: str | None = None
    wheel: bool = False

    def for_edition(self, solutions: bool, private: bool) -> "Origin":
        """The buttons open what was pushed, and a wheel holds every solution."""
        github = self.github if solutions and not private else None
        return Origin(self.url, github, self.wheel and solutions)


def find(repo: str | None = None) -> Origin:
    """From `repo`, else the checkout's remote, else what pip recorded, else a wheel."""
    if repo == "none":
        return Origin(wheel=True)
    record = extras.pip_record()
    commit = _git("rev-parse", "--verify", "HEAD")
    commit = commit or record.get("vcs_info", {}).get("commit_id", "")
    if repo:
        pinned = WITH_REF.fullmatch(repo)
        address, ref = pinned.groups() if pinned else (repo, commit)
        return _from_git(address, ref, Path.cwd())
    if remote := _git("ls-remote", "--get-url"):  # this only reads the settings
        with suppress(ValueError):  # a remote that pip cannot use is no address
            return _from_git(remote, commit, layout.book_root())
    if "vcs_info" in record:
        return _from_git(record["url"], commit, Path.cwd())
    if record.get("url", "").startswith(("http:", "https:")):
        return Origin(public_url(record["url"], Path.cwd()))
    return Origin(wheel=True)


def pushed_edition() -> Path | None:
    """The edition whose copies the Pages workflow pushes, if the remote has one."""
    file = layout.book_root() / WORKFLOW_EDITION
    is_pushed = _git("rev-list", "-1", "--remotes", "--", WORKFLOW_EDITION)
    return file.resolve() if is_pushed and file.exists() else None


def public_url(address: str, base: Path) -> str:
    """A git address as a URL with no secret in it. A path is taken from `base`."""
    address = address.strip().removeprefix("git+")
    if match := SCP_STYLE.fullmatch(address):
        address = f"ssh://{match[1]}/{match[2]}"
    elif "://" not in address and (base / address).is_dir():
        address = (base / address).resolve().as_uri()
    parts = urlsplit(address)
    host, path = parts.netloc.rpartition("@")[2], parts.path.rstrip("/")
    name = re.sub(r"^(www|ssh)\.", "", parts.hostname or "")
    if parts.scheme == "file":
        return f"file://localhost{path}"  # older pips demand a host
    known = parts.scheme in ("https", "http", "ssh", "git")
    # An @ here may be the end of a password that holds a slash.
    rest = path + parts.query + parts.fragment
    if not (known and name and path) or re.search(r"[@\s]", rest):
        # The address is not repeated, in case it holds a password.
        raise ValueError(
            "The repository's address is not a git URL or a folder. Give "
            "--repo https://HOST/OWNER/NAME, or --repo none to write a wheel instead."
        )
    if name in FORGES:
        return f"https://{name}{path.removesuffix('.git')}"
    account = "git@" if parts.scheme == "ssh" and parts.username == "git" else ""
    return f"{parts.scheme}://{account}{host}{path}"


def cautions(origin: Origin) -> list[str]:
    """Why a reader might not get the package that these copies were written for."""
    if origin.wheel:
        return ["With no address, the copies install the wheel that is beside them."]
    if not origin.url:
        return [
            "The copies cannot install the package: there is no address, and a wheel "
            "would hold the solutions. Give --repo, or hand out the package yourself."
        ]
    notes = [f"The copies install {origin.url}"]
    if not origin.url.removeprefix("git+").startswith("http"):
        notes.append("Colab cannot read that address; --repo none writes a wheel.")
    if _git("status", "--porcelain", "--", "lib", "book") or _git(
        "rev-list", "-1", "HEAD", "--not", "--remotes"
    ):
        notes.append(
            "This checkout has changes that are not pushed, so the copies miss them."
        )
    return notes


def _from_git(address: str, commit: str, base: Path) -> Origin:
    url = public_url(address, base)
    github = GITHUB.fullmatch(url)
    pinned = f"git+{url}@{commit}" if commit else f"git+{url}"
    return Origin(pinned, github[1] if github else None)


def _git(*arguments: str) -> str:
    """Git's answer about the book's own checkout, never one that surrounds it."""
    root = layout.book_root()
    if not ((root / ".git").exists() and shutil.which("git")):
        return ""
    command = ["git", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()

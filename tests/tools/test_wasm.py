"""Fetching Pyodide, with stand-ins for pip and Deno."""

import hashlib
import subprocess
from pathlib import Path

import pytest

from gradbook.tools.wasm import runtime

FILES = {runtime.WHEEL: b"a wheel", "pyodide.mjs": b"a script"}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """What the tools will bring. Its `calls` are the tasks that they were given."""

    class Registry(dict):
        calls = ()

    files = Registry(FILES)

    def run(command, env, **options):
        task = next(w for w in command if w in ("download", "install", "cache"))
        files.calls += (task,)
        if not files:
            return subprocess.CompletedProcess(command, 1, "", "no connection")
        if task == "download":
            folder = command[command.index("--dest") + 1]
            (folder / runtime.WHEEL).write_bytes(files[runtime.WHEEL])
        elif task == "cache":
            folder = Path(env["DENO_DIR"], "npm/any.host/pyodide")
            folder.mkdir(parents=True)
            (folder / "pyodide.mjs").write_bytes(files["pyodide.mjs"])
        return subprocess.CompletedProcess(command, 0, "", "")

    pins = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}
    monkeypatch.setattr(runtime, "SHA256", pins)
    monkeypatch.setattr(runtime.subprocess, "run", run)
    monkeypatch.setenv(runtime.VARIABLE, str(tmp_path / "new folder"))
    return files


def contents():
    return {file.name: file.read_bytes() for file in runtime.folder().iterdir()}


def test_it_is_fetched_once_and_nothing_else_is_left(registry):
    assert runtime.fetch() == runtime.fetch() == runtime.folder()
    assert contents() == FILES
    assert registry.calls == ("download", "install", "cache")


def test_only_a_damaged_file_is_fetched_again(registry):
    (runtime.fetch() / runtime.WHEEL).write_bytes(b"a whe")
    assert runtime.missing() == [runtime.WHEEL]
    runtime.fetch()
    assert contents() == FILES and registry.calls[3:] == ("download",)


def test_a_file_with_another_hash_is_never_kept(registry):
    registry["pyodide.mjs"] = b"another script"
    with pytest.raises(runtime.FetchError, match=r"pyodide\.mjs .* pinned hash"):
        runtime.fetch()
    assert list(contents()) == [runtime.WHEEL]


def test_a_tools_complaint_is_passed_on(registry):
    registry.clear()
    with pytest.raises(runtime.FetchError, match="pip failed:\nno connection"):
        runtime.fetch()
    assert contents() == {}

"""Run walk_through.py on Windows's Python 3.13, under Wine.

It needs wine, micromamba, a network, and MinGW's gcc (in Debian, the package
gcc-mingw-w64-x86-64-win32).
"""

import argparse
import subprocess
import sys
from pathlib import Path

from services import CLEAN, ROOT, run

# Packages written in Rust get random bytes from this library, which Wine 8 lacks.
RANDOM_BYTES = """
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) {
    return SystemFunction036(bytes, count);
}
"""


def windows_python(folder: Path) -> Path:
    """conda-forge's, which needs no installer."""
    if not (library := folder / "bcryptprimitives.dll").exists():
        create = ["create", "-y", "-p", str(folder), "--platform", "win-64"]
        create += ["--override-channels", "-c", "conda-forge", "python=3.13"]
        run("micromamba", *create, CONDA_OVERRIDE_WIN="10")
        (source := library.with_suffix(".c")).write_text(RANDOM_BYTES)
        run("x86_64-w64-mingw32-gcc", "-shared", "-o", library, source, "-ladvapi32")
    # Two more things that Wine 8 lacks, and that Python can do without.
    (folder / "DLLs/_wmi.pyd").unlink(missing_ok=True)
    source = folder / "Lib/shutil.py"
    text = source.read_bytes().replace(b'hasattr(_winapi, "CopyFile2")', b"False")
    source.unlink()  # it is a hard link into micromamba's cache
    source.write_bytes(text)
    return folder / "python.exe"


def main() -> None:
    """Run the check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, default=ROOT / "_build/services")
    keep = parser.parse_args().keep.resolve() / "wine"
    keep.mkdir(parents=True, exist_ok=True)
    python = windows_python(keep / "python")
    wine = {
        "WINEPREFIX": str(keep / "prefix"),
        "WINEDEBUG": "-all",
        # Python's own C library, no offers to download, and no debugger to wait for.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=",
        "WINEPATH": f"Z:{python.parent};Z:{python.parent / 'Library/bin'}",
    }
    run("wine", "winecfg", "-v", "win10", cwd=ROOT, **wine)
    walk = [
        str(ROOT / "scripts/walk_through.py"),
        "--keep",
        f"Z:{keep}",
        "--lacks-deno",
    ]
    # Python under Wine can start only if all three of its streams are pipes.
    result = subprocess.run(
        ["wine", python, *walk], env=CLEAN | wine, input=b"", capture_output=True
    )
    sys.stdout.buffer.write(result.stdout + result.stderr)
    sys.exit(result.returncode)


if __name__ == "__main__":
    main()

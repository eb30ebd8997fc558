"""The first cell of a notebook copy, which installs what is missing."""

import json

from gradbook.tools.publishing import wheel
from gradbook.tools.publishing.origin import Origin

START = """import importlib.util
import os
import subprocess
import sys


def is_missing(module):
    found = importlib.util.find_spec(module)
    return not (found and found.origin)  # a mere folder of that name has no origin


def install(*packages):
    print("Installing", *packages)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *packages]
    result = subprocess.run(pip, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"The installation failed.\\n{result.stderr}")
    importlib.invalidate_caches()


if is_missing("gradbook"):
"""
FROM_WHEEL = """    wheel = "{name}"
    if not os.path.exists(wheel):
        raise RuntimeError(
            f"Put {{wheel}}, which comes with these notebooks, in this folder "
            "(in Colab, upload it under Files), and run this cell again."
        )
    install(os.path.abspath(wheel))"""
FROM_NOWHERE = """    raise RuntimeError(
        "This notebook needs the course's package. Ask whoever gave you the notebook: "
        "the package is in no public index, so do not install it by name."
    )"""

OPTIONAL = """
if is_missing("{module}"):
    from gradbook.tools.extras import missing

    try:
        if packages := missing("{extra}"):
            install(*packages)
    except RuntimeError as error:
        print(error, "The chapter goes on without {module}.")"""

# By chapter: a module that it can use, and the extra that supplies it.
EXTRAS = {"data-parallel": ("mpi4py", "mpi")}


def code(chapter: str, origin: Origin) -> str:
    """Python that does nothing where the package is installed already."""
    if origin.url:
        literal = json.dumps(f"gradbook @ {origin.url}", ensure_ascii=False)
        text = START + f"    install({literal})"
    elif origin.wheel:
        text = START + FROM_WHEEL.format(name=wheel.name())
    else:
        text = START + FROM_NOWHERE
    if chapter in EXTRAS:
        module, extra = EXTRAS[chapter]
        text += OPTIONAL.format(module=module, extra=extra)
    return text

"""Join modules into one program, for places that have NumPy and no gradbook."""

import inspect
import re
from collections.abc import Iterable
from types import ModuleType

from gradbook import arrays
from gradbook.exercises.definition import LENDABLE
from gradbook.exercises.modules import TYPE_ALIAS

OWN_IMPORT = re.compile(r"^from gradbook\S* import (\([^)]*\)|.*)", re.MULTILINE)


def bundle(*modules: ModuleType) -> str:
    """They must come in order, and import from each other only by `from … import`.

    Their text is copied, since `ast.unparse` can write what an older Python refuses.
    """
    text = "\n".join(map(inspect.getsource, modules))
    return TYPE_ALIAS.sub("", OWN_IMPORT.sub("", text))


def library(lent: Iterable[str]) -> str:
    """A program that defines just these functions of the library."""
    functions = [inspect.getsource(LENDABLE[name]) for name in lent]
    return "\n".join([bundle(arrays), *functions]) if functions else ""

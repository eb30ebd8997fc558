"""One look for every figure. They are drawn on white; the dark theme inverts them."""

from typing import Any

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap

from gradbook.notebook import in_notebook

# Told apart under the common kinds of colour blindness, and dark enough for text.
BLUE, ORANGE, GREEN, PURPLE = "#0b6fb8", "#d1560a", "#0a8a63", "#a8499b"
INK, GREY, PALE = "#222832", "#6c7480", "#d5d9df"
COLORS = (BLUE, ORANGE, GREEN, PURPLE, GREY, "#a07c00")
SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "white", ORANGE])

# A method looks the same in every chapter. No two in a figure may share a look.
LOOKS: dict[str, dict[str, Any]] = {
    name: {"color": color, "linestyle": style}
    for color, style, names in [
        (BLUE, ":", ["gradient descent", "descent"]),
        (GREY, ":", ["SGD"]),
        (GREEN, "--", ["Nesterov", "fixed bound"]),
        (PURPLE, "-.", ["AdaGrad", "L-BFGS"]),
        (BLUE, (0, (5, 1)), ["RMSProp"]),
        (ORANGE, "-", ["momentum", "Adam", "Newton", "the solver"]),
    ]
    for name in names
}

WIDTH = 7.4  # inches: the width of the text, so that type is the same size everywhere

STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.06,
    "font.size": 10,
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "savefig.dpi": 150,
    "svg.hashsalt": "gradbook",
    "text.color": INK,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 9,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 9,
}


def figure(columns: int = 1, rows: int = 1, height: float = 3, **options: Any) -> Any:
    """Start a figure as wide as the text, in the book's style, and return its axes."""
    if in_notebook():
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        plt.close(plt.figure())  # wake the backend first: it resets the format
        set_matplotlib_formats("svg", bbox_inches=None, metadata={"Date": None})
    plt.rcParams.update(STYLE)
    return plt.subplots(rows, columns, figsize=(WIDTH, height), **options)[1]


def canvas(height: float, **settings: Any) -> Any:
    """Start a figure with no axis lines, for a diagram. Give it `xlim` and `ylim`."""
    ax = figure(height=height)
    ax.set(**settings)
    ax.axis("off")
    return ax

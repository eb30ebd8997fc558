"""The table: who reported which accuracy, and the function that repeats the run."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from gradbook import datasets
from gradbook.datasets import Images
from gradbook.experiments.published import setups

FULL_SETS = {
    "mnist": cache(datasets.mnist),
    "fashion-mnist": cache(datasets.fashion_mnist),
}


class Row(NamedTuple):
    """An experiment, with its published accuracy in percent."""

    title: str
    published: float
    data: str
    setup: Callable[[Images, int], setups.Run]
    seeds: int = 3

    def run(self, seed: int) -> setups.Run:
        """Repeat it on the full data, which is downloaded if it is missing."""
        spirals = self.data == "spirals"
        data = setups.cs231n_spirals(seed) if spirals else FULL_SETS[self.data]()
        return self.setup(data, seed)


TABLE = {
    "ufldl-logistic": Row("UFLDL, 0 against 1", 100, "mnist", setups.ufldl_logistic),
    "ufldl-softmax": Row("UFLDL, softmax", 92.6, "mnist", setups.ufldl_softmax),
    "cmu-softmax": Row("CMU, softmax", 92.03, "mnist", setups.cmu_softmax),
    "cmu-network": Row("CMU, 400 units", 98.11, "mnist", setups.cmu_network),
    "nielsen": Row("Nielsen, 30 units", 95.42, "mnist", setups.nielsen, seeds=12),
    "simard": Row("Simard, 800 units", 98.4, "mnist", setups.simard),
    "paper-mnist": Row("Fashion paper, digits", 97.2, "mnist", setups.fashion_paper),
    "paper-fashion": Row(
        "Fashion paper, clothes", 87.1, "fashion-mnist", setups.fashion_paper
    ),
    "readme": Row("Fashion README", 88.33, "fashion-mnist", setups.fashion_readme),
    "spirals-linear": Row(
        "CS231n, linear",
        49,
        "spirals",
        partial(setups.cs231n, sizes=[2, 3], steps=200),
        seeds=30,
    ),
    "spirals-network": Row(
        "CS231n, 100 units",
        98,
        "spirals",
        partial(setups.cs231n, sizes=[2, 100, 3], steps=10_000),
    ),
}

# Each changes one thing in a row of the table, to find out what that thing does.
FOLLOW_UPS = {
    "cmu-shuffled": TABLE["cmu-softmax"]._replace(
        setup=partial(setups.cmu_softmax, shuffle=True), seeds=6
    ),
    "nielsen-xavier": TABLE["nielsen"]._replace(
        setup=partial(setups.nielsen, xavier=True), seeds=3
    ),
}

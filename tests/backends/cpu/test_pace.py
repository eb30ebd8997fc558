"""The choice of how many threads, on imagined machines."""

import numpy as np
import pytest

from gradbook.backends.cpu import pace

MACHINES = {  # seconds for a piece, on so many threads
    "scales": lambda n: 0.02 / n,
    "meetings are dear": lambda n: 0.02 / n + 0.001 * n,
    "threads never pay": lambda n: 0.002 * n,
    "busy": lambda n: 0.02 if n == 1 else 0.08,
}


@pytest.fixture
def run():
    rng = np.random.default_rng(0)

    def over_the_best(chooser, machine, pieces=1000):
        total, allowed = 0, range(1, chooser.ladder[-1] + 1)
        for _ in range(pieces):
            threads = chooser.choose()
            assert threads in allowed
            total += machine(threads)
            hiccup = 0.01 * (rng.random() < 0.01)
            chooser.note(threads, 10, machine(threads) * rng.uniform(1, 1.1) + hiccup)
        return total / pieces / min(map(machine, allowed))

    return over_the_best


@pytest.mark.parametrize("most", [1, 2, 3, 6, 16])
@pytest.mark.parametrize("machine", MACHINES)
def test_it_stays_close_to_the_best_number(run, machine, most):
    assert run(pace.Pace(most), MACHINES[machine]) < 1.15


def test_it_gives_way_to_a_neighbour_and_comes_back(run):
    chooser = pace.Pace(2)
    for machine in ["scales", "busy", "scales", "busy"]:
        assert run(chooser, MACHINES[machine], 2000) < 1.15

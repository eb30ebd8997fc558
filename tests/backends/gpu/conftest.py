"""These run on a real GPU or on the emulator, and import nothing of Jupyter's."""

import os
import subprocess
import sys

import pytest

import hardware


@pytest.fixture(autouse=True)
def needs_cupy(cupy):
    pass


@pytest.fixture
def by_graphs(monkeypatch):
    """Call it to leave every network to the graphs, as a card with no room would."""
    return lambda: monkeypatch.setattr("gradbook.backends.gpu.residence.TILES", [])


@pytest.fixture
def python():
    """Run another interpreter, by default with the GPU, and return what it printed."""

    def run(*arguments, status=0, **variables):
        variables = hardware.gpu_environment(hardware.LIB) | variables
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    return run


@pytest.fixture(scope="session")
def new_pool(cupy):
    """Make an empty memory pool. All are kept: in CuPy 14.0, arrays die with theirs."""
    pools = []

    def make(limit=0):
        pools.append(pool := cupy.cuda.MemoryPool())
        pool.set_limit(limit)
        return pool

    return make


@pytest.fixture
def no_gpu():
    """Variables under which CuPy finds neither a card nor the emulator."""
    return {"PYTHONPATH": hardware.LIB, "CUDA_VISIBLE_DEVICES": ""}

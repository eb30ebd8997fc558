import os
import shutil
import sys

import pytest

import hardware

NEEDS_REAL_GPU = "needs a real GPU"
os.environ["GRADBOOK_DEVICE"] = "cpu"
os.environ["NUMBA_CACHE_DIR"] = str(hardware.LIB.parent / "_build/cache")
sys.path.append(str(hardware.LIB))  # a borrowed GPU machine may not allow installing
if not hardware.has_real_gpu() and not hardware.missing():
    sys.path[:0] = hardware.EMULATOR_PATH
elif not hardware.missing():  # before PyTorch can load the compiler of a newer CUDA
    from gradbook.backends.devices import gpu_trouble

    gpu_trouble()


def pytest_report_header():
    return (
        "GPU tests: on a real GPU" if hardware.has_real_gpu() else "GPU tests: emulated"
    )


@pytest.fixture(scope="session")
def cupy():
    """CuPy, on a real GPU if there is one, and otherwise on the emulator."""
    if lack := hardware.missing():
        pytest.skip(f"needs {lack}")
    import cupy

    return cupy


@pytest.fixture
def real_gpu(cupy):
    if not hardware.has_real_gpu():
        pytest.skip(NEEDS_REAL_GPU)


@pytest.fixture
def emulated(cupy):
    """The emulator's device, with its counts at zero."""
    from emulator import device
    from gradbook.backends.devices import chosen

    chosen("gpu")  # the first call tries the GPU out
    device.counts.clear()
    device.streams_used.clear()
    return device


@pytest.fixture
def cores(monkeypatch):
    """Set how many threads share all work, however small it is or busy the machine."""
    from gradbook import base_model
    from gradbook.backends import cpu
    from gradbook.backends.cpu import pace, threads
    from gradbook.training import split

    monkeypatch.setattr(base_model, "WORTH_THREADS", 0)
    monkeypatch.setattr(split, "parts_for", lambda net, X: min(threads.cores(), len(X)))
    monkeypatch.setattr(pace.Pace, "best", property(lambda self: self.ladder[-1]))
    monkeypatch.setattr(pace.Pace, "choose", lambda self: self.best)
    if cpu.has_numba():
        monkeypatch.setattr("gradbook.backends.cpu.epoch.WORTH_A_THREAD", 1)
    return lambda count: monkeypatch.setattr(threads, "cores", lambda: count)


def uses(test, fixture):
    return fixture in getattr(test, "fixturenames", ())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:  # one process runs the book, and all that needs its outputs
            group = "book" if uses(item, "executed") else item.path.stem
            item.add_marker(pytest.mark.xdist_group(group))
    if hardware.has_real_gpu():  # it leaves no room for the emulator
        dropped = [item for item in items if uses(item, "emulated")]
        config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item in items if item not in dropped]


@pytest.fixture(autouse=True)
def no_real_mirrors(monkeypatch, tmp_path):
    """No test may reach the internet, or the user's own data folder."""
    from gradbook.datasets import sources

    monkeypatch.setenv("GRADBOOK_DATA", str(tmp_path / "data"))
    for name in ("MNIST", "FASHION_MNIST"):
        monkeypatch.setattr(sources, name, getattr(sources, name)._replace(mirrors=()))


@pytest.fixture(scope="session")
def program():
    """Find a system program, or skip the test and name it."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs the program {name}")


@pytest.fixture(scope="session")
def other_python():
    """Find the oldest or the newest Python that students have, or skip the test."""

    def find(name):
        python = hardware.LIB.parent / "_build/pythons" / name / "bin/python"
        if not python.exists():
            pytest.skip("needs the Pythons that scripts/other_pythons.sh makes")
        return python

    return find


@pytest.fixture(scope="session")
def command():
    """Run `gradbook` in this process, and return what it printed."""
    from typer.testing import CliRunner  # the GPU tests must run without it

    from gradbook.tools.cli import app

    def run(*arguments, status=0):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if (
        report.skipped
        and os.environ.get("CI")
        and NEEDS_REAL_GPU not in str(report.longrepr)
    ):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    return report

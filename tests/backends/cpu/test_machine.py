"""Other processors, the folder of machine code, and machines that cannot compile."""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import gradbook as gb
import hardware
from chapters import run
from gradbook import layers as nn
from problems import blobs

llvm = pytest.importorskip("llvmlite.binding")
from gradbook.backends.cpu import machine, programs, vectors  # noqa: E402

TRAINS = """
import numpy as np, gradbook as gb
rng = np.random.default_rng(0)
X, y = rng.integers(3, size=(300, 21), dtype="uint8"), rng.integers(5, size=300)

def trained(tuned, dtype="float32"):
    net = gb.Network([21, 37, 5], "softplus", weight_decay=0.1, dtype=dtype)
    gb.train(net, X, y, gb.Nesterov(0.02), batch_size=23, tuned=tuned)
    return net.theta.flat
"""
AGREES = TRAINS + "assert abs(trained('numba') - trained(False)).max() < 1e-5\n"
NEVER_COMPILES = """
from gradbook.backends.cpu import machine
machine.optimized = None
"""


def python(script, **variables):
    result = run(sys.executable, "-c", script, PYTHONPATH=hardware.LIB, **variables)
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x64 processor")
@pytest.mark.parametrize(("name", "lanes"), [("haswell", 8), ("generic", 4)])
def test_the_same_source_runs_on_narrower_vectors(name, lanes):
    script = f"""{AGREES}
assert abs(trained("numba", "float64") - trained(False, "float64")).max() < 1e-13
from gradbook.backends.cpu import vectors
print(vectors.lanes_for("float32"))"""
    assert python(script, NUMBA_CPU_NAME=name).split() == [str(lanes)]


@pytest.fixture
def pretend(monkeypatch):
    """Write kernels for a processor of this description."""

    def become(*description):
        other = machine.Processor(*description)
        for module in ("machine", "vectors", "product"):
            monkeypatch.setattr(
                f"gradbook.backends.cpu.{module}.processor", lambda: other
            )
        programs._compiled.cache_clear()

    yield become
    programs._compiled.cache_clear()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_tiles_of_avx512_give_the_same_convolution(pretend, dtype):
    pretend(*machine.processor()[:3], 64, 32)
    X, y = np.random.default_rng(0).random((61, 3, 18, 18)), np.arange(61) % 2
    layers = [nn.Conv2d(3, 21, 3), nn.MaxPool2d(2), nn.Conv2d(21, 9, 2, 2)]
    layers += [nn.GELU(), nn.Flatten(), nn.Linear(9 * 4 * 4, 2)]
    nets = [gb.Model(layers, dtype=dtype) for _ in "ab"]
    for net, tuned in zip(nets, [None, False], strict=True):
        gb.train(net, X, y, gb.SGD(0.1), batch_size=61, tuned=tuned)
    found, expected = (net.theta.flat for net in nets)
    assert 0 < abs(found - expected).max() < 100 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_tiles_of_avx512_give_the_same_training(pretend, dtype, cores):
    pretend(*machine.processor()[:3], 64, 32)  # LLVM splits what is too wide
    cores(2)
    X, y = blobs(230)
    nets = [gb.Network([4, 150, 3], "tanh", dtype=dtype) for _ in "ab"]
    for net, tuned in zip(nets, ["numba", False], strict=True):
        gb.train(net, X, y, gb.SGD(0.1), batch_size=119, tuned=tuned)
    found, expected = (net.theta.flat for net in nets)
    np.testing.assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("description", "instructions"),
    [
        (("aarch64-unknown-linux-gnu", "generic", "", 16, 32), ["fmla\tv", "isb"]),
        (("x86_64-unknown-linux-gnu", "skylake-avx512", "", 64, 32), ["%zmm", "pause"]),
    ],
    ids=["NEON", "AVX-512"],
)
def test_every_kernel_has_code_for_another_processor(
    description, instructions, pretend, monkeypatch, cores
):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    pretend(*description)
    cores(2)
    listings = []

    def only_write(kind, write):
        module = machine.optimized(write())
        assert machine.target().emit_object(module.clone()).startswith(b"\x7fELF")
        listings.append(machine.target().emit_assembly(module))
        return 0

    def only_compile(compiled, t, *arrays):
        return compiled(*(a.dtype for a in arrays))

    monkeypatch.setattr(machine, "function", only_write)
    monkeypatch.setattr(programs, "launch", only_compile)
    gb.train(gb.Network([4, 9, 3], "gelu"), *blobs(), gb.Adam(), tuned="numba")
    assert all(word in "".join(listings) for word in instructions)


def answer():
    """What a small kernel returns, and whether it had to be written."""
    written = []

    def write():
        written.append(True)
        return vectors.write(lambda t: 42, "float32", [])

    return programs.CALLABLE(machine.function("answer", write))(0, 0), any(written)


DAMAGE = {
    "empty": lambda stored: b"",
    "cut short": lambda stored: stored[:-9],
    "one bit": lambda stored: stored[:99] + bytes([stored[99] ^ 1]) + stored[100:],
    "zeros": lambda stored: bytes(len(stored)),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_code_is_kept_and_a_damaged_file_is_replaced(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert [answer(), answer()] == [(42, True), (42, False)]
    [file] = machine.folder().iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [answer(), answer()] == [(42, True), (42, False)]


def test_another_kernels_file_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    machine.function("other", lambda: vectors.write(lambda t: 7, "float32", []))
    [other] = machine.folder().iterdir()
    answer()
    [file] = set(machine.folder().iterdir()) - {other}
    other.replace(file)
    assert [answer(), answer()] == [(42, True), (42, False)]


def test_a_folder_that_cannot_be_made_costs_only_a_compilation(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert [answer(), answer()] == [(42, True), (42, True)]


def test_a_read_only_folder_is_read(tmp_path, monkeypatch):
    def refuse(path, contents):  # permissions would not stop root
        raise PermissionError(path)

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "write_bytes", refuse)
        assert [answer(), answer()] == [(42, True), (42, True)]
    answer()
    monkeypatch.setattr(type(tmp_path), "write_bytes", refuse)
    assert answer() == (42, False)


def test_code_is_not_shared_between_versions_or_processors(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    answer()
    monkeypatch.setattr(machine, "_sources", lambda: "another version")
    assert answer() == (42, True)
    other = machine.processor()._replace(name="generic", features="", registers=8)
    monkeypatch.setattr(machine, "processor", lambda: other)
    assert answer() == (42, True)


def test_two_processes_fill_a_folder_that_then_serves_any_size_and_setting(tmp_path):
    in_folder = partial(python, NUMBA_CACHE_DIR=tmp_path, OPENBLAS_NUM_THREADS=1)
    with ThreadPoolExecutor() as pool:
        list(pool.map(in_folder, [AGREES, AGREES]))
    other = """
net = gb.Network([21, 70, 9, 8], "softplus", weight_decay=0.003)
gb.train(net, X, y, gb.Nesterov(0.01, momentum=0.5), batch_size=7)"""
    in_folder(NEVER_COMPILES + AGREES + other)


PLAIN = """
for tuned in ways:
    assert (trained(tuned) == trained(False)).all()
assert "gradbook.backends.cpu.machine" not in sys.modules
"""


@pytest.mark.parametrize("missing", ["numba", "llvmlite"])
def test_without_numba_the_plain_path_runs(missing):
    script = f"""import sys
sys.modules[{missing!r}], ways = None, [None, True]
{TRAINS}{PLAIN}
try:
    trained("numba")
except ImportError as error:
    print(error)"""
    assert "pip install 'numba" in python(script)


def test_numbas_switch_turns_compiling_off():
    script = f"import sys\nways = [None, True, 'numba']{TRAINS}{PLAIN}"
    python(script, NUMBA_DISABLE_JIT=1)


def test_the_default_compiles_without_importing_numba():
    script = f"import sys{TRAINS}trained(None)\nprint(*sys.modules)"
    loaded = python(script).split()
    assert "gradbook.backends.cpu.machine" in loaded and "numba" not in loaded

"""The kernels project: its kernels against the library, and broken on purpose."""

import ast
from copy import deepcopy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gradbook as gb
from chapters import code_cells, source
from gradbook.exercises.carrying import driven
from gradbook.exercises.projects.kernels import kernels
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.training import load_images

PARTS = {part.name: part for part in kernels.parts}
STYLES = {
    "references": "\n".join(part.source() for part in kernels.parts),
    "others": (Path(__file__).parent / "answers/project_kernels.py").read_text("utf-8"),
}
both_styles = pytest.mark.parametrize("code", STYLES.values(), ids=STYLES)


def notebook(code):
    names = kernels.parts[-2].scope() | {"__name__": "__main__"}
    exec(code, names)
    return names


def verdict_on(code, name):
    return try_answer(notebook(code)[name], public_sheet(PARTS[name]))


@both_styles
def test_right_kernels_agree_with_numpy_within_budget_at_ragged_sizes(code):
    names, rng = notebook(code), np.random.default_rng(0)

    def expect(name, inputs, **outputs):
        found = driven(names[name], public_sheet(PARTS[name]), {})(*inputs)
        for output, value in outputs.items():
            np.testing.assert_allclose(found[output], value, atol=1e-12)
        for output, (_, limit, _) in PARTS[name].bounds.items():
            assert found[output] <= (limit(*inputs) if callable(limit) else limit)
        return found

    for _ in range(15):
        (M, K, N), T = rng.integers(1, 12, 3).tolist(), int(rng.integers(1, 6))
        A, B, n = rng.normal(size=(M, K)), rng.normal(size=(K, N)), 2 ** (T - 1)
        x, y, values = A.ravel(), rng.integers(K, size=M), rng.normal(size=(2, n))
        expect("standardize_kernel", (x, 0.3, 2.0, N), out=(x - 0.3) / 2)
        expect("add_bias_kernel", (A, A[0], [T, N]), Z=A + A[0])
        both = np.array([values.max(axis=1), values.sum(axis=1)])[..., None]
        expect("block_reduce", (values, ["max", "add"]), results=both.repeat(n, 2))
        expect("sum_kernel", (x, 1.0, N, n), total=1 + x.sum(), global_writes=N)
        expect("naive_product_kernel", (A, B, T), C=A @ B)
        reads = M * K * -(-N // T) + K * N * -(-M // T)
        expect("tiled_product_kernel", (A, B, T), C=A @ B, global_reads=reads)
        expect("softmax_kernel", (A, n), P=gb.softmax(A))
        losses, delta = -gb.log_softmax(A)[range(M), y], gb.softmax(A) - np.eye(K)[y]
        expect("cross_entropy_kernel", (A, y, n), losses=losses, delta=delta / M)


def without_one(code):
    """Each function with one barrier, one `yield` or one guard's condition gone."""
    tree = ast.parse(code)
    for k, function in enumerate(tree.body):
        for place, node in enumerate(ast.walk(function)):
            changes = []
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield):
                changes = [("ReadWriteRace", "value", ast.Constant(0))]
                changes += [("MissingYield", "value", node.value.value)]
            elif isinstance(getattr(node, "value", None), ast.YieldFrom):
                changes = [("MissingYield", "value", node.value.value)]
            elif isinstance(node, ast.BoolOp):
                both = node.values
                changes = [("OutOfBounds", "values", [one, one]) for one in both]
            elif isinstance(node, ast.If) and "len(" in ast.unparse(node.test):
                leaves = isinstance(node.body[0], ast.Return)
                changes = [("OutOfBounds", "test", ast.Constant(not leaves))]
            for kind, field, value in changes:
                mutant = deepcopy(tree)
                setattr([*ast.walk(mutant.body[k])][place], field, value)
                yield function.name, kind, ast.unparse(mutant)


@both_styles
def test_taking_out_any_barrier_or_guard_is_named(code):
    broken = list(without_one(code))
    assert len(broken) >= 25
    for name, kind, mutant in broken:
        verdict = verdict_on(mutant, name)
        # A thread that has no entry may come first to a tile's unwritten corner.
        kinds = [kind, *["UnwrittenRead"] * (name == "tiled_product_kernel")]
        assert verdict.credit == 0
        assert any(f"It raised {k}: At line" in verdict.message for k in kinds), mutant


def test_a_missed_budget_is_given_with_the_count():
    naive = PARTS["naive_product_kernel"].source().replace("naive", "tiled")
    verdict = verdict_on(naive, "tiled_product_kernel")
    assert (verdict.mistake, verdict.credit) == ("not_tiled", 1 / 3)
    assert "`accesses_per_thread` is 5, and must be at most 3." in verdict.message
    serial = """def block_reduce(value, combine):
        s, n = cuda.shared.array(1024), cuda.blockDim.x
        s[cuda.threadIdx.x] = value
        yield cuda.syncthreads()
        result = s[0]
        for k in range(1, n):
            result = combine(result, s[k])
        yield cuda.syncthreads()
        return result"""
    verdict = verdict_on(serial, "block_reduce")
    assert verdict.credit == 2 / 3
    assert "is 33, and must be at most 24." in verdict.message


def test_a_race_in_other_words_gets_its_lesson_and_the_students_lines():
    code = PARTS["block_reduce"].source().replace("result = shared[0]", "return s[0]")
    verdict = verdict_on(
        "\n" + code.replace("shared[", "s[").replace("shared =", "s ="), "block_reduce"
    )
    assert verdict.mistake == "no_last_barrier"
    assert (
        "At line 6 of `block_reduce`, thread 0 of block 0 writes `s[0]`"
        in verdict.message
    )


def test_doing_nothing_earns_nothing_for_its_traffic():
    for name in ["sum_kernel", "adam_kernel"]:
        assert verdict_on(f"def {name}(*arguments): pass", name).credit == 0


@both_styles
def test_the_finale_trains_as_the_library_does(code, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    images, names = load_images(100, 10), notebook(code)
    exec(kernels.finale_code().rpartition("\n")[0], names)
    names["finale"](images)
    loss, naive, tiled = (line for ax in plt.gcf().axes[:2] for line in ax.lines)
    plt.close()
    assert list(naive.get_ydata()) == [2 * 16 * 16 * 48] * 4
    assert list(tiled.get_ydata()) == [2 * 16 * 16 * 48 / T for T in (1, 2, 4, 8)]

    X = images.X_train.reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(-1, 49)
    X, net = (X - X.mean()) / X.std(), gb.Network([49, 10], dtype="float64")
    net.weights[0][:] = 0
    adam, expected = gb.Adam(lambda t: 0.05 * (1 - t / 4)), []
    for batch in zip(np.split(X, 4), np.split(images.y_train, 4), strict=True):
        expected.append(net.objective(*batch))
        gb.train(net, *batch, adam, epochs=1, batch_size=25, progress=False)
    np.testing.assert_allclose(loss.get_ydata(), expected, rtol=1e-4)


def test_the_page_shows_what_its_text_says(capsys):
    exec("\n".join(cell.source for cell in code_cells(source("project-kernels"))), {})
    printed = capsys.readouterr().out
    assert printed.index("OutOfBounds") < printed.index("ReadWriteRace")
    assert "`image[0, -1]`" in " ".join(printed.split())
    assert "[[0. 3. 3. 3. 0. 0.]\n [0. 0. 3. 3. 3. 0.]]" in printed
    assert "reads=12, writes=8, busiest=2, busiest_shared=4" in printed


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("adam_kernel", "cuda.grid(1)", "4 * cuda.blockIdx.x + cuda.threadIdx.x"),
        (
            "add_bias_kernel",
            "cuda.grid(2)",
            "4 * cuda.blockIdx.x + cuda.threadIdx.x, cuda.grid(2)[1]",
        ),
    ],
)
def test_a_kernel_may_not_assume_the_size_of_a_block(name, old, new):
    assert not verdict_on(PARTS[name].source().replace(old, new), name)

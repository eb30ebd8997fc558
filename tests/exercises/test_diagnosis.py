"""What is said of a wrong answer for which no author has written a lesson."""

from dataclasses import replace

import numpy as np
import pytest

from gradbook.exercises import catalogue, draw, exercise
from gradbook.exercises.diagnosis import explain
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet

NAMES = ["X", "w", "alpha", "k"]


def cases(seed):
    rng = np.random.default_rng(seed)
    shapes = [(3, 3), (1, 2), (4, 2), (2, 5), (5, 3), (4, 4), (3, 6)] * 4
    return [
        (draw.numbers(rng, N, d), draw.numbers(rng, d), draw.number(rng, 0.1, 0.9), k)
        for (N, d), k in zip(shapes, rng.permutation(28) % 7 + 1, strict=True)
    ]


def said(right, wrong, outputs=(), seed=0):
    """The diagnosis of one expression in X, w, alpha and k against another."""
    inputs = [(*case[:3], int(case[3])) for case in cases(seed)]

    def results(source):
        for case in inputs:
            names = {"np": np, **dict(zip(NAMES, case, strict=True))}
            names["R"] = eval(right, names)
            try:
                with np.errstate(all="ignore"):
                    result = eval(source, names)
            except ValueError:
                yield None
            else:
                parts = result if isinstance(result, tuple) else [result]
                yield [np.asarray(part, float) for part in parts]

    found = [*results(wrong)]
    return explain(NAMES, inputs, [*results(right)], found, outputs, [1e-5, 1e-8])


MATRIX, STEP = "np.sin(X * w) * 9", "w - alpha * np.tanh(X).mean(axis=0)"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (MATRIX, "-R", "wrong sign"),
        (MATRIX, "R.T", "is transposed"),
        (MATRIX, "R * len(X)", "`len(X)` times too large, as a sum"),
        (MATRIX, "R / len(w)", "`X.shape[1]` times too small, as a mean"),
        (MATRIX, "R / alpha", "lacks a factor of `alpha`"),
        ("X * (k % 3)", "X * 1", "is just `X`"),
        ("(1 - k) * np.sin(X)", "np.sin(X)", "is `1 / (1 - k)` times"),
        (MATRIX, "R * 2 * k", "is `2 * k` times"),
        (MATRIX, "R * np.float32(0.5)", "is `1/2` times"),
        (MATRIX, "R + 1", "1 too large"),
        (MATRIX, "R - alpha * w", "minus `w * alpha`"),
        (MATRIX, "R.astype(int)", "truncated to whole numbers"),
        (MATRIX, "R[:-1]", "lacks the last entry or row"),
        (MATRIX, "R[:2]", "ends too soon"),
        (MATRIX, "R[::-1]", "reverse order"),
        (MATRIX, "R[..., None]", "has the right numbers, but in shape (3, 3, 1)"),
        (MATRIX, "np.r_[R[:1], np.cos(R[1:])]", "only after its first row"),
        (MATRIX, "np.c_[R[:, :-1], np.cos(R[:, -1])]", "only in its last column"),
        (MATRIX, "np.where(X < 0, np.cos(R), R)", "only where `X` is negative"),
        (MATRIX, "R + np.log(X) * 0", "only where `X` is negative. There it is NaN"),
        (MATRIX, "R + (len(X) != len(w)) * np.cos(R)", "when `X` is not square"),
        (MATRIX, "R + (k > 4) * np.cos(R)", "only when `k` is 5 or more"),
        (MATRIX, "R + 0 * (X @ X).sum()", "no result only when `X` is not square"),
        ("X**2 / (X**2).sum()", "X**2", "is not normalized"),
        ("X**2", "X**2 * (1 + w @ w)", "one wrong factor scales all its entries"),
        (STEP, "2 * w - R", "away from `w` by a step that has the wrong sign"),
        (STEP, "w - np.tanh(X).mean(axis=0)", "step that lacks a factor of `alpha`"),
        ("w, w**3", "R[::-1]", "first output and the second output are swapped"),
        ("w, w**3", "w, -R[1]", "first output is right. The second output has the wr"),
    ],
)
def test_each_kind_of_fault_is_named(right, wrong, words):
    for seed in range(2):
        assert words in said(right, wrong, seed=seed)


def test_outputs_are_called_by_their_names():
    sentence = said("alpha, X, w", "alpha, 2 * X, 2 * w", ["loss", "dX", "dw"])
    assert sentence == (
        "`loss` is right. Each of `dX` and `dw` is `2` times what it should be."
    )


def test_nothing_is_said_of_a_right_answer_or_of_an_unrelated_one():
    assert said(MATRIX, "R") == ""
    for seed in range(20):
        assert said(MATRIX, "9 * np.sin(1e4 * X * w)", seed=seed) == ""
        assert said("np.sin(X.sum())", "np.sin(1e4 * X.sum())", seed=seed) == ""


@pytest.mark.parametrize("wrong", ["-R", "R * len(X)", "R + 1", "R[::-1]"])
def test_one_exception_silences_a_rule(wrong):
    rule = said(MATRIX, wrong).removeprefix("The result ")
    odd = f"np.cos(R) if X[0, 0] == {cases(0)[4][0][0, 0]} else {wrong}"
    assert rule
    assert rule not in said(MATRIX, odd)


def checked(task, body):
    names = {"__name__": "__main__", "np": np}
    exec(f"def {task.name}({', '.join(task.parameters())}): return {body}", names)
    return try_answer(names[task.name], public_sheet(task))


@exercise(
    title="Roots",
    statement="Return the roots of the sizes.",
    inputs=lambda rng, size: (draw.numbers(rng, size + 1),),
)
def roots(x):
    return np.sqrt(abs(x))


@pytest.mark.parametrize(
    ("mistake", "same", "unrelated"),
    [
        ("x.reshape(7)", "abs(x).reshape(7)", "x @ np.ones(9)"),
        ("np.sqrt(x)", "x**0.5", "np.sqrt(abs(x)) / (x > 0)"),
        ("0 * x", "", "x - x"),
    ],
)
def test_a_lesson_is_not_given_for_agreeing_by_accident(mistake, same, unrelated):
    task = replace(roots, mistakes=[])
    task.add_mistake("known", "A lesson.", {"np.sqrt(abs(x))": mistake})
    assert not same or checked(task, same).mistake == "known"
    verdict = checked(task, unrelated)
    assert (verdict.status, verdict.mistake) == ("wrong", "")


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("softplus_inverse", "np.where(a > 5, a, np.log(np.expm1(a)))", "`a` is betw"),
        (
            "merge_softmax_shares",
            "(t := np.maximum(top_a, top_b)), (top_a != top_b) * "
            "(S_a * np.exp(top_a - t) + S_b * np.exp(top_b - t))",
            "only where `top_a` equals `top_b`",
        ),
    ],
)
def test_a_fault_at_an_edge_is_found_and_placed(name, body, words):
    assert words in checked(catalogue.built_in()[name], body).message


def test_an_added_edge_keeps_the_drawn_types_and_names_a_stray_argument():
    task = replace(roots, variations=[])
    task.add_edge(2, x=0)
    task.add_edge(x=[1, 4])
    (zeros,), (listed,) = task.edge_cases(np.random.default_rng())
    assert (zeros.tolist(), listed.dtype) == ([0, 0, 0], float)
    task.add_edge(y=0)
    with pytest.raises(ValueError, match=r"roots.*sets y, which is not an argument"):
        public_sheet(task)

"""Whatever is typed, the check answers in its own words, within its limits.

For a long run: GRADBOOK_FUZZ=200000 python -m pytest tests/exercises/derivations
"""

import os
import random
import re
import tracemalloc
from itertools import pairwise

import pytest
import sympy

from gradbook.exercises.derivations import scanning, spelling
from typed_derivations import DERIVATIONS, TYPED, follow

RUNS = int(os.environ.get("GRADBOOK_FUZZ", 800))
PIECE = re.compile(r"\\[a-zA-Z]+|[a-zA-Z]+|\d+|.", re.DOTALL)
ODD = [
    *sorted({*scanning.SPELLINGS, *spelling.VOCABULARY}),
    *"\0\f\b\t\r\n\ud800²ᵀ₁é̂٣½σΣ\\{}_^'=,|&$%<>",
    *["1e999", "9" * 400, "0", "let ", " where ", " if ", "for i = j:", " otherwise "],
    *[r"\href{x}{y}", "<script>", r"\text{", r"\boxed{", r"\underbrace{", r"\hat"],
    *[r"\sum_k", r"\frac{d}{dz}", r"\lim_{t \to \infty}", "+ ... +", "E[", "u = "],
]
SHOWN = {*spelling.VOCABULARY, *spelling.AS_SHOWN.values(), *spelling.ACCENT_COMMANDS}
COMMANDS = set(re.findall(r"\\([a-zA-Z]+)", " ".join(SHOWN))) | scanning.GREEK
COMMANDS |= {"quad", "cdots", "boxed"}


def damaged(rng):
    exercise, text, *_ = rng.choice(TYPED)
    pieces = PIECE.findall(text)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        place = rng.randrange(len(pieces) + 1)
        other = PIECE.findall(rng.choice([text, text, rng.choice(TYPED).text]))
        start = rng.randrange(len(other))
        stretch = other[start : start + rng.choice([1, 1, 2, 5, 20])]
        new = rng.choice([[], [rng.choice(ODD)], [f" {rng.choice(ODD)} "], stretch])
        pieces[place : place + rng.choice([0, 1, 1, 4])] = new * rng.choice(
            [1] * 20 + [3, 60]
        )
    return exercise, "".join(pieces)


def formula(rng, names, depth):
    """Well-formed, so that it gets as far as being evaluated."""
    if not depth or rng.random() < 0.15:
        name = rng.choice([*names, *names, "2", "0", "I", "10^{300}"])
        return name + rng.choice([""] * 15 + ["_k", "_i", "_{ik}", "_{t-1}", "_0"])
    form = rng.choice(
        [
            r"#+#",
            r"#-#",
            r"#\,#",
            r"#/#",
            r"#^{#}",
            r"#^T",
            r"#'",
            r"#_k",
            r"#*#",
            r"#\odot\,#",
            r"#\cdot\,#",
            r"\log#",
            r"e^{#}",
            r"|#|",
            r"\|#\|",
            r"\sum_k#",
            r"\prod_i#",
            r"\max_k#",
            r"\max(#,#)",
            r"\sum_{k=#}^{#}#",
            r"\nabla_{#}#",
            r"E[#]",
            r"\frac{d#}{d#}",
            r"\frac{d^2#}{d#^2}",
            r"diag#",
            r"tr#",
            r"softmax#",
            r"Var[#]",
            r"Cov(#,#)",
            r"[#<#]",
            r"\lim_{t\to\infty}#",
            r"\sum_{k=0}^{\infty}#",
            r"\sum_{k\ne\,#}#",
            r"f#",
            r"f'#",
            r"\sigma#",
            r"\begin{bmatrix}#&#\\#&#\end{bmatrix}",
            r"\begin{cases}#&#>#\end{cases}",
        ]
    )
    return re.sub("#", lambda _: f"({formula(rng, names, depth - 1)})", form)


def invented(rng):
    exercise = rng.choice(list(DERIVATIONS.values()))
    names = [name for name, *_ in exercise.task["symbols"]]
    names += [text.split()[0].split("_")[0] for text in exercise.task["definitions"]]
    a, b = (formula(rng, names, rng.randint(1, 4)) for _ in range(2))
    head = rng.choice(["u", "u_k", "u(v)", "u"])
    return exercise, f"{head} = {b}\n{a} = {rng.choice([a, b])}"


@pytest.mark.parametrize("make", [damaged, invented])
def test_nothing_but_a_verdict_comes_of_any_text(make):
    statuses = set()
    for seed in range(RUNS):
        exercise, text = make(random.Random(seed))
        try:
            verdict = follow(exercise, text)
        except Exception as error:
            error.add_note(f"{exercise.name}, seed {seed}: {text!r}")
            raise
        statuses.add(verdict.status)
        shown = verdict.tex()
        assert set(re.findall(r"(?<!\\)\\([a-zA-Z]+)", shown)) <= COMMANDS, text
        assert not set("<>$%#") & set(shown), text
        assert repr(verdict).encode(), text
        assert len(repr(verdict)) < 5000, text
    assert statuses >= {"wrong", "unreadable"}


def test_a_false_step_that_takes_nearly_all_the_work_is_still_explained():
    text = "p_i = " + r"\sum_k " * 15 + "z_k"
    assert "comes to" in follow(DERIVATIONS["derive_softmax_jacobian"], text).details


def doubling(count):
    names = [f"u_{k}" for k in range(count + 1)]
    lines = [f"{b} = d({a} {a})/dz_0" for a, b in pairwise(names)]
    return "\n".join(["u_0 = z_0", *lines])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p_i = " + "1 + " * 3000 + "1", "longer than 8,000"),
        ("p_i = " + "1+" * 1000 + "1", "over 400 symbols"),
        ("p_i" + " = p_i" * 200, "over 100 steps"),
        ("p_i = " + "(" * 3000, "nested over 20"),
        ("p_i = " + "-" * 300 + "1", "nested too deeply"),
        ("p_i = " + r"\log" * 300 + " 2", "nested too deeply"),
        ("p_i = " + r"\sum_{k=1}^{150} " * 8 + "k", "too much work"),
        (r"p_i = \sum_{k=1}^{10^{18}} k", "over 200 terms"),
        ("p_i = " + r"\frac{d}{dz_i} " * 12 + "p_i", "over 4 derivatives"),
        (doubling(40), "over 4 derivatives"),
        ("p_i = z_a z_b z_c z_f z_g z_h z_m", "over 4 free indices"),
        ("for i != j: u = z/(i - j)\nu_{ijk} = 0", "too many subscripts"),
        ("p_i = 9^{9^{9^{9}}}", "overflows"),
        ("p_i = diag(p)^{1000000000}", "only the square and the cube"),
    ],
    ids=lambda value: value[:24],
)
def test_a_limit_is_named_and_little_memory_is_used(text, words):
    tracemalloc.start()
    try:
        verdict = follow(DERIVATIONS["derive_softmax_jacobian"], text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert words in repr(verdict)
    assert peak < 20e6


def expression(rng, z, depth):
    if not depth:
        return rng.choice([z, z, z + 2, sympy.Rational(rng.randint(1, 5), 3) * z])
    a, b = (expression(rng, z, depth - 1) for _ in range(2))
    square = 1 + b**2
    return rng.choice(
        [
            *[a + b, a * b, a / square, a * sympy.log(square), sympy.exp(-a / 4) + b],
            *[sympy.tanh(a) * b, a * sympy.sqrt(square), a**3 / 8 - b],
        ]
    )


def test_sympys_derivatives_as_sympy_prints_them_hold_and_near_misses_do_not():
    rng, z = random.Random(0), sympy.Symbol("z")
    exercise = DERIVATIONS["derive_sigmoid_slope"]
    for _ in range(60):
        f, order = expression(rng, z, 2), rng.choice([1, 1, 2])
        slope = sympy.latex(f.diff(z, order))
        operator = [r"\frac{d}{dz}", r"\frac{d^2}{dz^2}"][order - 1]
        step = rf"{operator} \left({sympy.latex(f)}\right) = {slope}"
        if len(scanning.scanned(slope, "z")) > 350:
            continue
        assert follow(exercise, step).message.startswith("Every step holds"), step
        assert follow(exercise, step + " + 10^{-5} z").message.startswith("Line 1 does")

"""Derivations for the chapters on speed and scale."""

from gradbook.exercises.derivations.authoring import derivation


@derivation(
    chapter="kernels-and-graphs",
    title="A softmax's sum in one pass",
    statement="""
        A fused softmax reads each score once. It has summed the exponentials of some
        scores, less a shift, when a new score arrives and calls for a new shift. Find
        the new sum without going back to the old scores.
    """,
    indices={"k j": "K"},
    symbols={
        "z_k": ("real", "the scores so far"),
        "x": ("real", "the new score"),
        "m": ("real", "the old shift"),
        "M": ("real", "the new shift"),
    },
    definitions={
        r"s = \sum_k e^{z_k - m}": "the old sum",
        r"S = \sum_k e^{z_k - M} + e^{x - M}": "the new sum",
    },
    find="S",
    using=["s", "x", "m", "M"],
    hints=["$z_k - M = (z_k - m) + (m - M)$.", "Take out the factor that has no $k$."],
    mistakes={
        "does_not_rescale": (
            "S = s + e^{x - M}",
            "The old sum has the old shift. Rescale it to the new one.",
        ),
        "rescales_the_wrong_way": (
            "S = s e^{M - m} + e^{x - M}",
            "A larger shift makes every term smaller, so the factor is exp(m − M).",
        ),
    },
    explanation="With $M$ the larger of $m$ and $x$, no exponent is ever positive.",
)
def derive_running_softmax_sum() -> str:
    return r"""
    S = \sum_k e^{z_k - m} e^{m - M} + e^{x - M}
    = e^{m - M} \sum_k e^{z_k - m} + e^{x - M}
    = e^{m - M} s + e^{x - M}
    """


@derivation(
    chapter="data-parallel",
    title="One gradient from two shares",
    points=1,
    statement="""
        Two machines hold unequal shares of a batch, and each knows the mean of its own
        samples' gradients. Find the mean over the whole batch.
    """,
    indices={"i": "M", "j": "N"},
    symbols={
        "u_i": ("real", "the gradients of the first machine's $M$ samples"),
        "v_j": ("real", "those of the second machine's $N$ samples"),
    },
    definitions={
        r"a = \frac{1}{M} \sum_i u_i": "the first machine's mean",
        r"b = \frac{1}{N} \sum_j v_j": "the second machine's",
        r"g = \frac{\sum_i u_i + \sum_j v_j}{M + N}": "the mean over the batch",
    },
    find="g",
    using=["a", "b", "M", "N"],
    hints=["Write each sum in terms of its mean.", r"$\sum_i u_i = M a$."],
    mistakes={
        "averages_the_means": (
            "g = (a + b) / 2",
            "That is right only for equal shares. Weight each mean by its count.",
        ),
        "swaps_the_weights": (
            "g = (N a + M b) / (M + N)",
            "Each mean is weighted by its own number of samples.",
        ),
    },
    explanation="So each machine sends its sum, or its mean times its share.",
)
def derive_shared_gradient() -> str:
    return r"""
    \sum_i u_i = M a, \qquad \sum_j v_j = N b
    g = \frac{M a + N b}{M + N}
    """


@derivation(
    chapter="reproducing-results",
    title="Why comparisons are paired",
    statement="""
        Two methods are run with the same seed, so they share some of their luck. Find
        the variance of the first one's lead. You may write `E[...]` and `Var[...]`.
    """,
    symbols={
        "a": ("real", "the first method's true score"),
        "b": ("real", "the second's"),
        "c": ("positive", "the size of the shared luck"),
        "s": ("positive", "the size of each method's own luck"),
        r"\eta": ("noise", "the shared luck"),
        r"\epsilon_1": ("noise", "the first method's own"),
        r"\epsilon_2": ("noise", "the second's"),
    },
    definitions={
        r"x = a + c \eta + s \epsilon_1": "the first method's score",
        r"y = b + c \eta + s \epsilon_2": "the second's",
    },
    find=r"\operatorname{Var}[x - y]",
    using=["s"],
    hints=[
        "Subtract first, and see what cancels.",
        "Subtracting an uncorrelated quantity adds its variance.",
    ],
    mistakes={
        "ignores_the_pairing": (
            "Var[x - y] = Var[x] + Var[y]",
            "Variances add only for uncorrelated quantities, and these share luck.",
        ),
        "subtracts_the_variances": (
            "Var[x - y] = Var[x] - Var[y]",
            "Variances never subtract: the factor −1 comes out squared.",
        ),
    },
    explanation="With separate seeds it would be $2 c^2 + 2 s^2$.",
)
def derive_paired_variance() -> str:
    return r"""
    x - y = a - b + s \epsilon_1 - s \epsilon_2
    \operatorname{Var}[x - y]
    = s^2 \operatorname{Var}[\epsilon_1] + s^2 \operatorname{Var}[\epsilon_2]
    = 2 s^2
    """

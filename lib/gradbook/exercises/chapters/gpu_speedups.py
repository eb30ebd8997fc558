"""Exercises for the chapter on when a GPU is faster. None of them needs one."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="gpu-speedups")


def durations(rng: Generator, count: int, high: float = 9) -> Array:
    return rng.uniform(0.5, high, count).round(2)


@task(
    title="Under the roof",
    statement=r"""
        Some kernels run one after another. Kernel $i$ does `flops[i]` flops and moves
        `moved[i]` bytes. The card can do $R$ flops a second, and its memory has the
        bandwidth $\beta$. Return the roofline model's time for all of them together.
    """,
    inputs=lambda rng, size: (
        durations(rng, size + 1, 40),
        durations(rng, size + 1),
        draw.number(rng, 8, 10),
        draw.number(rng, 1.5, 2.5),
    ),
    hints=[
        "Each kernel has two times: one for its arithmetic, and one for its bytes.",
        "Within a kernel the two overlap. From one kernel to the next, nothing does.",
    ],
    explanation=r"""
        The time is $\sum_i \max\{F_i/R,\; Q_i/\beta\}$. The maximum goes inside the
        sum, because a compute-bound kernel cannot lend its idle memory to another. So a
        step's overall intensity can be above the ridge while much of its time is
        memory-bound.
    """,
)
def roofline_time(flops: Array, moved: Array, R: float, beta: float) -> float:
    """flops and moved have shape (m,). Return one number."""
    return np.maximum(flops / R, moved / beta).sum()


roofline_time.add_mistake(
    "adds_both_times",
    "This adds the two times of each kernel. The card computes and fetches at once, so "
    "only the longer counts.",
    {"np.maximum(flops / R, moved / beta)": "(flops / R + moved / beta)"},
)


@roofline_time.mistake(
    "This treats all the kernels as one. Each has its own limit: take the longer time "
    "kernel by kernel, and then add."
)
def one_roof_for_all(flops: Array, moved: Array, R: float, beta: float) -> float:
    return max(flops.sum() / R, moved.sum() / beta)


roofline_time.add_mistake(
    "takes_the_shorter_time",
    "This takes the shorter time. The roofline is the lower of two speeds, which is "
    "the longer of two times.",
    {"np.maximum": "np.minimum"},
)


@task(
    title="Count the products of a step",
    kind="derive",
    points=2,
    statement=r"""
        A network has the layer widths `sizes`, from the input to the output. Consider
        only the matrix products in one step of backpropagation, on a batch of $B$
        samples in float32. Return their total flops and their total bytes. Each product
        reads both of its factors once, and writes its result once.
    """,
    inputs=lambda rng, size: (rng.integers(2, 10, size + 1), int(rng.integers(2, 9))),
    hints=[
        "A layer has up to three products: its weighted sums, its gradient, and the "
        "error that it sends back. Which layer has only two?",
        r"""
        All three involve a $B \times s_l$, a $B \times s_{l+1}$ and an
        $s_{l+1} \times s_l$ matrix. They differ only in which one is the result.
        """,
    ],
    explanation=r"""
        Each product of layer $l$ has $2 B s_l s_{l+1}$ flops and
        $4\,(B s_l + B s_{l+1} + s_l s_{l+1})$ bytes. The first layer has two of them,
        since the input needs no error, and every other has three. So a layer's backward
        products have just the same intensity as its forward one.
    """,
)
def product_flops_and_bytes(sizes: Array, B: int) -> tuple[int, int]:
    """sizes is an integer array of shape (D + 1,). Return the flops and the bytes."""
    d, s = sizes[:-1], sizes[1:]
    products = np.where(np.arange(len(d)) == 0, 2, 3)
    return products @ (2 * B * d * s), products @ (4 * (B * d + B * s + d * s))


product_flops_and_bytes.add_mistake(
    "sends_an_error_to_the_input",
    "This gives the first layer three products. No error is sent back to the input.",
    {"np.where(np.arange(len(d)) == 0, 2, 3)": "np.full(len(d), 3)"},
)
product_flops_and_bytes.add_mistake(
    "forgets_the_additions",
    "The bytes are right, but the flops count only multiplications. Each comes with an "
    "addition.",
    {"2 * B * d * s": "B * d * s"},
)
product_flops_and_bytes.add_mistake(
    "counts_entries",
    "The flops are right, but the second figure counts entries. A float32 has 4 bytes.",
    {"4 * (B * d + B * s + d * s)": "B * d + B * s + d * s"},
)


@task(
    title="A tensor core that rounds badly",
    kind="debug",
    points=2,
    statement=r"""
        This should multiply as TF32 does, but keeping $p$ binary digits after the
        point. Each entry of both factors goes to the nearest such float (a tie goes to
        the even one), and the products and sums then keep their full precision. It uses
        `np.frexp`, which splits $x$ into a fraction of size in $[1/2, 1)$ and an
        exponent of 2, and `np.ldexp`, which joins them. There are two faults.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size, size + 1),
        draw.numbers(rng, size + 1, size),
        int(rng.integers(2, 6)),
    ),
    hints=[
        "With $p = 2$, the floats from 1 to 2 are 1, 1.25, 1.5, 1.75 and 2. What does "
        "the code make of 1.25? And of 1.49?",
        "A fraction in $[1/2, 1)$ has the leading 1 as its first digit after the "
        "point, so it needs one digit more.",
    ],
    explanation=r"""
        The fraction must keep $p + 1$ digits, and be rounded to the nearest. Each fault
        doubles the worst error, but chopping is the more harmful. It makes every number
        smaller in size, so in a long sum of positive terms the errors pile up, where
        those of rounding would mostly cancel.
    """,
)
def low_precision_product(A: Array, B: Array, p: int) -> Array:
    """A has shape (M, K), and B has shape (K, N). Return shape (M, N)."""
    short = []
    for fraction, exponent in map(np.frexp, (A, B)):
        short.append(np.ldexp(np.round(fraction * 2 ** (p + 1)), exponent - p - 1))
    return short[0] @ short[1]


low_precision_product.add_starter(
    {"np.round": "np.trunc", "2 ** (p + 1)": "2**p", "p - 1": "p"}
)
low_precision_product.add_mistake(
    "still_chops",
    "One fault is left: this chops the extra digits off, and does not go to the "
    "nearest float.",
    {"np.round": "np.trunc"},
)
low_precision_product.add_mistake(
    "one_digit_short",
    "One fault is left: this keeps p digits in all. There should be p after the "
    "leading 1.",
    {"2 ** (p + 1)": "2**p", "p - 1": "p"},
)
low_precision_product.add_mistake(
    "rounds_the_result_too",
    "The factors are right, but this rounds the result too. The sums keep their full "
    "precision.",
    {
        "return short[0] @ short[1]": (
            "fraction, exponent = np.frexp(short[0] @ short[1])\n"
            "return np.ldexp(np.round(fraction * 2 ** (p + 1)), exponent - p - 1)"
        )
    },
)


@task(
    title="What the stopwatch says",
    points=2,
    statement=r"""
        At time 0, the host starts to launch some kernels on an idle device. Each launch
        takes it $\tau$, and kernel $i$ takes the device `c[i]`. If `waits[i]` is true,
        then after launching kernel $i$ the host does nothing until that kernel has
        finished. Return the time at which the host gets to the end of its program, and
        the time at which the device finishes.
    """,
    inputs=lambda rng, size: (
        durations(rng, size + 2),
        rng.permutation(size + 2) <= size // 3,
        draw.number(rng, 2, 5),
    ),
    hints=[
        "Keep two clocks, and move both for each kernel in turn.",
        "A kernel starts when it has been sent and the device is free. A wait moves "
        "the host's clock up to the device's.",
    ],
    explanation=r"""
        The first time is what a stopwatch in Python shows, and it is the truth only if
        the last kernel is waited for. A wait also empties the queue. The device then
        idles for a whole launch, and has no backlog to cover a run of short kernels.
    """,
)
def host_and_device_clocks(c: Array, waits: Array, tau: float) -> tuple[float, float]:
    """c and waits have shape (m,). Return the host's time and the device's."""
    host = device = 0.0
    for work, wait in zip(c, waits, strict=True):
        host += tau
        device = max(device, host) + work
        if wait:
            host = device
    return host, device


host_and_device_clocks.add_mistake(
    "ignores_the_waits",
    "Here the host never waits. After a wait, its next launch starts only when the "
    "device has caught up.",
    {
        "work, wait in zip(c, waits, strict=True)": "work in c",
        "if wait: host = device": "",
    },
)
host_and_device_clocks.add_mistake(
    "starts_before_it_is_sent",
    "Here a kernel can start as its launch begins. The device gets it only when the "
    "launch is over.",
    {"host += tau": "", "if wait:": "host += tau\nif wait:"},
)
host_and_device_clocks.add_mistake(
    "kernels_overlap",
    "Here a kernel starts as soon as it is sent, even if the one before is still "
    "running. A stream runs them one at a time.",
    {"max(device, host)": "host"},
)


def two_machines(rng: Generator, size: int) -> tuple[Any, ...]:
    """A CPU and a GPU, for which either of the GPU's limits may decide the tie."""
    cpu = draw.number(rng, 1, 5), draw.number(rng, 2, 3)
    host = draw.number(rng, 20, 40) if size % 2 else draw.number(rng, 6, 12)
    return *cpu, host, draw.number(rng, 8, 15), draw.number(rng, 0.2, 0.9)


@task(
    title="Break even, whatever the limit",
    kind="derive",
    points=3,
    statement=r"""
        A step on the CPU takes $\tau_0 + \gamma B$. On the GPU, the host needs the time
        `launches` for all of a step's launches, and the device needs $c_0 + c_1 B$. The
        GPU is slower at $B = 0$ on both counts, and $c_1 < \gamma$. The chapter assumed
        that it is launch-bound at the tie, and now it may not be. Treating $B$ as a
        real number, return the batch size at which a step in a long run takes the same
        time on both machines. Also return the limit of the GPU's speed-up as $B$ grows.
    """,
    inputs=two_machines,
    hints=[
        "The GPU's step is the longer of two times. So the CPU's line must rise above "
        "both.",
        "Find where it crosses each. Which of the two crossings is the tie?",
        "For a very large batch, only the terms in $B$ matter.",
    ],
    explanation=r"""
        The CPU's line passes the host's time at $(\text{launches} - \tau_0)/\gamma$,
        and the device's at $(c_0 - \tau_0)/(\gamma - c_1)$. The GPU wins only beyond
        both, so the tie is the larger. The speed-up tends to $\gamma/c_1$. A claim that
        a GPU is so many times faster is usually about this limit, and says nothing of
        the tie.
    """,
)
def gpu_break_even(
    tau_0: float, gamma: float, launches: float, c_0: float, c_1: float
) -> tuple[float, float]:
    """Return the batch size of the tie, and the speed-up for very large batches."""
    return max((launches - tau_0) / gamma, (c_0 - tau_0) / (gamma - c_1)), gamma / c_1


@gpu_break_even.mistake(
    "This is the chapter's tie, which is right only if the GPU is launch-bound there. "
    "The device's own time may be the longer."
)
def always_launch_bound(
    tau_0: float, gamma: float, launches: float, c_0: float, c_1: float
) -> tuple[float, float]:
    return (launches - tau_0) / gamma, gamma / c_1


@gpu_break_even.mistake(
    "This adds the host's time to the device's. In a long run they overlap, and a step "
    "takes the longer of the two."
)
def host_and_device_take_turns(
    tau_0: float, gamma: float, launches: float, c_0: float, c_1: float
) -> tuple[float, float]:
    return (launches + c_0 - tau_0) / (gamma - c_1), gamma / c_1


gpu_break_even.add_mistake(
    "takes_the_first_crossing",
    "This is the earlier of the two crossings. There the GPU is still held back by its "
    "other limit.",
    {"max": "min"},
)


@task(
    title="Send while you work",
    kind="derive",
    points=3,
    statement=r"""
        Some data takes the time `send` to cross the link, and then `work` to process.
        To overlap the two, cut it into $n$ equal chunks. The link carries them one
        after another, and each costs it an extra `delay` on top of its share of `send`.
        The device starts on a chunk when all of that chunk has arrived and it has
        finished the one before. For each $n$ from 1 to `most`, return the time at which
        the device finishes.
    """,
    inputs=lambda rng, size: (
        draw.number(rng, 2, 9),
        draw.number(rng, 5, 20),
        draw.number(rng, 0.3, 1.5),
        2 * size + 1,
    ),
    hints=[
        "This is the chapter's queue, with the link in the place of the host. What are "
        r"$\tau$ and $c_i$?",
        "With equal kernels, the last one that the device waits for is either the "
        "first or the last.",
        "One chunk's journey and one chunk's work overlap with nothing.",
    ],
    explanation=r"""
        A chunk takes $\tau = \text{delay} + \text{send}/n$ to arrive and
        $c = \text{work}/n$ to process, so the whole takes
        $\tau + c + (n - 1) \max\{\tau, c\}$. More chunks shrink the two ends that do
        not overlap, until the delays make the link the slower side. The best $n$ is
        usually small.
    """,
)
def chunked_transfer_times(send: float, work: float, delay: float, most: int) -> Array:
    """Return shape (most,). Entry 0 is for one chunk."""
    n = np.arange(1, most + 1)
    tau, c = delay + send / n, work / n
    return tau + c + (n - 1) * np.maximum(tau, c)


chunked_transfer_times.add_mistake(
    "overlaps_the_ends",
    "This overlaps everything. The device has nothing to do until the first chunk "
    "arrives, and the link is done before the last one is processed.",
    {"tau + c + (n - 1)": "n"},
)
chunked_transfer_times.add_mistake(
    "overlaps_nothing",
    "This overlaps nothing. The link carries the next chunk while the device works.",
    {"tau + c + (n - 1) * np.maximum(tau, c)": "n * (tau + c)"},
)
chunked_transfer_times.add_mistake(
    "the_link_keeps_up",
    "This lets the device work without a pause once it has started. If a chunk takes "
    "longer to arrive than to process, it waits for every one.",
    {"np.maximum(tau, c)": "c"},
)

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


def kernels_to_queue(rng: Generator, size: int) -> tuple[Any, ...]:
    work = durations(rng, size + 2, 40), durations(rng, size + 2)
    speeds = draw.number(rng, 8, 10), draw.number(rng, 1.5, 2.5)
    return *work, *speeds, draw.number(rng, 2, 4)


@task(
    title="A model of the GPU, from nothing",
    points={"durations": 1, "finishes": 1, "step": 1},
    statement=r"""
        A training step is $m$ kernels. Kernel $i$ does `flops[i]` flops, at $R$ a
        second, and moves `moved[i]` bytes, at $\beta$ a second. It does both at once,
        so the slower sets its duration. From time 0 the host launches the kernels in
        order, taking $\tau$ for each, and never waits. The device runs them one at a
        time, each as soon as its launch is complete and the one before has finished.
        Return each kernel's duration, and the time at which each finishes. Also return
        the time that a step takes on average in a very long run, in which the host goes
        straight on from each step to the next.
    """,
    inputs=kernels_to_queue,
    hints=[
        r"Counting from 0, the launch of kernel $i$ is complete at $(i + 1)\, \tau$.",
        "A kernel starts at the later of two times, so use a loop with a `max`.",
        "In a long run the host and the device work at once. Which has more to do?",
    ],
    explanation=r"""
        There are three maxima. The roofline gives $c_i$, the queue gives
        $f_{i+1} = \max\{f_i, (i + 1)\, \tau\} + c_i$, and a long run goes at the pace
        of the busier machine, $\max\{m \tau, \sum_i c_i\}$. The first step takes longer
        than that, because the device starts with an empty queue.
    """,
)
def gpu_timeline(
    flops: Array, moved: Array, R: float, beta: float, tau: float
) -> dict[str, Any]:
    """flops and moved have shape (m,).

    Return a dict: "durations" and "finishes", of shape (m,), and the number "step".
    """
    c = np.maximum(flops / R, moved / beta)
    f = [0.0]
    for i in range(len(c)):
        f.append(max(f[i], (i + 1) * tau) + c[i])
    return {"durations": c, "finishes": f[1:], "step": max(len(c) * tau, c.sum())}


gpu_timeline.add_edge(tau=0)
gpu_timeline.add_edge(tau=9)
gpu_timeline.add_edge(flops=[12], moved=[2])
gpu_timeline.add_edge(flops=[16, 48, 4, 8], moved=[4, 2, 1, 3], R=8, beta=2, tau=3)
gpu_timeline.add_mistake(
    "adds_both_times",
    "This adds the time for the flops to that for the bytes. The card does both at "
    "once.",
    {"np.maximum(flops / R, moved / beta)": "flops / R + moved / beta"},
)
gpu_timeline.add_mistake(
    "takes_the_shorter_time",
    "The quicker of the two sets the duration here. It is the slower that does.",
    {"np.maximum": "np.minimum"},
)
gpu_timeline.add_mistake(
    "starts_before_it_is_sent",
    "A kernel may start when its launch begins here. It must wait until that is "
    "complete.",
    {"(i + 1) * tau": "i * tau"},
)
gpu_timeline.add_mistake(
    "launch_after_each_kernel",
    "The host waits for each kernel before it launches the next. It should run ahead.",
    {"max(f[i], (i + 1) * tau)": "f[i] + tau"},
)
gpu_timeline.add_mistake(
    "device_never_idle",
    "After the first launch, the device never waits. It cannot start a kernel that has "
    "not been sent.",
    {"(i + 1) * tau": "tau"},
)
gpu_timeline.add_mistake(
    "kernels_overlap",
    "A kernel starts when it is launched, even if the one before is still running.",
    {"max(f[i], (i + 1) * tau)": "(i + 1) * tau"},
)
gpu_timeline.add_mistake(
    "step_from_an_empty_queue",
    "This is the time of the first step. In a long run, the next step's launches "
    "overlap it.",
    {"max(len(c) * tau, c.sum())": "f[-1]"},
)
gpu_timeline.add_mistake(
    "host_and_device_take_turns",
    "The step adds the host's time to the device's. They work at once.",
    {"max(len(c) * tau, c.sum())": "len(c) * tau + c.sum()"},
)
gpu_timeline.add_mistake(
    "queue_saves_nothing",
    "The step adds up the longer of each kernel and its launch. The queue lets a long "
    "kernel hide several launches.",
    {"max(len(c) * tau, c.sum())": "np.maximum(tau, c).sum()"},
)
gpu_timeline.add_mistake(
    "step_ignores_the_host",
    "The step counts only the device's time. The launches may take longer.",
    {"max(len(c) * tau, c.sum())": "c.sum()"},
)
gpu_timeline.add_mistake(
    "step_ignores_the_device",
    "The step counts only the launches. The kernels may take longer.",
    {"max(len(c) * tau, c.sum())": "len(c) * tau"},
)
gpu_timeline.add_mistake(
    "one_launch_a_step",
    "The step counts one launch. Each of its m kernels needs one.",
    {"max(len(c) * tau, c.sum())": "max(tau, c.sum())"},
)
gpu_timeline.add_mistake(
    "first_step_for_each_kernel",
    "This divides the first step's time by m. A step is all m kernels.",
    {"max(len(c) * tau, c.sum())": "f[-1] / len(c)"},
)
gpu_timeline.add_mistake(
    "launches_are_free",
    "The finishes leave out the launches. A kernel cannot start before it is sent.",
    {"max(f[i], (i + 1) * tau)": "f[i]"},
)
gpu_timeline.add_mistake(
    "starts_for_finishes",
    "These are the times at which the kernels start.",
    {"f[1:]": "f[1:] - c"},
)


@task(
    title="Under the roof",
    statement=r"""
        Some kernels run one after another. Kernel $i$ does `flops[i]` flops and moves
        `moved[i]` bytes. The card can do $R$ flops a second, and its memory has the
        bandwidth $\beta$. In the *roofline model*, a kernel computes and moves its
        bytes at once, so the slower of the two sets its time. Return the time for all
        of them together.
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


roofline_time.add_edge(flops=[8], moved=[2], R=8, beta=2)
roofline_time.add_edge(flops=[1, 16, 40], moved=[3, 4, 1], R=8, beta=2)
roofline_time.add_edge(flops=[4e12, 1e9], moved=[1e9, 8e10], R=2e13, beta=1e12)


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
roofline_time.add_mistake(
    "longest_kernel_only",
    "This is the longest kernel's time. They run one after another, so add them.",
    {".sum()": ".max()"},
)
roofline_time.add_mistake(
    "flops_only",
    "This counts only the arithmetic. A kernel may wait longer for its bytes.",
    {"np.maximum(flops / R, moved / beta)": "(flops / R)"},
)
roofline_time.add_mistake(
    "speeds_swapped",
    "R and β are swapped. Flops go at R, and bytes at β.",
    {"flops / R, moved / beta": "flops / beta, moved / R"},
)
roofline_time.add_mistake(
    "multiplies_by_the_speeds",
    "This multiplies by the speeds. A time is an amount over a speed.",
    {"flops / R, moved / beta": "flops * R, moved * beta"},
)
roofline_time.add_mistake(
    "speeds_for_times",
    "This adds up the kernels' speeds. Their times are wanted.",
    {"np.maximum(flops / R, moved / beta)": "np.minimum(R, beta * flops / moved)"},
)


@task(
    title="Count the products of a step",
    kind="derive",
    points=2,
    statement=r"""
        A network has the layer widths `sizes`, from the input to the output. Consider
        only the matrix products in one step of backpropagation, on a batch of $B$
        samples in float32, which takes 4 bytes a number. Each layer has one product on
        the way forward, and one for the gradient of its weights. Each but the first
        also has one that sends the errors back to the layer before. A product of an
        $M \times K$ matrix and a $K \times N$ one takes $2MKN$ flops. Return their
        total flops and their total bytes. Each product reads both of its factors once,
        and writes its result once.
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


product_flops_and_bytes.add_edge(B=1)
product_flops_and_bytes.add_edge(sizes=[4, 4, 4, 4])
product_flops_and_bytes.add_edge(sizes=[5, 1])
product_flops_and_bytes.add_edge(sizes=[78, 25, 10], B=32)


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
product_flops_and_bytes.add_mistake(
    "forward_only",
    "This counts one product for each layer. The way back has products too.",
    {"np.where(np.arange(len(d)) == 0, 2, 3)": "np.ones(len(d))"},
)
product_flops_and_bytes.add_mistake(
    "two_products_a_layer",
    "This counts two products for every layer. All but the first have three.",
    {"np.where(np.arange(len(d)) == 0, 2, 3)": "np.full(len(d), 2)"},
)
product_flops_and_bytes.add_mistake(
    "backward_only",
    "This counts only the way back. A step has the forward pass too.",
    {
        "np.where(np.arange(len(d)) == 0, 2, 3)": (
            "np.where(np.arange(len(d)) == 0, 1, 2)"
        )
    },
)
product_flops_and_bytes.add_mistake(
    "spares_the_last_layer",
    "This spares the last layer a product. It is the first that sends no error back.",
    {
        "np.where(np.arange(len(d)) == 0, 2, 3)": (
            "np.where(np.arange(len(d)) == len(d) - 1, 2, 3)"
        )
    },
)
product_flops_and_bytes.add_mistake(
    "one_matrix_not_counted",
    "The bytes leave out one of the three matrices of each product.",
    {"+ B * s": ""},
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


low_precision_product.add_edge(
    A=[[1.125, 1.375, -1.625, -1.875]], B=[[1], [2], [4], [8]], p=2
)
low_precision_product.add_edge(
    A=[[1, -4, 0.5]], B=[[1.25, 3], [2, 7], [-1.75, 0.3]], p=1
)
low_precision_product.add_edge(A=[[1000, 0.003], [-37, 0.11]], B=[[0.003], [1000]], p=3)
low_precision_product.add_edge(p=10)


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
low_precision_product.add_mistake(
    "ties_go_up",
    "A tie is rounded up here. It should go to the even neighbour, as np.round does.",
    {"np.round(fraction * 2 ** (p + 1))": "np.floor(fraction * 2 ** (p + 1) + 0.5)"},
)
low_precision_product.add_mistake(
    "rounds_down",
    "This rounds every entry down, and not to the nearest.",
    {"np.round(fraction * 2 ** (p + 1))": "np.floor(fraction * 2 ** (p + 1))"},
)
low_precision_product.add_mistake(
    "rounds_one_factor",
    "Only A is rounded. Both factors are.",
    {"short[0] @ short[1]": "short[0] @ B"},
)
low_precision_product.add_mistake(
    "decimal_digits",
    "This keeps p decimal places. A float keeps binary digits, counted from its "
    "leading one.",
    {"short[0] @ short[1]": "np.round(A, p) @ np.round(B, p)"},
)
low_precision_product.add_mistake(
    "fixed_point",
    "This rounds to multiples of 2⁻ᵖ. A float's digits are counted from its own "
    "leading one.",
    {"short[0] @ short[1]": "np.round(A * 2**p) @ np.round(B * 2**p) / 4**p"},
)


@task(
    title="What the stopwatch says",
    points=2,
    statement=r"""
        At time 0, the host starts to launch some kernels on an idle device. Each launch
        takes it $\tau$, and kernel $i$ takes the device `c[i]`. The device runs them in
        order, each as soon as its launch is complete and the one before has finished.
        If `waits[i]` is true, then after launching kernel $i$ the host does nothing
        until that kernel has finished. Return the time at which the host gets to the
        end of its program, and the time at which the device finishes.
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


host_and_device_clocks.add_edge(waits=False)
host_and_device_clocks.add_edge(waits=True)
host_and_device_clocks.add_edge(c=[3, 3, 3], waits=[0, 1, 0], tau=3)
host_and_device_clocks.add_edge(c=[5], waits=[1])
host_and_device_clocks.add_edge(c=[20, 1, 1], waits=[0, 0, 0])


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
host_and_device_clocks.add_mistake(
    "device_never_idle",
    "The device never waits here. It cannot start a kernel before the host has "
    "launched it.",
    {"max(device, host) + work": "device + work"},
)
host_and_device_clocks.add_mistake(
    "always_waits",
    "The host waits after every kernel here, whatever waits says.",
    {"if wait:": "if True:"},
)
host_and_device_clocks.add_mistake(
    "waits_turned_round",
    "The host waits where waits is false, and runs on where it is true.",
    {"if wait:": "if not wait:"},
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
        `launches` for all of a step's launches, and the device needs $c_0 + c_1 B$.
        They work at once, so in a long run the slower of them sets the time of a step.
        The GPU is slower at $B = 0$ on both counts, and $c_1 < \gamma$. Either the host
        or the device may be the slower at the tie. Treating $B$ as a real number,
        return the batch size at which a step in a long run takes the same time on both
        machines. Also return the limit of the GPU's speed-up as $B$ grows.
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


gpu_break_even.add_edge(tau_0=2, gamma=2, launches=10, c_0=8, c_1=0.5)
gpu_break_even.add_edge(tau_0=0)
gpu_break_even.add_edge(gamma=0.5, c_1=0.45)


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
gpu_break_even.add_mistake(
    "always_device_bound",
    "This supposes that the device sets the GPU's pace. At the tie, the launches may.",
    {
        "max((launches - tau_0) / gamma, (c_0 - tau_0) / (gamma - c_1))": (
            "(c_0 - tau_0) / (gamma - c_1)"
        )
    },
)
gpu_break_even.add_mistake(
    "device_time_held_still",
    "The device's time grows with B too, so the CPU gains on it at only γ − c₁.",
    {"(gamma - c_1)": "gamma"},
)
gpu_break_even.add_mistake(
    "cpu_overhead_left_out",
    "The tie leaves out τ₀, which the CPU pays at every step.",
    {"(launches - tau_0) / gamma, (c_0 - tau_0)": "launches / gamma, c_0"},
)
gpu_break_even.add_mistake(
    "speed_up_from_the_gap",
    "For large B, the times are nearly γB and c₁B. The speed-up is their ratio.",
    {"gamma / c_1": "gamma / (gamma - c_1)"},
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


chunked_transfer_times.add_edge(most=1)
chunked_transfer_times.add_edge(delay=0)
chunked_transfer_times.add_edge(send=4, work=8, delay=1)
chunked_transfer_times.add_edge(send=20, work=3)
chunked_transfer_times.add_edge(send=1, work=40, delay=0.1)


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
chunked_transfer_times.add_mistake(
    "delay_shared_out",
    "The delay is divided among the chunks. Each one pays all of it.",
    {"delay + send / n": "(delay + send) / n"},
)
chunked_transfer_times.add_mistake(
    "no_delay",
    "The delay is left out.",
    {"delay + send / n": "send / n"},
)
chunked_transfer_times.add_mistake(
    "one_chunk_too_many",
    "The slower stage is counted n times on top of one whole chunk. Only n − 1 chunks "
    "follow the first.",
    {"(n - 1) *": "n *"},
)
chunked_transfer_times.add_mistake(
    "the_device_keeps_up",
    "This supposes that the link is always the slower. The device may be.",
    {"np.maximum(tau, c)": "tau"},
)
chunked_transfer_times.add_mistake(
    "pace_of_the_quicker",
    "The quicker stage sets the pace here. It is the slower that does.",
    {"np.maximum": "np.minimum"},
)
chunked_transfer_times.add_mistake(
    "delay_paid_once",
    "The delay is paid only once. Every chunk pays it.",
    {
        "tau + c + (n - 1) * np.maximum(tau, c)": (
            "delay + (send + work) / n + (n - 1) * np.maximum(send, work) / n"
        )
    },
)
chunked_transfer_times.add_mistake(
    "last_chunk_not_processed",
    "One chunk's work is left out. The device still has the last chunk to do.",
    {"tau + c +": "tau +"},
)

"""Right answers that take another route than the references do."""

import numpy as np


def roofline_time(flops, moved, R, beta):
    return sum(F / min(R, beta * F / Q) for F, Q in zip(flops, moved, strict=True))


def product_flops_and_bytes(sizes, B):
    shapes = []
    for l in range(len(sizes) - 1):
        shapes += [(B, sizes[l], sizes[l + 1]), (sizes[l + 1], B, sizes[l])]
        if l > 0:
            shapes.append((B, sizes[l + 1], sizes[l]))
    flops = moved = 0
    for M, K, N in shapes:
        left, right = np.ones((M, K), "float32"), np.ones((K, N), "float32")
        flops += 2 * (left @ right).sum()
        moved += left.nbytes + right.nbytes + (left @ right).nbytes
    return flops, moved


def low_precision_product(A, B, p):
    gap_a, gap_b = (2 ** (np.floor(np.log2(abs(x))) - p) for x in (A, B))
    return (np.rint(A / gap_a) * gap_a) @ (np.rint(B / gap_b) * gap_b)


def host_and_device_clocks(c, waits, tau):
    """Each wait empties the queue, so each stretch has the chapter's closed form."""

    def finish(work):
        ends = ((k + 1) * tau + work[k:].sum() for k in range(len(work)))
        return max(ends, default=0)

    *waited, rest = np.split(c, np.flatnonzero(waits) + 1)
    start = sum(map(finish, waited))
    return start + tau * len(rest), start + finish(rest)


def gpu_break_even(tau_0, gamma, launches, c_0, c_1):
    def speed_up(B):
        return (tau_0 + gamma * B) / max(launches, c_0 + c_1 * B)

    low, high = 0, 1000
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if speed_up(middle) < 1 else (low, middle)
    return low, speed_up(1e12)


def chunked_transfer_times(send, work, delay, most):
    times = np.zeros(most)
    for n in range(1, most + 1):
        for arrival in np.cumsum([delay + send / n] * n):
            times[n - 1] = max(times[n - 1], arrival) + work / n
    return times


def gpu_timeline(flops, moved, R, beta, tau):
    c = np.where(flops * beta > moved * R, flops / R, moved / beta)
    m = len(c)
    ends = [
        max((j + 1) * tau + sum(c[j : i + 1]) for j in range(i + 1)) for i in range(m)
    ]
    return {"durations": c, "finishes": ends, "step": m * max(tau, c.mean())}

"""Right answers that take another route than the references do."""

import numpy as np


def owner_of_an_entry(rows, columns, r, c, n):
    entries = list(np.ndindex(rows, columns))
    blocks = [entries[start : start + n] for start in range(0, len(entries), n)]
    [b] = [b for b, block in enumerate(blocks) if (r, c) in block]
    return len(blocks), b, blocks[b].index((r, c))


def shared_after_block_max(z, n):
    """Place t is last written in the round whose half is the next power of two."""
    padded = np.concatenate([z, np.full(max(n - len(z), 0), z[0])])
    return np.array([padded[t :: 2 ** t.bit_length()].max() for t in range(n)])


def product_by_tiles(A, B, side):
    a, b = (np.pad(x, [(0, -size % side) for size in x.shape]) for x in (A, B))
    tiles = (x.reshape(len(x) // side, side, -1, side) for x in (a, b))
    C = np.einsum("IiKk,KkJj->IiJj", *tiles).reshape(len(a), -1)
    return C[: len(A), : B.shape[1]]


def graph_epoch_counts(N, B, D, G):
    full = N // B
    graphs = [G] * (full // G)
    if rest := full % G + (N % B > 0):
        graphs.append(rest)
    return len(graphs), sum(5 * D * steps + 1 for steps in graphs)


def merge_softmax_shares(top_a, S_a, top_b, S_b):
    top = np.where(top_a > top_b, top_a, top_b)
    return top, np.exp(np.logaddexp(top_a + np.log(S_a), top_b + np.log(S_b)) - top)


def eager_and_fused_bytes(program, kept):
    def traffic(rows, needed):
        inputs = set()
        for out, a, b in rows[::-1]:
            inputs = inputs - {out} | {a, b}
        return 4 * (len(inputs) + np.isin(needed, rows[:, 0]).sum())

    return sum(traffic(row[None], row[:1]) for row in program), traffic(program, kept)


def sum_by_blocks(x, n):
    def last_written(part, t):
        return part[t :: 2 ** t.bit_length()].sum()

    parts = [x[start : start + n] for start in range(0, len(x), n)]
    shared = [[last_written(part, t) for t in range(n)] for part in parts]
    return {"shared": shared, "total": sum(x)}

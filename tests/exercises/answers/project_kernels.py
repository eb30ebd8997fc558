"""A second right answer to each part, in another style than the reference's."""

import math
import operator

import numpy as np

from gradbook.exercises.simulator import cuda


def standardize_kernel(x, mean, std, out):
    i = cuda.grid(1)
    if i >= x.shape[0]:
        return
    out[i] = x[i] / std - mean / std


def add_bias_kernel(Z, b):
    column = cuda.blockDim.x * cuda.blockIdx.x + cuda.threadIdx.x
    row = cuda.blockDim.y * cuda.blockIdx.y + cuda.threadIdx.y
    if row in range(len(Z)) and column in range(b.size):
        Z[row][column] = b[column] + Z[row][column]


def block_reduce(value, combine):
    """A butterfly: in each round, every thread swaps with a partner."""
    me, distance = cuda.threadIdx.x, 1
    board = cuda.shared.array(shape=1024, dtype=np.float32)
    while distance < cuda.blockDim.x:
        board[me] = value
        yield cuda.syncthreads()
        value = combine(value, board[me ^ distance])
        yield cuda.syncthreads()
        distance *= 2
    return value


def sum_kernel(x, total):
    i, mine = cuda.threadIdx.x + cuda.blockIdx.x * cuda.blockDim.x, []
    while i < x.size:
        mine.append(x[i])
        i += cuda.blockDim.x * cuda.gridDim.x
    part = yield from block_reduce(math.fsum(mine), operator.add)
    if cuda.threadIdx.x == cuda.blockDim.x - 1:
        cuda.atomic.add(total, (0,), part)


def naive_product_kernel(A, B, C):
    column, row = cuda.grid(2)
    if row >= len(A) or column >= B.shape[1]:
        return
    C[row, column] = sum(a * B[k, column] for k, a in enumerate(A[row]))


def tiled_product_kernel(A, B, C):
    """Two sets of tiles, used in turn, need only one barrier a round."""
    side, (column, row) = cuda.blockDim.y, cuda.grid(2)
    x, y, depth, result = column % side, row % side, len(B), 0
    tiles = cuda.shared.array((2, 2, side, side), np.float64)
    for turn in range(math.ceil(depth / side)):
        left, right, start = tiles[turn % 2, 0], tiles[turn % 2, 1], turn * side
        if row < len(A) and start + x < depth:
            left[y, x] = A[row, start + x]
        if column < C.shape[1] and start + y < depth:
            right[x, y] = B[start + y, column]
        yield cuda.syncthreads()
        if row < len(A) and column < C.shape[1]:
            terms = range(min(side, depth - start))
            result += sum(left[y, k] * right[x, k] for k in terms)
    if row < len(A) and column < C.shape[1]:
        C[row, column] = result


def softmax_kernel(Z, P):
    z, p = Z[cuda.blockIdx.x], P[cuda.blockIdx.x]
    mine = range(cuda.threadIdx.x, len(z), cuda.blockDim.x)
    top = yield from block_reduce(max((z[k] for k in mine), default=z[0]), max)
    for k in mine:
        p[k] = math.exp(z[k] - top)
    total = yield from block_reduce(sum(p[k] for k in mine), operator.add)
    for k in mine:
        p[k] /= total


def cross_entropy_kernel(Z, y, losses, delta):
    """One reduction, by logaddexp, on entries that are kept in registers."""
    n = cuda.blockIdx.x
    mine = {k: Z[n, k] for k in range(cuda.threadIdx.x, Z.shape[1], cuda.blockDim.x)}
    share = np.logaddexp.reduce([-math.inf, *mine.values()])
    log_total = yield from block_reduce(share, np.logaddexp)
    for k, z in mine.items():
        error = math.exp(z - log_total)
        if k == y[n]:
            losses[n], error = log_total - z, error - 1
        delta[n, k] = error / cuda.gridDim.x


def adam_kernel(theta, g, m, s, t, alpha, beta1, beta2, eps):
    for i in range(cuda.grid(1), theta.size, cuda.gridsize(1)):
        slope, first, second = g[i], m[i], s[i]
        first += (1 - beta1) * (slope - first)
        second += (1 - beta2) * (slope * slope - second)
        m[i], s[i] = first, second
        scale = math.sqrt(second) / math.sqrt(1 - beta2**t) + eps
        theta[i] = theta[i] - alpha / (1 - beta1**t) * first / scale

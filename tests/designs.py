"""One small model of every kind, with data for it."""

import numpy as np

import gradbook as gb
from gradbook import layers as nn
from gradbook.activations import ACTIVATIONS
from gradbook.autodiff import maximum
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork

N = 23
rng = np.random.default_rng(0)
ROWS, LABELS = rng.normal(size=(N, 4)), rng.integers(3, size=N)
IMAGES, TOKENS = rng.normal(size=(N, 2, 5, 4)), rng.integers(5, size=N + 4)
MASK = rng.random((5, 4)) < 0.6


class Positions(nn.Layer):
    """A layer of a user's own."""

    def __init__(self, length, width):
        self.weight = nn.Parameter(np.linspace(-1, 1, width), (length, width))

    def forward(self, x):
        return x + self.weight, None

    def backward(self, G, saved):
        self.grad["weight"] += G.sum(axis=0)
        return G


def maxout(x, W, V, b):
    h = (x @ W).reshape(-1, 3, 2).max(axis=2)[:, :, 0]
    return maximum(h, -0.3).apply(ACTIVATIONS["tanh"]) @ V + b


def function(**options):
    W, V = (np.random.default_rng(1).normal(size=s) for s in [(4, 6), (3, 3)])
    return gb.Model([nn.Function(maxout, W=W, V=V, b=np.zeros(3))], **options)


def convolutions(**options):
    first = [nn.Conv2d(2, 3, 3, padding=1, bias=False), nn.BatchNorm2d(3), nn.ReLU()]
    rest = [nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.3), nn.Linear(12, 3)]
    return gb.Model(first + rest, **options)


def transformer(*positions, **options):
    words, head = nn.Embedding(5, 4), nn.Linear(4, 5)
    head.weight = words.weight
    attend = nn.SelfAttention(4, 2, dropout=0.2, bias=False, causal=True)
    block = nn.Residual(nn.LayerNorm(4), attend, nn.Dropout(0.1))
    return gb.Model([words, *positions, block, head], **options)


# For each: a function of the usual options, and X and y.
DESIGNS = {
    "chain": (lambda **o: gb.Network([4, 5, 3], **o), ROWS, LABELS),
    "wired": (
        lambda **o: WiredNetwork([4, 5, 3], skips=[(0, 2)], masks={(0, 1): MASK}, **o),
        ROWS,
        LABELS,
    ),
    "recurrent": (lambda **o: RecurrentNetwork([4, 3, 3], **o), IMAGES[:, 0], LABELS),
    "convolutions": (convolutions, IMAGES, LABELS),
    "autoencoder": (
        lambda **o: gb.Model([nn.Conv2d(2, 2, 1), nn.Tanh()], "squared_error", **o),
        IMAGES,
        np.tanh(IMAGES),
    ),
    "transformer": (transformer, *gb.windows(TOKENS, 4, stride=1)),
    "own layer": (
        lambda **o: transformer(Positions(4, 4), **o),
        *gb.windows(TOKENS, 4, stride=1),
    ),
    "function": (function, ROWS, LABELS),
}
OWN_CODE = {"own layer", "function"}


def made(name, **options):
    make, X, y = DESIGNS[name]
    return make(**{"dtype": "float64", "weight_decay": 0.01} | options), X, y


def contents(net):
    """Every number of the model, in one vector."""
    return np.concatenate([array.ravel() for array in net.state_dict().values()])

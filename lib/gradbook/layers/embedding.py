"""A table with a vector for each token."""

from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module
from gradbook.layers.layer import Layer
from gradbook.layers.slots import Parameter
from gradbook.parameters import Shape
from gradbook.support import inputs


class Embedding(Layer):
    """Token t becomes row t of the weight, along a new last axis.

    Args:
        padding_idx: A token whose row starts at zero and gets no gradient.
    """

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        self.num_embeddings = inputs.whole_number(num_embeddings, "num_embeddings", 1)
        self.embedding_dim = inputs.whole_number(embedding_dim, "embedding_dim", 1)
        if padding_idx is not None:
            rows = self.num_embeddings
            if inputs.whole_number(padding_idx, "padding_idx", -rows) >= rows:
                raise ValueError(f"padding_idx must be below {rows}, not {padding_idx}")
            padding_idx = int(padding_idx) % rows
        self.padding_idx = padding_idx
        self.weight = Parameter(self._start, (num_embeddings, embedding_dim))

    def _start(self, rng: "np.random.Generator", shape: Shape) -> Array:
        table = rng.standard_normal(shape)
        if self.padding_idx is not None:
            table[self.padding_idx] = 0
        return table

    def forward(self, x: Array) -> tuple[Array, Array]:
        tokens = self._tokens(x)
        return self.weight[tokens], tokens

    def backward(self, G: Array, tokens: Array) -> Any:
        xp, D = array_module(G), self.embedding_dim
        if self.padding_idx is not None:
            G = G * (tokens != self.padding_idx)[..., None]
        # A row gets the sum over its token's places. `+=` would keep only one of them.
        entries = tokens[..., None] * D + xp.arange(D)
        xp.add.at(self.grad["weight"].reshape(-1), entries.ravel(), G.ravel())
        return xp.zeros(tokens.shape, G.dtype) if self.sends_back else None

    def _tokens(self, x: Array) -> Array:
        """The model hands on floats. As an index, a wrong one could wrap in silence."""
        rows, exact = self.num_embeddings, 2 ** (np.finfo(x.dtype).nmant + 1)
        if rows > exact:
            raise ValueError(
                f"{x.dtype} cannot tell more than {exact:,} tokens apart; use "
                "dtype='float64'"
            )
        bad = (x < 0) | (x >= rows) | (x != array_module(x).floor(x))
        if self.step.finds(bad) if self.step else bad.any():
            token = str(x.ravel()[int(bad.argmax())]).removesuffix(".0")
            raise ValueError(
                f"a token must be a whole number from 0 to {rows - 1}, not {token}"
            )
        return x.astype("int64")

"""The two passes when a layer may be fed by any earlier layers. Rows are samples."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import Any, TypeAlias

from gradbook.activations import Elementwise
from gradbook.arrays import Array
from gradbook.parameters import Parameters

Link: TypeAlias = tuple[int, int]  # (k, l): from layer k to layer l
Gradients: TypeAlias = tuple[dict[Link, Array], list[Array]]  # of links, and biases


class LinkedParameters(Parameters):
    """A chain's parameters, and a matrix for each `extra` link, in one vector `flat`.

    Attributes:
        links: ``links[k, l]`` holds the weights from layer k to layer l, with a row
            for each unit of l. So ``links[l, l + 1]`` is ``weights[l]``. Write into
            one with ``links[k, l][...] = values``.
    """

    extra: Sequence[Link]
    links: Mapping[Link, Array]

    def __init__(
        self, sizes: Sequence[int], extra: Sequence[Link], flat: Array
    ) -> None:
        chain = list(pairwise(range(len(sizes))))
        views, start = {}, 0
        for k, l in [*chain, *extra]:
            end = start + sizes[l] * sizes[k]
            views[k, l], start = flat[start:end].reshape(sizes[l], sizes[k]), end
        vars(self).update(extra=extra, links=MappingProxyType(views))
        self._lay_out(sizes, flat, [views[link] for link in chain], start)

    def like(self, flat: Array) -> "LinkedParameters":
        return LinkedParameters(self.sizes, self.extra, flat)

    def named(self) -> dict[str, Array]:
        extra = {f"links[{k}, {l}]": self.links[k, l] for k, l in self.extra}
        return super().named() | extra

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkedParameters, (self.sizes, self.extra, self.flat)


def forward(
    theta: LinkedParameters, X: Array, f: Elementwise
) -> tuple[list[Array], list[Array]]:
    """Every layer's weighted sums Z[l], and the activations A[l] that feed others."""
    W, b, D = theta.links, theta.biases, len(theta.biases)
    Z, A = [X], [X]
    for l in range(1, D + 1):
        Z.append(sum(A[k] @ W[k, l].T for k in range(l) if (k, l) in W) + b[l - 1])
        if l < D:
            A.append(f(Z[l]))
    return Z, A


def backward(
    theta: LinkedParameters,
    Z: list[Array],
    A: list[Array],
    delta: Array,
    f_prime: Elementwise,
) -> Gradients:
    """Carry the output's δ back along every link."""
    W, D = theta.links, len(theta.biases)
    Delta = {D: delta}
    for k in reversed(range(1, D)):
        blame = sum(Delta[l] @ W[k, l] for l in Delta if (k, l) in W)
        Delta[k] = blame * f_prime(Z[k])
    by_link = {(k, l): Delta[l].T @ A[k] for k, l in W}
    return by_link, [Delta[l].sum(axis=0) for l in range(1, D + 1)]

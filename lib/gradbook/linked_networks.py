"""Networks that are more than a chain: with masks and skip links, or with a loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gradbook import backprop, recurrent, wiring
from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices
from gradbook.initializers import INITIALIZERS, Initializer, he, xavier
from gradbook.losses import weighted
from gradbook.network import BLOCK_ROWS, Network, checked_sizes
from gradbook.parameters import Parameters, parameter_count
from gradbook.support import inputs, overrides
from gradbook.wiring import Gradients, Link, LinkedParameters


class LinkedNetwork(Network, ABC):
    """What both kinds share: extra links and masks. Each brings its two passes."""

    theta: LinkedParameters

    def __init__(
        self,
        sizes: list[int],
        activation: str,
        loss: str,
        extra: list[Link],
        masks: Mapping[Link, Any] | None,
        init: str | Initializer | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(sizes, activation, loss, init="zeros", seed=seed, **options)
        count = parameter_count(sizes) + sum(sizes[k] * sizes[l] for k, l in extra)
        with devices.explaining_full_memory():
            flat = devices.module_for(self.device).zeros(count, self.dtype)
            self.theta = LinkedParameters(self.sizes, extra, flat)
            self.mask = self.theta.like(flat + 1)
        if not isinstance(masks, Mapping | None):
            raise ValueError("masks must be a dictionary, such as {(0, 1): matrix}")
        for link, values in (masks or {}).items():
            self._set_mask(link, values)
        if init is not None and not callable(init):
            init = inputs.choice(init, INITIALIZERS, "init")
        self._start(init, np.random.default_rng(seed))

    def _set_mask(self, link: Link, values: Any) -> None:
        if link not in self.mask.links:
            known = ", ".join(map(str, self.mask.links))
            raise ValueError(f"masks names {link!r}, but the links are {known}")
        view, name = self.mask.links[link], f"masks[{link}]"
        mask = inputs.numbers(values, name)
        if mask.shape != view.shape:
            raise ValueError(
                f"{name} has shape {mask.shape}, but needs {view.shape}: a row for "
                "each unit that the link enters, and a column for each that it leaves"
            )
        if ((mask != 0) & (mask != 1)).any():
            raise ValueError(f"{name} must hold only 0 and 1, or False and True")
        view[...] = devices.to_device(mask, self.device)

    def _draw(
        self, links: list[Link], draw: Initializer, rng: np.random.Generator
    ) -> None:
        """Draw links into one layer as one matrix, scaled up where a mask thins it."""
        M = np.hstack([to_host(self.mask.links[link]) for link in links])
        fan_in = np.maximum(M.sum(axis=1, keepdims=True), 1)
        W = M * draw(rng, *M.shape) * np.sqrt(M.shape[1] / fan_in)
        for k, l in links:
            part, W = np.hsplit(W, [self.sizes[k]])
            self.theta.links[k, l][...] = devices.to_device(part, self.device)

    @abstractmethod
    def _start(self, init: Initializer | None, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def _forward(
        self, theta: LinkedParameters, X: Array
    ) -> tuple[list[Array], list[Array]]: ...

    @abstractmethod
    def _backward(
        self,
        theta: LinkedParameters,
        X: Array,
        Z: list[Array],
        A: list[Array],
        delta: Array,
    ) -> Gradients: ...

    def objective_at(
        self,
        theta: Parameters,
        X: Array,
        y: Array,
        grad: Parameters,
        sample_weight: Array | None = None,
    ) -> Array:
        xp, N, loss = array_module(X), len(X), self.loss_function()
        if sample_weight is not None:
            loss = weighted(loss, sample_weight)
        # `train` may hand over a vector cut up as for a chain, so cut it up afresh.
        theta, grad = self._masked(theta.flat), self.theta.like(grad.flat)
        X = X.astype(self.dtype, copy=False)
        Z, A = self._forward(theta, X)
        J, delta = loss(Z[-1], y)
        by_link, by_bias = self._backward(theta, X, Z, A, delta / N)
        for link, G in by_link.items():
            xp.multiply(self.mask.links[link], G, out=grad.links[link])
        for l, G in enumerate(by_bias):
            xp.multiply(self.mask.biases[l], G, out=grad.biases[l])
        if self.weight_decay:
            grad.all_weights += self.weight_decay * theta.all_weights
        return J.sum() / N + backprop.penalty(theta, self.weight_decay)

    @devices.explaining_full_memory()
    def last_sums(self, X: Array) -> Array:
        theta, blocks = self._masked(self.theta.flat), []
        for start in range(0, len(X), BLOCK_ROWS):
            block = devices.to_device(X[start : start + BLOCK_ROWS], self.device)
            Z, _ = self._forward(theta, block.astype(self.dtype, copy=False))
            blocks.append(Z[-1])
        return array_module(theta.flat).concatenate(blocks)

    def objective_of(self, z: Array, y: Array) -> float:
        J, _ = self.loss_function()(z, y)
        penalty = backprop.penalty(self._masked(self.theta.flat), self.weight_decay)
        return float(J.mean(dtype="float64") + penalty)

    def require_chain(self, what: str, any_objective: bool = False) -> None:
        raise ValueError(f"{what} needs a plain Network, not a {type(self).__name__}")

    def _masked(self, flat: Array) -> LinkedParameters:
        return self.theta.like(self.mask.flat * flat)

    def settings(self) -> dict[str, Any]:
        masks = self.mask.links.items()
        lists = {link: M.astype(bool).tolist() for link, M in masks if not M.all()}
        return super().settings() | {"masks": lists}

    def __repr__(self) -> str:
        links = list(self.theta.links)
        kept = f"{int(self.mask.all_weights.astype(bool).sum()):,} weights"
        return f"<{type(self).__name__} {self.sizes}, links {links}, {kept}>"


class WiredNetwork(LinkedNetwork):
    """A `Network` in which links may skip layers, and weights may be missing.

    With neither, it is the `Network` of the same arguments, starting weights included.
    The weights from layer k to layer l are ``net.theta.links[k, l]``.

    Args:
        skips: Pairs ``(k, l)``, each a link from layer k straight to layer l. Every
            layer is also linked to the next.
        masks: For any link ``(k, l)``, a matrix of its weights' shape, with 1 where
            there is a weight and 0 where there is none.
        options: The other arguments of `Network`.
    """

    def __init__(
        self,
        sizes: Iterable[int],
        activation: str = "relu",
        loss: str = "cross_entropy",
        *,
        skips: Iterable[Link] = (),
        masks: Mapping[Link, Any] | None = None,
        **options: Any,
    ) -> None:
        sizes = checked_sizes(sizes)
        extra = _checked_skips(skips, len(sizes) - 1)
        super().__init__(sizes, activation, loss, extra, masks, **options)

    def _start(self, init: Initializer | None, rng: np.random.Generator) -> None:
        feeds = [self.activation] * (len(self.sizes) - 2) + [self.output or "identity"]
        for l, name in enumerate(feeds, start=1):
            draw = init or (he if ACTIVATIONS[name].rectifier else xavier)
            self._draw([link for link in self.theta.links if link[1] == l], draw, rng)

    def _forward(
        self, theta: LinkedParameters, X: Array
    ) -> tuple[list[Array], list[Array]]:
        return wiring.forward(theta, X, ACTIVATIONS[self.activation].f)

    def _backward(
        self,
        theta: LinkedParameters,
        X: Array,
        Z: list[Array],
        A: list[Array],
        delta: Array,
    ) -> Gradients:
        return wiring.backward(theta, Z, A, delta, ACTIVATIONS[self.activation].f_prime)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"skips": list(self.theta.extra)}


class RecurrentNetwork(LinkedNetwork):
    """One hidden layer that feeds itself. It reads a sequence, and then answers once.

    X has the shape (samples, ticks, features), with any number of ticks. The weights
    of the loop are ``net.theta.links[1, 1]``. Train it with `ClippedSGD`. Unless
    `init` is given, each link starts with the variance 1 / (units that it leaves).

    Args:
        sizes: The number of features at each tick, of hidden units, and of outputs.
        masks: As for `WiredNetwork`.
        options: The other arguments of `Network`.
    """

    def __init__(
        self,
        sizes: Iterable[int],
        activation: str = "tanh",
        loss: str = "cross_entropy",
        *,
        masks: Mapping[Link, Any] | None = None,
        **options: Any,
    ) -> None:
        sizes = checked_sizes(sizes)
        if len(sizes) != 3:
            raise ValueError(f"sizes must be [features, hidden, outputs], not {sizes}")
        super().__init__(sizes, activation, loss, [(1, 1)], masks, **options)

    def _start(self, init: Initializer | None, rng: np.random.Generator) -> None:
        # Each link alone, or a few inputs would be drowned out by many hidden units.
        for link in self.theta.links:
            self._draw([link], init or _unit_gain, rng)

    def _forward(
        self, theta: LinkedParameters, X: Array
    ) -> tuple[list[Array], list[Array]]:
        return recurrent.forward(theta, X, ACTIVATIONS[self.activation].f)

    def _backward(
        self,
        theta: LinkedParameters,
        X: Array,
        Z: list[Array],
        A: list[Array],
        delta: Array,
    ) -> Gradients:
        f_prime = ACTIVATIONS[self.activation].f_prime
        return recurrent.backward(theta, X, Z, A, delta, f_prime)

    def _checked_features(self, X: Array, name: str) -> Array:
        X = inputs.numbers(X, name, self.dtype)
        if X.ndim != 3 or X.shape[2] != self.sizes[0]:
            raise ValueError(
                f"{name} has shape {X.shape}, but this network reads sequences of "
                f"shape (samples, ticks, {self.sizes[0]})"
            )
        return X


def _unit_gain(rng: np.random.Generator, n_out: int, n_in: int) -> Array:
    return rng.normal(0, np.sqrt(1 / n_in), size=(n_out, n_in))


def _checked_skips(skips: Iterable[Link], D: int) -> list[Link]:
    try:
        pairs = [(k, l) for k, l in skips]
    except (TypeError, ValueError):
        raise ValueError(f"skips must list pairs (k, l), not {skips!r}") from None
    links: list[Link] = []
    for pair in pairs:
        k, l = (inputs.whole_number(layer, "a layer in skips", 0) for layer in pair)
        if not k + 2 <= l <= D:
            raise ValueError(
                f"the skip {k, l} must go forward by two layers or more, and end no "
                f"later than the output, which is layer {D}"
            )
        if (k, l) in links:
            raise ValueError(f"the skip {k, l} is listed twice")
        links.append((k, l))
    return links


overrides.remember(WiredNetwork, RecurrentNetwork)

"""A fully connected network: its parameters, and the formulas that it uses."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradbook import backprop
from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.base_model import BLOCK_ROWS, BaseModel
from gradbook.initializers import INITIALIZERS, Initializer, he, xavier
from gradbook.losses import Loss, cross_entropy_for, squared_error
from gradbook.parameters import Fixed, Layers, Parameters, Shape, parameter_count
from gradbook.support import inputs


class Network(BaseModel):
    """Layers of neurons, each layer fed by the whole of the one before.

    ``Network([n, K])`` is softmax regression, and ``Network([n, 1])`` is logistic
    regression. The parameters, `activation`, `output` and `weight_decay` may be
    assigned later, and the rest is fixed. `BaseModel` has most of the methods.

    Args:
        sizes: The width of each layer, from the input to the output.
        activation: The hidden layers' function: "relu", "sigmoid", "tanh",
            "leaky_relu", "softplus", "gelu" or "identity".
        loss: "cross_entropy", for class labels, or "squared_error".
        output: Under squared error, the output layer's function ("identity" if
            not given). Cross-entropy takes logits, and has none.
        weight_decay: The strength λ of the penalty on the weights.
        init: "xavier", "he", "zeros", or a function ``(rng, n_out, n_in)`` that
            returns a matrix. If not given, He's scale serves the layers that feed
            ReLU or a relative, and Xavier's the rest. Biases start at zero.
        dtype: "float32" or "float64".
        device: "cpu", "gpu", or "auto" for the GPU if one works. The parameters
            and gradients live there. Data may be on either device, and predictions
            come back to the one that the data is on.
        seed: Fixes the starting weights.
    """

    theta: Parameters
    is_chain = True

    def __init__(
        self,
        sizes: Iterable[int],
        activation: str = "relu",
        loss: str = "cross_entropy",
        *,
        output: str | None = None,
        weight_decay: float = 0.0,
        init: str | Initializer | None = None,
        dtype: Any = "float32",
        device: str = "cpu",
        seed: int = 0,
    ) -> None:
        self.sizes: list[int] = Fixed(checked_sizes(sizes))
        super().__init__(loss, weight_decay, dtype, device)
        self.activation, self.output = activation, output
        if init is not None and not callable(init):
            init = inputs.choice(init, INITIALIZERS, "init")
        self._start(init, np.random.default_rng(inputs.whole_number(seed, "seed", 0)))

    def _start(self, init: Initializer | None, rng: "np.random.Generator") -> None:
        self.theta = Parameters(self.sizes, self._zeros(parameter_count(self.sizes)))
        for l, draw in enumerate(self._initializers(init)):
            self.weights[l] = draw(rng, self.sizes[l + 1], self.sizes[l])

    def _initializers(self, init: Initializer | None) -> list[Initializer]:
        feeds = map(ACTIVATIONS.__getitem__, self._functions())
        return [init or (he if f.rectifier else xavier) for f in feeds]

    def _functions(self) -> list[str]:
        return [self.activation] * (len(self.sizes) - 2) + [self.output or "identity"]

    def forward(self, theta: Any, X: Array, training: bool) -> tuple[Array, Any]:
        Z, A = backprop.forward(theta, X, ACTIVATIONS[self.activation].f)
        return Z[-1], (Z, A)

    def backward(self, theta: Any, saved: Any, delta: Array, grad: Any) -> None:
        Z, A = saved
        f_prime = ACTIVATIONS[self.activation].f_prime
        backprop.backward(theta, Z, A, delta, f_prime, grad)

    def loss_function(self) -> Loss:
        if self.output:
            return partial(squared_error, output=ACTIVATIONS[self.output])
        return cross_entropy_for(self.sizes[-1])

    def output_shape(self, X: Array, name: str) -> Shape:
        if inputs.matrix(X, name).shape[1] != self.sizes[0]:
            raise ValueError(
                f"{name} has {X.shape[1]} columns (features), but the network has "
                f"{self.sizes[0]} inputs"
            )
        return (self.sizes[-1],)

    def checked_data(self, X: Array, y: Array, prefix: str = "") -> tuple[Array, Array]:
        X, y = super().checked_data(X, y, prefix)
        return X, y.astype("int64" if self.classifies else self.dtype, copy=False)

    def rows_at_once(self, X: Array) -> int:
        if self.device == "cpu":
            return BLOCK_ROWS
        numbers = 2 * sum(self.sizes)  # Z and A
        return devices.spare_gpu_bytes() // (numbers * self.theta.flat.itemsize) + 1

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "activation":
            inputs.choice(value, ACTIVATIONS, name)
        elif name == "output":
            value = self._checked_output(value)
        super().__setattr__(name, value)

    def _checked_output(self, output: str | None) -> str | None:
        if not self.classifies:
            inputs.choice(output := output or "identity", ACTIVATIONS, "output")
        elif output is not None:
            raise ValueError(
                "output= needs loss='squared_error': cross-entropy takes logits and "
                "applies the sigmoid or softmax itself"
            )
        return output

    @property
    def weights(self) -> Layers:
        """``weights[l]`` has shape (units out, units in), and can be written to."""
        return self.theta.weights

    @weights.setter
    def weights(self, values: Sequence[Array]) -> None:
        self.theta.weights[:] = values

    @property
    def biases(self) -> Layers:
        """``biases[l]`` has one entry for each unit out, and can be written to."""
        return self.theta.biases

    @biases.setter
    def biases(self, values: Sequence[Array]) -> None:
        self.theta.biases[:] = values

    def parts(self) -> list[tuple[str, int]]:
        layers = zip(self.weights, self._functions(), strict=True)
        return [
            (f"{l}: {W.shape[1]} to {len(W)}, {f}", W.size + len(W))
            for l, (W, f) in enumerate(layers)
        ]

    def settings(self) -> dict[str, Any]:
        own = {"sizes": list(self.sizes), "activation": self.activation}
        return own | {"loss": self.loss, "output": self.output} | super().settings()

    def __repr__(self) -> str:
        shown = self.settings() | {"device": self.device == "gpu" and self.device}
        arguments = (f"{k}={v!r}" for k, v in shown.items() if v)
        return f"{type(self).__name__}({', '.join(arguments)})"


def checked_sizes(sizes: Iterable[int]) -> list[int]:
    widths = list(sizes) if isinstance(sizes, Iterable) else []
    if len(widths) < 2:
        raise ValueError(f"sizes must list at least two layer widths, not {sizes!r}")
    return [inputs.whole_number(width, "each of sizes", 1) for width in widths]

"""A fully connected network: its parameters, and the formulas that it uses."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from io import IOBase
from types import ModuleType
from typing import Any, Self

import numpy as np

from gradbook import backprop
from gradbook.activations import ACTIVATIONS, sigmoid
from gradbook.arrays import Array, array_module
from gradbook.backends import devices
from gradbook.initializers import INITIALIZERS, Initializer, he, xavier
from gradbook.losses import Loss, cross_entropy_for, softmax, squared_error, weighted
from gradbook.parameters import Fixed, Layers, Parameters, parameter_count
from gradbook.support import inputs, overrides

MAX_PARAMETERS = 10**9
BLOCK_ROWS = 1024  # evaluating in blocks keeps the hidden layers' memory constant
FIXED = {"sizes", "loss", "classifies", "dtype", "device"}

# The methods behind the objective: as it is trained, and as it is reported.
TRAINED = {"loss_and_gradient", "objective_at", "loss_function"}
REPORTED = {"objective", "objective_of"}


class Network:
    """Layers of neurons, each layer fed by the whole of the one before.

    ``Network([n, K])`` is softmax regression, and ``Network([n, 1])`` is logistic
    regression. The objective is the mean loss over the samples, plus
    ``weight_decay / 2`` times the sum of the squared weights.

    The parameters, `activation`, `output` and `weight_decay` may be assigned later, and
    the rest is fixed. To change what is trained, override ``objective_at``.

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

    Attributes:
        theta: The parameters. ``theta.flat`` is all of them as one vector.
    """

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
        self.activation, self.loss = activation, loss
        self.classifies = inputs.choice(
            loss, {"cross_entropy": True, "squared_error": False}, "loss"
        )
        self.output, self.weight_decay = output, weight_decay
        self.dtype = inputs.choice(
            np.dtype(dtype).name, {"float32": "float32", "float64": "float64"}, "dtype"
        )
        self.device = devices.chosen(device)
        with devices.explaining_full_memory():
            xp = devices.module_for(self.device)
            flat = xp.zeros(parameter_count(self.sizes), self.dtype)
        self.theta = Parameters(self.sizes, flat)
        self._initialize(init, inputs.whole_number(seed, "seed", 0))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and name in vars(self) and value != vars(self)[name]:
            remedy = "use copy(device)" if name == "device" else "make a new one"
            raise AttributeError(f"a network's {name} cannot be changed; {remedy}")
        if name == "activation":
            inputs.choice(value, ACTIVATIONS, name)
        elif name == "output":
            value = self._checked_output(value)
        elif name == "weight_decay":
            value = inputs.non_negative(value, name)
        elif name == "theta" and name in vars(self):
            self._check_replacement(value)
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

    def _check_replacement(self, theta: Any) -> None:
        def layout(theta: Parameters) -> set[tuple[Any, ...]]:
            views = theta.named().items()
            return {(k, a.shape, a.dtype, devices.device_of(a)) for k, a in views}

        if not (
            isinstance(theta, Parameters)
            and list(theta.sizes) == self.sizes
            and layout(theta) >= layout(self.theta)
            and theta.flat.flags.c_contiguous
        ):
            raise ValueError(
                "theta must be the Parameters of a network with the same layers, dtype "
                "and device; to copy numbers in, assign them to theta.flat"
            )

    def _initialize(self, init: str | Initializer | None, seed: int) -> None:
        if init is not None and not callable(init):
            init = inputs.choice(init, INITIALIZERS, "init")
        rng = np.random.default_rng(seed)
        feeds = [self.activation] * (len(self.sizes) - 2) + [self.output or "identity"]
        for l, name in enumerate(feeds):
            draw = init or (he if ACTIVATIONS[name].rectifier else xavier)
            self.weights[l] = draw(rng, self.sizes[l + 1], self.sizes[l])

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

    @devices.explaining_full_memory()
    def loss_and_gradient(self, X: Array, y: Array) -> tuple[float, Parameters]:
        """The objective, and its gradient as ``grad.weights`` and ``grad.biases``."""
        X, y = self.checked_data(X, y)
        grad = self.theta.empty_like()
        return float(self.objective_at(self.theta, X, y, grad)), grad

    def objective(self, X: Array, y: Array) -> float:
        """The objective alone: the mean loss, plus the penalty on the weights."""
        X, y = self.checked_data(X, y)
        return self.objective_of(self.last_sums(X), y)

    def predict(self, X: Array) -> Array:
        """Class labels; under squared error, a row of outputs for each sample."""
        return self.predictions_of(self.logits(X))

    def probabilities(self, X: Array) -> Array:
        """A row of class probabilities for each sample; two, if there is one output."""
        self._need_classes("probabilities")
        z = self.logits(X)
        if self.sizes[-1] == 1:
            return sigmoid(array_module(z).hstack([-z, z]))
        return softmax(z)

    def accuracy(self, X: Array, y: Array) -> float:
        """The fraction of the samples whose label is predicted."""
        self._need_classes("accuracy")
        X, y = self.checked_data(X, y)
        return float((self.predictions_of(self.last_sums(X)) == y).mean())

    def logits(self, X: Array) -> Array:
        """The output layer's weighted sums, a row for each sample."""
        X = self._checked_features(X, "X")
        return devices.to_device(self.last_sums(X), devices.device_of(X))

    def copy(self, device: str | None = None) -> Self:
        """An equal network of the same class, on this device or another.

        The copy is deep: it shares neither parameters nor a subclass's attributes.
        """
        return self.converted(devices.chosen(device or self.device), self.dtype)

    @devices.explaining_full_memory()
    def converted(self, device: str, dtype: str) -> Self:
        """A copy whose parameters have this device and type."""
        made: dict[int, Any] = {}  # what `deepcopy` is to use, in place of a plain copy
        for old in vars(self).values():
            if isinstance(old, Parameters):
                new = old.like(devices.to_device(old.flat, device).astype(dtype))
                made |= zip(map(id, _parts(old)), _parts(new), strict=True)
            elif isinstance(old, type(self.theta.flat)) and device != self.device:
                made.setdefault(id(old), devices.to_device(old, device))
            elif isinstance(old, ModuleType | IOBase):  # these cannot be copied
                made[id(old)] = old
        twin = copy.deepcopy(self, made)
        vars(twin).update(device=device, dtype=dtype)
        return twin

    def settings(self) -> dict[str, Any]:
        """The arguments that make another network of this design."""
        names = "activation", "loss", "output", "weight_decay", "dtype"
        return {"sizes": list(self.sizes)} | {k: getattr(self, k) for k in names}

    def __repr__(self) -> str:
        shown = self.settings() | {"device": self.device == "gpu" and self.device}
        arguments = (f"{k}={v!r}" for k, v in shown.items() if v)
        return f"{type(self).__name__}({', '.join(arguments)})"

    # `train` checks its data once, and then calls the methods below, which trust it.

    def checked_data(self, X: Array, y: Array, prefix: str = "") -> tuple[Array, Array]:
        """X and y on this network's device, or an error that says why they misfit."""
        X = self._checked_features(X, prefix + "X")
        shape = len(X), self.sizes[-1]
        if self.classifies:
            y = inputs.labels(y, *shape, prefix + "y")
        else:
            y = inputs.targets(y, *shape, prefix + "y", self.dtype)
        return devices.to_device(X, self.device), devices.to_device(y, self.device)

    def objective_at(
        self,
        theta: Parameters,
        X: Array,
        y: Array,
        grad: Parameters,
        sample_weight: Array | None = None,
    ) -> Array:
        """The objective at any point θ, with its gradient written into `grad`.

        `train` and `loss_and_gradient` both call this, on data already checked.
        """
        X, activation = X.astype(self.dtype, copy=False), ACTIVATIONS[self.activation]
        loss = self.loss_function()
        if sample_weight is not None:
            loss = weighted(loss, sample_weight)
        return backprop.objective(
            theta, X, y, activation, loss, self.weight_decay, grad
        )

    @devices.explaining_full_memory()
    def last_sums(self, X: Array) -> Array:
        """The output layer's weighted sums, computed a block of rows at a time."""
        f = ACTIVATIONS[self.activation].f
        z = array_module(self.theta.flat).empty((len(X), self.sizes[-1]), self.dtype)
        for start in range(0, len(X), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = devices.to_device(X[rows], self.device)
            block = block.astype(self.dtype, copy=False)
            z[rows] = backprop.forward(self.theta, block, f)[0][-1]
        return z

    def objective_of(self, z: Array, y: Array) -> float:
        """The objective, given the output layer's weighted sums."""
        J, _ = self.loss_function()(z, y)
        penalty = backprop.penalty(self.theta, self.weight_decay)
        return float(J.mean(dtype="float64") + penalty)

    def predictions_of(self, z: Array) -> Array:
        """The predictions, given the output layer's weighted sums."""
        if self.output:
            return ACTIVATIONS[self.output].f(z)
        return (z[:, 0] > 0).astype("int64") if z.shape[1] == 1 else z.argmax(axis=1)

    def loss_function(self) -> Loss:
        """The function from the last sums and the targets to J and δ."""
        if self.output:
            return partial(squared_error, output=ACTIVATIONS[self.output])
        return cross_entropy_for(self.sizes[-1])

    def require_chain(self, what: str, any_objective: bool = False) -> None:
        """For code that knows only full layers in a row, and the usual objective."""
        own = overrides.of(self) & {*TRAINED, *REPORTED, "last_sums"}
        if own and not any_objective:
            raise ValueError(
                f"{what} needs a plain Network, and would ignore this one's own "
                + ", ".join(sorted(own))
            )

    def _checked_features(self, X: Array, name: str) -> Array:
        X = inputs.table(X, name, self.dtype)
        if X.shape[1] != self.sizes[0]:
            raise ValueError(
                f"{name} has {X.shape[1]} columns (features), but the network has "
                f"{self.sizes[0]} inputs"
            )
        return X

    def _need_classes(self, method: str) -> None:
        if not self.classifies:
            raise ValueError(f"{method}() needs loss='cross_entropy'; use predict()")


def _parts(theta: Parameters) -> list[object]:
    """All that a subclass might hold on to, and expect to follow θ."""
    wholes = theta, theta.flat, theta.all_weights, theta.weights, theta.biases
    return [*wholes, *theta.named().values()]


def checked_sizes(sizes: Iterable[int]) -> list[int]:
    widths = list(sizes) if isinstance(sizes, Iterable) else []
    if len(widths) < 2:
        raise ValueError(f"sizes must list at least two layer widths, not {sizes!r}")
    widths = [inputs.whole_number(width, "each of sizes", 1) for width in widths]
    if (count := parameter_count(widths)) > MAX_PARAMETERS:
        raise ValueError(f"{count:,} parameters: the limit is {MAX_PARAMETERS:,}")
    return widths

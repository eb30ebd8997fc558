"""What every model is: parameters θ, untrained state, and the two passes."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from io import IOBase
from threading import Lock
from types import MappingProxyType, ModuleType
from typing import Any, Self

import numpy as np

from gradbook import backprop
from gradbook.activations import ACTIVATIONS, sigmoid
from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices
from gradbook.backends.cpu import threads
from gradbook.layers.step import Step
from gradbook.losses import Loss, softmax, weighted
from gradbook.parameters import NamedParameters, Shape
from gradbook.support import inputs, overrides

# `load` lowers this to what the file holds, so a damaged one cannot claim a huge model.
LIMIT = ContextVar("LIMIT", default=(10**9, "the limit is"))
BLOCK_ROWS = 1024  # evaluating in blocks keeps the hidden layers' memory constant
BLOCK_BYTES = 2**25
WORTH_THREADS = 3 * 10**7  # rows times parameters
FIXED = {"sizes", "layers", "state", "loss", "classifies", "dtype", "device"}
OUR_ACTIVATIONS = tuple(ACTIVATIONS.values())  # a user may add to the table

# The methods behind the objective: as it is trained, and as it is reported.
TRAINED = {"loss_and_gradient", "objective_at", "loss_function", "forward", "backward"}
REPORTED = {"objective", "measure"}


class BaseModel(ABC):
    """What `Model` and every kind of `Network` share, and all that `train` relies on.

    The objective is the mean loss over the samples, plus ``weight_decay / 2`` times the
    sum of the squared weights. To change what is trained, override ``objective_at``.

    Attributes:
        theta: The parameters. ``theta.flat`` is all of them as one vector.
        state: The arrays that are kept but not trained, by name.
    """

    theta: Any
    state: Mapping[str, Array] = MappingProxyType({})
    output: str | None = None
    is_chain = False  # whether it is only full layers in a row
    uses_step = False  # whether it may draw and sum through the Step
    _step: Step | None = None  # `train` puts each one here

    def __init__(self, loss: str, weight_decay: float, dtype: Any, device: str) -> None:
        kinds = {"cross_entropy": True, "squared_error": False}
        self.loss, self.classifies = loss, inputs.choice(loss, kinds, "loss")
        self.weight_decay = weight_decay
        self.dtype = inputs.choice(
            np.dtype(dtype).name, {"float32": "float32", "float64": "float64"}, "dtype"
        )
        self.device = devices.chosen(device)

    # Each kind of model brings these.

    @abstractmethod
    def forward(self, theta: Any, X: Array, training: bool) -> tuple[Array, Any]:
        """The logits z for a batch, and what `backward` will need."""

    @abstractmethod
    def backward(self, theta: Any, saved: Any, delta: Array, grad: Any) -> None:
        """From δ = ∂L/∂z, fill `grad`."""

    @abstractmethod
    def loss_function(self) -> Loss:
        """The function from the last sums and the targets to J and δ."""

    @abstractmethod
    def output_shape(self, X: Array, name: str) -> Shape:
        """The shape of one sample's logits, or an error that says why X misfits."""

    @abstractmethod
    def parts(self) -> list[tuple[str, int]]:
        """A line about each layer, with its number of parameters."""

    def settings(self) -> dict[str, Any]:
        """The arguments that make another model of this design."""
        return {k: getattr(self, k) for k in ("loss", "weight_decay", "dtype")}

    # What users call.

    @devices.explaining_full_memory()
    def loss_and_gradient(self, X: Array, y: Array) -> tuple[float, Any]:
        """The objective and its gradient, which is laid out as θ is.

        This is a pass as in training: dropout draws new masks, and batch normalization
        updates its running statistics. The other methods are as in evaluation.
        """
        X, y = self.checked_data(X, y)
        grad = self.theta.empty_like()
        return float(self.objective_at(self.theta, X, y, grad)), grad

    def objective(self, X: Array, y: Array) -> float:
        """The objective alone: the mean loss, plus the penalty on the weights."""
        return self.measure(*self.checked_data(X, y))[0]

    def accuracy(self, X: Array, y: Array) -> float:
        """The fraction of the labels that are predicted."""
        self._need_classes("accuracy")
        X, y = self.checked_data(X, y)
        return sum(self._by_block(X, lambda rows, z: self._hits(z, y[rows]))) / y.size

    def logits(self, X: Array) -> Array:
        """The output layer's weighted sums, a row for each sample."""
        return self.in_blocks(self._checked_features(X, "X"))

    def predict(self, X: Array) -> Array:
        """Class labels; under squared error, a row of outputs for each sample."""
        return self.in_blocks(self._checked_features(X, "X"), self.predictions_of)

    def probabilities(self, X: Array) -> Array:
        """Class probabilities, along the last axis; two, if there is one output."""
        self._need_classes("probabilities")
        return self.in_blocks(self._checked_features(X, "X"), _probabilities)

    def state_dict(self) -> dict[str, Array]:
        """A NumPy copy of every parameter and all of the state, by name."""
        return {name: np.array(to_host(a)) for name, a in self.arrays().items()}

    def load_state_dict(self, arrays: Mapping[str, Any]) -> None:
        """Copy these in, from NumPy, CuPy or PyTorch. If any misfits, none is."""
        views = self.arrays()
        missing, extra = views.keys() - arrays.keys(), arrays.keys() - views.keys()
        if missing or extra:
            raise ValueError(
                f"the names differ. Missing: {_some(missing)}. Not in this model: "
                f"{_some(extra)}"
            )
        news: dict[int, tuple[str, Array]] = {}  # a shared array has several names
        for name, view in views.items():
            new = to_host(inputs.numbers(arrays[name], name, self.dtype)).copy()
            if (shape := tuple(np.shape(arrays[name]))) != view.shape:
                raise ValueError(f"{name} has shape {shape}, but needs {view.shape}")
            first, same = news.setdefault(id(view), (name, new))
            if not np.array_equal(new, same):
                raise ValueError(f"{first} and {name} differ, but are one array here")
        for name, new in news.values():
            view = views[name]
            view[...] = devices.to_device(new.reshape(view.shape), self.device)

    def copy(self, device: str | None = None) -> Self:
        """An equal model of the same class, on this device or another.

        The copy is deep: it shares neither parameters nor a subclass's attributes.
        """
        return self.converted(devices.chosen(device or self.device), self.dtype)

    def __str__(self) -> str:
        title = f"{type(self).__name__}: {self.loss}, {self.dtype}, {self.device}"
        parts = [*self.parts(), ("in all", len(self.theta.flat))]
        rows = [(f"  {text}", f"{n:,}" if n else "") for text, n in parts]
        rows.insert(0, (title, "parameters"))
        width = max(len(text) for text, _ in rows)
        return "\n".join(f"{text:{width}} {n:>12}".rstrip() for text, n in rows)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and name in vars(self) and value != vars(self)[name]:
            remedy = "use copy(device)" if name == "device" else "make a new one"
            raise AttributeError(f"a network's {name} cannot be changed; {remedy}")
        if name == "weight_decay":
            value = inputs.non_negative(value, name)
        elif name == "theta" and name in vars(self):
            self._check_replacement(value)
        super().__setattr__(name, value)

    # `train` checks its data once, and then calls the methods below, which trust it.

    def checked_data(self, X: Array, y: Array, prefix: str = "") -> tuple[Array, Array]:
        """X and y on this model's device, or an error that says why they misfit."""
        X = inputs.numbers(X, prefix + "X", self.dtype)
        shape = len(X), *self.output_shape(X, prefix + "X")
        if self.classifies:
            y = inputs.labels(y, shape, prefix + "y")
        else:
            y = inputs.targets(y, shape, prefix + "y", self.dtype)
        return devices.data_to(X, self.device), devices.data_to(y, self.device)

    def objective_at(
        self,
        theta: Any,
        X: Array,
        y: Array,
        grad: Any,
        sample_weight: Array | None = None,
    ) -> Array:
        """The objective at any point θ, with its gradient written into `grad`.

        `train` and `loss_and_gradient` both call this, on data already checked.
        """
        theta, N, loss = self.in_use(theta), len(X), self.loss_function()
        if sample_weight is not None:
            loss = weighted(loss, sample_weight)
        z, saved = self.forward(theta, X.astype(self.dtype, copy=False), training=True)
        J, delta = loss(z, y)
        self.backward(theta, saved, delta / N, grad)
        if self.weight_decay:
            grad.all_weights += self.weight_decay * theta.all_weights
        return J.sum() / N + backprop.penalty(theta, self.weight_decay)

    def in_use(self, theta: Any) -> Any:
        """θ as the passes and the penalty see it."""
        return theta

    def last_sums(self, X: Array) -> Array:
        """The logits of one block of rows, as in evaluation."""
        X = devices.to_device(X, self.device).astype(self.dtype, copy=False)
        return self.forward(self.in_use(self.theta), X, training=False)[0]

    def predictions_of(self, z: Array) -> Array:
        """The predictions, given the output layer's weighted sums."""
        if not self.classifies:
            return ACTIVATIONS[self.output or "identity"].f(z)
        return (z[..., 0] > 0).astype("int64") if z.shape[-1] == 1 else z.argmax(-1)

    def measure(self, X: Array, y: Array) -> tuple[float, float]:
        """The objective and, if the model classifies, the accuracy, in one pass."""
        loss = self.loss_function()

        def sums(rows: slice, z: Array) -> tuple[float, int]:
            total = float(loss(z, y[rows])[0].sum(dtype="float64"))
            return total, self.classifies and self._hits(z, y[rows])

        total, hits = map(sum, zip(*self._by_block(X, sums), strict=True))
        penalty = backprop.penalty(self.in_use(self.theta), self.weight_decay)
        return total / len(X) + float(penalty), hits / y.size

    @devices.explaining_full_memory()
    def in_blocks(self, X: Array, f: Callable[[Array], Array] = lambda z: z) -> Array:
        """f of the logits, found a block of rows at a time, on X's own device."""
        whole: Any = None
        first = Lock()

        def keep(rows: slice, z: Array) -> None:
            nonlocal whole
            part = devices.to_device(f(z), devices.device_of(X))
            with first:
                if whole is None:
                    whole = array_module(X).empty((len(X), *part.shape[1:]), part.dtype)
            whole[rows] = part

        self._by_block(X, keep)
        return whole

    def rows_at_once(self, X: Array) -> int:
        """How many rows make a block, judged by what a pass over one of them keeps."""
        if self.device == "gpu":
            return devices.spare_gpu_bytes() // self.bytes_kept(X) + 1
        return min(BLOCK_ROWS, BLOCK_BYTES // self.bytes_kept(X) + 1)

    def bytes_kept(self, X: Array) -> int:
        """What a pass over one row keeps for the backward pass."""
        return self._rehearse(X)[1]

    def is_ours(self) -> bool:
        """Whether a pass runs only the library's code, which threads can share."""
        names = filter(None, [getattr(self, "activation", None), self.output])
        foreign = any(ACTIVATIONS[name] not in OUR_ACTIVATIONS for name in names)
        return not (foreign or overrides.of(self) or overrides.in_modules())

    def _rehearse(self, X: Array) -> tuple[Shape, int]:
        """Send one row through: the shape of its logits, and the bytes kept."""
        row = devices.to_device(X[:1], self.device).astype(self.dtype)
        z, saved = self.forward(self.in_use(self.theta), row, training=False)
        return z.shape[1:], _bytes_in((z, saved))

    def arrays(self) -> dict[str, Array]:
        """The views behind `state_dict`."""
        return {**self.theta, **self.state}

    @devices.explaining_full_memory()
    def converted(self, device: str, dtype: str) -> Self:
        """A copy whose parameters and state have this device and type."""
        made: dict[int, Any] = {}  # what `deepcopy` is to use, in place of a plain copy
        for old in vars(self).values():
            if isinstance(old, NamedParameters):
                new = old.like(devices.to_device(old.flat, device).astype(dtype))
                made |= zip(map(id, _pieces(old)), _pieces(new), strict=True)
            elif isinstance(old, type(self.theta.flat)) and device != self.device:
                made.setdefault(id(old), devices.to_device(old, device))
            elif isinstance(old, ModuleType | IOBase):  # these cannot be copied
                made[id(old)] = old
        for array in self.state.values():
            kind = dtype if array.dtype.kind == "f" else array.dtype
            made.setdefault(id(array), devices.to_device(array, device).astype(kind))
        twin = copy.deepcopy(self, made)
        vars(twin).update(device=device, dtype=dtype)
        return twin

    @devices.explaining_full_memory()
    def _zeros(self, count: int) -> Array:
        return devices.module_for(self.device).zeros(within_limit(count), self.dtype)

    def _by_block(self, X: Array, use: Callable[[slice, Array], Any]) -> list[Any]:
        """`use(rows, logits)` for each block. Several blocks keep the cores busy."""
        with devices.explaining_full_memory():
            N = len(X)
            count = math.ceil(N / self.rows_at_once(X)) if N > 1 else 1
            # Of equal size, for a layer that mixes its rows.
            blocks = [slice(k * N // count, (k + 1) * N // count) for k in range(count)]
            is_long = count > 1 and N * len(self.theta.flat) >= WORTH_THREADS
            shared = is_long and self.device == "cpu" and self.is_ours()
            over: Any = threads.each if shared else map
            return list(over(lambda rows: use(rows, self.last_sums(X[rows])), blocks))

    def _hits(self, z: Array, y: Array) -> int:
        return int((self.predictions_of(z) == y).sum())

    def _checked_features(self, X: Array, name: str) -> Array:
        X = inputs.numbers(X, name, self.dtype)
        self.output_shape(X, name)
        return X

    def _check_replacement(self, theta: Any) -> None:
        def layout(theta: NamedParameters) -> list[tuple[Any, ...]]:
            return [(k, a.shape, a.dtype, type(a)) for k, a in theta.items()]

        if not (
            isinstance(theta, NamedParameters)
            and layout(theta) == layout(self.theta)
            and theta.flat.flags.c_contiguous
        ):
            raise ValueError(
                "theta must be the Parameters of a network with the same layers, dtype "
                "and device; to copy numbers in, assign them to theta.flat"
            )

    def _need_classes(self, method: str) -> None:
        if not self.classifies:
            raise ValueError(f"{method}() needs loss='cross_entropy'; use predict()")


def within_limit(count: int) -> int:
    """A number of parameters, if a model may have so many."""
    limit, reason = LIMIT.get()
    if count > limit:
        raise ValueError(f"{count:,} parameters: {reason} {limit:,}")
    return count


def _probabilities(z: Array) -> Array:
    if z.shape[-1] == 1:
        return sigmoid(array_module(z).concatenate([-z, z], axis=-1))
    return softmax(z)


def _pieces(theta: NamedParameters) -> list[object]:
    """All that a subclass might hold on to, and expect to follow θ."""
    lists = (getattr(theta, k) for k in ("weights", "biases") if hasattr(theta, k))
    return [theta, theta.flat, theta.all_weights, *lists, *theta.values()]


def _bytes_in(saved: Any) -> int:
    if isinstance(saved, list | tuple):
        return sum(map(_bytes_in, saved))
    return getattr(saved, "nbytes", 0)


def _some(names: set[str]) -> str:
    shown = sorted(map(str, names))
    return ", ".join([*shown[:5], *["..."] * (len(shown) > 5)]) or "none"

"""A model made of layers."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.base_model import BaseModel, within_limit
from gradbook.layers.activations import Sigmoid
from gradbook.layers.layer import Layer
from gradbook.layers.sequential import Sequential, read_only
from gradbook.layers.slots import Buffer, Slot
from gradbook.layers.step import Step
from gradbook.losses import Loss, cross_entropy_by_position, squared_error_by_sample
from gradbook.parameters import NamedParameters, Shape, Views
from gradbook.support import inputs, overrides

# What a user of PyTorch will try first.
INSTEAD = {
    **dict.fromkeys(
        ["train", "eval", "training"],
        "there is no mode: gb.train(net, ...) trains, and net.logits(X) evaluates",
    ),
    **dict.fromkeys(["parameters", "named_parameters"], "they are in net.theta"),
    **dict.fromkeys(["to", "cuda", "cpu"], "use net.copy(device)"),
}


class Model(BaseModel):
    """Layers in a row, and a loss.

    Under cross-entropy, the last axis of the output holds the classes' logits. Any axes
    before it are positions, each with a label, and the loss is their mean.

    Args:
        layers: A list of layers from `gradbook.layers`, or of your own. The model
            copies their design, so one list can serve many models.
        loss: "cross_entropy", for class labels, or "squared_error".
        weight_decay: The strength λ of the penalty on the weights. Biases, and the
            gains of normalization, go free.
        dtype: "float32" or "float64".
        device: "cpu", "gpu" or "auto", as for `Network`.
        seed: Fixes the starting parameters and, outside `train`, dropout's masks.

    Attributes:
        layers: The layers, as a `Sequential`.
    """

    theta: NamedParameters
    uses_step = True

    def __init__(
        self,
        layers: Iterable[Layer] | Layer,
        loss: str = "cross_entropy",
        *,
        weight_decay: float = 0.0,
        dtype: Any = "float32",
        device: str = "cpu",
        seed: int = 0,
    ) -> None:
        if isinstance(loss, Layer):
            raise TypeError("put the layers in a list: Model([first, second])")
        super().__init__(loss, weight_decay, dtype, device)
        is_one = isinstance(layers, Layer) and type(layers) is not Sequential
        given: Any = [layers] if is_one else layers
        self.layers = Sequential(*given).adopted()
        self.seed, self.passes = inputs.whole_number(seed, "seed", 0), 0
        self._names: dict[Slot, str] = {}  # one that is shared goes by its first name
        for name, slot in self.layers.slots().items():
            self._names.setdefault(slot, name)
        self._rehearsals: dict[Shape, tuple[Shape, int]] = {}
        self._start(np.random.default_rng(seed))

    def _start(self, rng: "np.random.Generator") -> None:
        slots = self._names.items()
        within_limit(sum(math.prod(slot.shape) for slot, _ in slots))
        trained = {k: slot for slot, k in slots if slot.requires_grad}
        shapes = {name: slot.shape for name, slot in trained.items()}
        if not shapes:
            raise ValueError("these layers have no parameter, so nothing could learn")
        flat, state = self._zeros(sum(map(math.prod, shapes.values()))), {}
        weights = {name for name, slot in trained.items() if slot.penalized}
        self.theta = NamedParameters(shapes, weights, flat)
        for slot, name in slots:
            values = slot.first_values(rng)
            if not slot.requires_grad:
                is_whole = isinstance(slot, Buffer) and values.dtype.kind != "f"
                kind = values.dtype if is_whole else self.dtype
                state[name] = devices.to_device(np.array(values, kind), self.device)
            else:
                self.theta[name] = values
        self.state = Views(state)

    def forward(
        self, theta: NamedParameters, X: Array, training: bool
    ) -> tuple[Array, Any]:
        step = self._step if training else None
        if training and step is None:  # outside `train`, we count the steps ourselves
            step, self.passes = Step(self.seed, self.passes, len(X)), self.passes + 1
        state = {k: a if training else read_only(a) for k, a in self.state.items()}
        layers = self.layers.bound(self._by_slot({**theta, **state}), step)
        z, trail = layers.forward(X)
        if z.shape[:1] != X.shape[:1]:
            raise ValueError(f"the layers turn {X.shape} into {z.shape}: rows are lost")
        return z[:, None] if z.ndim == 1 else z, (layers, trail, z.shape)

    def backward(
        self, theta: NamedParameters, saved: Any, delta: Array, grad: NamedParameters
    ) -> None:
        layers, trail, shape = saved
        grad.flat.fill(0)
        layers.receive(self._by_slot(grad))
        first, *_ = next(iter(theta)).split(".")  # nothing before this layer learns
        layers[int(first)].sends_back = False
        # Layers may add up G over the ranks, so it must be that of the whole batch.
        share = layers.step.share
        layers.backward(share * delta.reshape(shape), trail)
        if share != 1:
            grad.flat /= share

    def loss_function(self) -> Loss:
        return cross_entropy_by_position if self.classifies else squared_error_by_sample

    def output_shape(self, X: Array, name: str) -> Shape:
        shape = self._rehearse(X)[0]
        if self.classifies and shape[-1] == 1 and type(self.layers[-1]) is Sigmoid:
            raise ValueError(  # it would predict class 1 for every row
                "cross-entropy takes a logit, and applies the sigmoid itself: leave "
                "out the last Sigmoid, and call probabilities() when you need it"
            )
        return shape

    def _rehearse(self, X: Array) -> tuple[Shape, int]:
        """Once for each shape of row. Any layer that misfits says so."""
        if X.shape[1:] not in self._rehearsals:
            self._rehearsals[X.shape[1:]] = super()._rehearse(X)
        return self._rehearsals[X.shape[1:]]

    def is_ours(self) -> bool:
        layers = (layer for _, layer in self.layers.walk())
        return super().is_ours() and not any(map(overrides.of, layers))

    def shared(self) -> list[list[str]]:
        """Each later name of an array that is shared, with its first name."""
        firsts = {name: self._names[slot] for name, slot in self.layers.slots().items()}
        return [[name, first] for name, first in firsts.items() if first != name]

    def arrays(self) -> dict[str, Array]:
        arrays = self._by_slot(super().arrays())
        return {name: arrays[slot] for name, slot in self.layers.slots().items()}

    def _by_slot(self, arrays: Any) -> dict[Slot, Array]:
        return {slot: arrays[k] for slot, k in self._names.items() if k in arrays}

    def parts(self) -> list[tuple[str, int]]:
        rows = []
        for name, layer in list(self.layers.walk())[1:]:
            own = {f"{name}.{key}" for key in vars(layer)} & self.theta.keys()
            *above, key = name.split(".")
            text = f"{'  ' * len(above)}{key}: {layer!r}"
            rows.append((text, sum(self.theta[k].size for k in own)))
        return rows

    def settings(self) -> dict[str, Any]:
        return {"layers": list(self.layers)} | super().settings()

    def __getattr__(self, name: str) -> Any:
        if name in INSTEAD:
            raise AttributeError(f"a Model has no {name}; {INSTEAD[name]}")
        return self.__getattribute__(name)  # the usual error

    __repr__ = BaseModel.__str__

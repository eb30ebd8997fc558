"""A layer describes a function. Its numbers live in the model that it is put into."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import EllipsisType, MappingProxyType
from typing import Any, Self

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.layers.step import Step
from gradbook.parameters import Shape, Views, copy_into
from gradbook.support import inputs


class Slot:
    """The place for an array. In `forward` and `backward`, the array stands there."""

    def __init__(self, start: Any, shape: int | Shape | None = None) -> None:
        if not callable(start):
            start = np.array(to_host(start))
            inputs.numbers(start, f"a {type(self).__name__}'s start")
        elif shape is None:
            raise ValueError(f"a {type(self).__name__} that is drawn needs a shape")
        self.start = start
        lengths = np.ravel(start.shape if shape is None else shape)
        self.shape = tuple(inputs.whole_number(n, "each length", 1) for n in lengths)

    def first_values(self, rng: "np.random.Generator") -> Array:
        """What the array holds in a new model."""
        values = self.start(rng, self.shape) if callable(self.start) else self.start
        return np.broadcast_to(values, self.shape)

    def __repr__(self) -> str:
        kind = type(self).__name__
        return f"<{kind} {self.shape}: its values are in the model's state_dict()>"


class Parameter(Slot):
    """An array that is trained. Give one to two layers, and they share it.

    Args:
        start: The starting values, or a function ``(rng, shape)`` that draws them.
        shape: Needed unless `start` is the whole array.
        penalized: Whether weight decay and L1 apply. By default they do if it has two
            or more dimensions, so that biases and gains go free.
    """

    def __init__(
        self,
        start: Any,
        shape: int | Shape | None = None,
        *,
        penalized: bool | None = None,
    ) -> None:
        super().__init__(start, shape)
        self.penalized = len(self.shape) > 1 if penalized is None else penalized


class Buffer(Slot):
    """An array that is kept and saved but not trained. It is made as a Parameter is."""


def uniform(bound: float) -> Callable[["np.random.Generator", Shape], Array]:
    """A start for a Parameter: between −bound and bound."""
    return partial(_draw_uniform, bound)  # a lambda could not be pickled


def _draw_uniform(bound: float, rng: "np.random.Generator", shape: Shape) -> Array:
    return rng.uniform(-bound, bound, shape)


class Layer:
    """A forward pass and a backward pass, on NumPy or CuPy arrays with a row a sample.

    Attributes that hold a `Parameter`, a `Buffer` or another layer are found by the
    model, and named as in PyTorch. Each pass runs on a fresh copy of the layer, in
    which the arrays are in place. So only what is written to a buffer outlasts a pass.

    Attributes:
        grad: In `backward`, the gradients by this layer's parameters, by name. Add
            to them.
        step: In training, the `Step`. In evaluation, None.
    """

    weight: Any
    bias: Any
    grad: Views
    step: Step | None = None
    name = ""  # its place in the model
    sends_back = True  # False if nothing before it learns: `backward` may return None
    _slots: Mapping[str, Slot] = MappingProxyType({})  # those filled, in a pass

    def forward(self, x: Array) -> tuple[Array, Any]:
        """Return the output, and whatever `backward` will need. Leave x as it is."""
        raise NotImplementedError(f"{type(self).__name__} has no forward(self, x)")

    def backward(self, G: Array, saved: Any) -> Any:
        """From G = ∂L/∂output, add to `grad` and return ∂L/∂x. Leave G as it is."""
        kind = type(self).__name__
        raise NotImplementedError(f"{kind} has no backward(self, G, saved)")

    @property
    def training(self) -> bool:
        """Whether this pass is for training, and not for evaluation."""
        return self.step is not None

    def require_shape(self, x: Array, *shape: int | str | EllipsisType) -> None:
        """Refuse any other x. A name stands for any length, and a first ... for any."""
        tail, loose = shape[shape[0] is ... :], shape[0] is ...
        fits = x.ndim > len(tail) if loose else x.ndim == len(tail)
        pairs = zip(reversed(tail), reversed(x.shape), strict=False)
        if not fits or any(isinstance(n, int) and n != given for n, given in pairs):
            wanted = ", ".join("N, ..." if n is ... else str(n) for n in shape)
            raise ValueError(f"{type(self).__name__} needs the shape ({wanted})")

    def settings(self) -> dict[str, Any]:
        """Its constructor's arguments, as attributes of the same names hold them."""
        known = vars(self).items()
        values = {k: isinstance(v, Slot) or k in self._slots or v for k, v in known}
        names = inspect.signature(type(self)).parameters
        return {name: values[name] for name in names if name in values}

    def __repr__(self) -> str:
        arguments, shown = inspect.signature(type(self)).parameters, []
        for name, value in self.settings().items():
            default = arguments[name].default if name in arguments else None
            value = False if value is None and default is True else value
            text = getattr(value, "__name__", None) or repr(value)
            if callable(value) or isinstance(value, int | float | str | tuple | None):
                if default is inspect.Parameter.empty:
                    shown.append(text)
                elif value != default:
                    shown.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if name in self._slots:
            if value is not old:
                copy_into([vars(self)[name]], [value])
        elif isinstance(old, Slot) and not isinstance(value, Slot | None):
            raise TypeError(
                f"{name} is a {type(old).__name__}. Replace it with another, or set "
                "its values in the model, with load_state_dict"
            )
        elif name in ("grad", "step", "name"):
            raise AttributeError(f"a layer's {name} is set by the model; rename yours")
        else:
            super().__setattr__(name, value)

    def walk(self, name: str = "") -> Iterator[tuple[str, "Layer"]]:
        """This layer and all that it holds, with their names."""
        yield name, self
        for key, member in vars(self).items():
            if isinstance(member, Layer):
                yield from member.walk(dotted(name, key))
            elif isinstance(member, list | tuple | dict):
                held = member.values() if isinstance(member, dict) else member
                if any(isinstance(x, Layer | Slot) for x in held):
                    raise TypeError(
                        f"{type(self).__name__}.{key} hides layers or parameters from "
                        "the model. Give each an attribute, or use a Sequential"
                    )

    def slots(self) -> dict[str, Slot]:
        """Every parameter and buffer, here or within, under its name in PyTorch."""
        return {
            dotted(name, key): member
            for name, layer in self.walk()
            for key, member in vars(layer).items()
            if isinstance(member, Slot)
        }

    def bound(
        self, arrays: Mapping[Slot, Array], step: Step | None, name: str = ""
    ) -> Self:
        """A copy for one pass, with the arrays in their slots."""
        twin, slots = object.__new__(type(self)), {}
        vars(twin).update(vars(self), step=step, name=name)
        for key, member in vars(self).items():
            if isinstance(member, Layer):
                vars(twin)[key] = member.bound(arrays, step, dotted(name, key))
            elif isinstance(member, Slot):
                vars(twin)[key], slots[key] = arrays[member], member
        vars(twin).update(_slots=MappingProxyType(slots))
        return twin

    def receive(self, gradients: Mapping[Slot, Array]) -> None:
        """Give a bound layer, and all within it, the arrays for their `grad`."""
        for _, layer in self.walk():
            own = {k: gradients[s] for k, s in layer._slots.items() if s in gradients}
            vars(layer)["grad"] = Views(own)


def dotted(name: str, key: str) -> str:
    return f"{name}.{key}" if name else key

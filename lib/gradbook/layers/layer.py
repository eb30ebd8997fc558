"""A layer describes a function. Its numbers live in the model that it is put into."""

import copy
import inspect
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import EllipsisType, MappingProxyType
from typing import Any, Self

from gradbook.arrays import Array, array_module
from gradbook.layers.slots import Slot
from gradbook.layers.step import Step
from gradbook.parameters import Views, copy_into

# What a layer may not hold, by the module of its class, and why.
UNSEEN = {
    "numpy.random": "a generator, whose draws could not be resumed, or shared among "
    "ranks. In training, use self.step.random(x) or self.step.rng",
    "torch.nn": "PyTorch's, and would not be trained. Use gradbook.layers",
}


class Layer:
    """A forward pass and a backward pass, on NumPy or CuPy arrays with a row a sample.

    Attributes that hold a `Parameter`, a `Buffer` or another layer are found by the
    model, and named as in PyTorch. Each pass runs on a fresh copy of the layer, in
    which the arrays are in place. So only what is written to a buffer outlasts a pass.

    Attributes:
        grad: In `backward`, the gradients for this layer's parameters, by name. Add
            to them.
    """

    weight: Any
    bias: Any
    grad: Views
    name = ""  # its place in the model
    sends_back = True  # False if nothing before it learns: `backward` may return None
    _in_model = False
    _slots: Mapping[str, Slot] = MappingProxyType({})  # those filled, in a pass

    def forward(self, x: Array) -> tuple[Array, Any]:
        """Return the output, and whatever `backward` will need. Leave x as it is."""
        raise NotImplementedError(f"{type(self).__name__} has no forward(self, x)")

    def backward(self, G: Array, saved: Any) -> Any:
        """From G = ∂L/∂output, add to `grad` and return ∂L/∂x. Leave G as it is."""
        kind = type(self).__name__
        raise NotImplementedError(f"{kind} has no backward(self, G, saved)")

    @cached_property
    def step(self) -> Step | None:
        """In training, the `Step`. In evaluation, None."""
        raise ValueError(
            f"this {type(self).__name__} is in no model, so it cannot tell training "
            "from evaluation. Make an inner layer in __init__, not in forward"
        )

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
            return
        if name in RESERVED:
            raise AttributeError(f"a layer has its own {name}; rename yours")
        if name == "requires_grad":
            raise AttributeError("set requires_grad on each Parameter, such as weight")
        if isinstance(old, Slot) and not isinstance(value, Slot | None):
            raise TypeError(
                f"{name} is a {type(old).__name__}. Before the model is made, replace "
                "it with another. Afterwards, set its values with load_state_dict"
            )
        if self._in_model:
            self._check_change(name, old, value)
        super().__setattr__(name, value)

    def _check_change(self, name: str, old: Any, value: Any) -> None:
        """The model has laid out its arrays, so only a number such as p may change."""
        is_ours = type(self).__module__.startswith("gradbook.")
        is_held = any(isinstance(x, Slot | Layer) for x in (old, value))
        if is_held or (is_ours and not isinstance(old, float)):
            raise AttributeError(f"{name} is fixed once the model is made")
        if is_ours:  # it must pass the constructor's own check
            type(self)(**self.settings() | {name: value})

    def __deepcopy__(self, made: dict[int, Any]) -> Self:
        """Layers and slots are copied. Anything else is a setting, and is shared."""
        made[id(self)] = twin = object.__new__(type(self))
        for key, member in vars(self).items():
            if isinstance(member, Slot):
                member = made.setdefault(id(member), copy.copy(member))
            elif isinstance(member, Layer):
                member = copy.deepcopy(member, made)
            vars(twin)[key] = member
        return twin

    def adopted(self) -> Self:
        """A copy for a model to keep, which no later change to this one reaches."""
        twin = copy.deepcopy(self)
        for _, layer in twin.walk():
            vars(layer)["_in_model"] = True
            for key, member in vars(layer).items():
                _require_seen(member, f"{type(layer).__name__}.{key}")
                if isinstance(member, Slot):
                    vars(member)["in_model"] = True
        return twin

    def walk(self, name: str = "") -> Iterator[tuple[str, "Layer"]]:
        """This layer and all that it holds, with their names."""
        yield name, self
        for key, member in vars(self).items():
            if isinstance(member, Layer):
                yield from member.walk(dotted(name, key))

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
        kind: Any = step.stand_ins.get(type(self)) if step else None
        twin, slots = object.__new__(kind or type(self)), {}
        vars(twin).update(vars(self), step=step, name=name, _in_model=False)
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
            own = {
                key: gradients[slot] if slot.requires_grad else _spare(vars(layer)[key])
                for key, slot in layer._slots.items()
            }
            vars(layer)["grad"] = Views(own)


RESERVED = {"grad", *filter(str.isalpha, vars(Layer))} - {"forward", "backward"}


def _spare(array: Array) -> Array:
    """Room for a frozen parameter's gradient, which is thrown away."""
    return array_module(array).zeros(array.shape, array.dtype)


def _require_seen(member: Any, name: str) -> None:
    held = member.values() if isinstance(member, dict) else member
    is_many = isinstance(member, list | tuple | dict)
    if is_many and any(isinstance(x, Layer | Slot) for x in held):
        raise TypeError(
            f"{name} hides layers or parameters from the model. Give each an "
            "attribute, or use a Sequential"
        )
    for module, trouble in UNSEEN.items():
        if type(member).__module__.startswith(module):
            raise TypeError(f"{name} is {trouble}")


def dotted(name: str, key: str) -> str:
    return f"{name}.{key}" if name else key

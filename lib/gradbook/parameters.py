"""All weights and biases in one vector θ, with a view of each named part."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NoReturn, Self, TypeAlias, TypeVar

from gradbook.arrays import Array, array_module, to_host

T = TypeVar("T")
Shape: TypeAlias = tuple[int, ...]


def parameter_count(sizes: Sequence[int]) -> int:
    """The length of θ for layers of these widths."""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def copy_into(views: Sequence[Array], values: Sequence[Any]) -> None:
    """Fill all of the views or, if a shape differs, none. Nothing is broadcast."""
    xp = array_module(views[0])
    news = [xp.array(x if array_module(x) is xp else to_host(x)) for x in values]
    wanted, given = ([a.shape for a in arrays] for arrays in (views, news))
    if given != wanted:
        raise ValueError(f"expected arrays of shapes {wanted}, not {given}")
    for view, new in zip(views, news, strict=True):
        view[...] = new


class Views(Mapping[str, Array]):
    """Arrays by name. Assigning to one copies the values in, so it stays a view."""

    _views: dict[str, Array]
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, views: dict[str, Array]) -> None:
        self._views = views

    def __getitem__(self, name: str) -> Array:
        if name not in self._views:
            raise KeyError(f"{name!r} is not among {', '.join(self._views) or 'none'}")
        return self._views[name]

    def __setitem__(self, name: str, values: Any) -> None:
        if values is not self[name]:  # `+=` has already done its work in place
            copy_into([self[name]], [values])

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return f"<{', '.join(f'{name} {a.shape}' for name, a in self.items())}>"


class NamedParameters(Views):
    """A vector `flat`, seen also as arrays by name, such as ``theta["0.weight"]``.

    An optimizer updates `flat` in one operation, however many layers there are.
    The weights come first, so weight decay is one operation too, on `all_weights`.
    Assigning to any of these copies the values in, so that all of them see the change.
    """

    flat: Array
    all_weights: Array
    _layout: tuple[Mapping[str, Shape], dict[str, slice], int]
    _design: tuple[Any, ...]  # the constructor's arguments, up to `flat`

    def __init__(
        self, shapes: Mapping[str, Shape], weights: Collection[str], flat: Array
    ) -> None:
        places, start = dict.fromkeys(shapes, slice(0)), 0
        for name in sorted(shapes, key=lambda name: name not in weights):
            places[name] = slice(start, start := start + math.prod(shapes[name]))
        end = max((places[name].stop for name in weights), default=0)
        vars(self).update(_layout=(shapes, places, end), _design=(shapes, weights))
        self._cut(flat)

    def _cut(self, flat: Array) -> None:
        shapes, places, end = self._layout
        views = {k: flat[place].reshape(shapes[k]) for k, place in places.items()}
        vars(self).update(_views=views, flat=flat, all_weights=flat[:end])

    def __setattr__(self, name: str, values: Any) -> None:
        if name not in vars(self):
            super().__setattr__(name, values)
        elif values is (views := vars(self)[name]):
            pass  # `+=` again
        elif isinstance(views, Layers):
            views[:] = values
        elif name in ("flat", "all_weights"):
            copy_into([views], [values])
        else:
            raise AttributeError(f"{name} is fixed; write into the arrays instead")

    def like(self, flat: Array) -> Self:
        """Another vector, seen in the same way."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._cut(flat)
        return twin

    def empty_like(self) -> Self:
        """Room for a gradient: the same shapes, with arbitrary values."""
        return self.like(array_module(self.flat).empty_like(self.flat))

    def order(self) -> tuple[list[str], list[str]]:
        """The names of the weights and then of the rest, as they lie in `flat`."""
        _, places, end = self._layout
        weights = [name for name, place in places.items() if place.start < end]
        return weights, [name for name in places if name not in weights]

    def named(self) -> dict[str, Array]:
        """Every view, under its name."""
        return dict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must cut new views from its own vector.
        return type(self), (*self._design, self.flat)


class Parameters(NamedParameters):
    """A `Network`'s θ, seen also as matrices `weights[l]` and vectors `biases[l]`."""

    sizes: Sequence[int]
    weights: "Layers"
    biases: "Layers"

    def __init__(
        self, sizes: Sequence[int], flat: Array, more: Mapping[str, Shape] | None = None
    ) -> None:
        pairs, more = list(enumerate(pairwise(sizes))), more or {}
        W = {f"weights[{l}]": (n_out, n_in) for l, (n_in, n_out) in pairs}
        b = {f"biases[{l}]": (n_out,) for l, (_, n_out) in pairs}
        vars(self).update(sizes=sizes)
        super().__init__({**W, **b, **more}, {*W, *more}, flat)
        vars(self).update(_design=(sizes,))

    def _cut(self, flat: Array) -> None:
        super()._cut(flat)
        views, D = list(self._views.values()), len(self.sizes) - 1
        vars(self).update(weights=Layers(views[:D]), biases=Layers(views[D : 2 * D]))


class Fixed(list[T]):
    """A list with an entry for each layer, which cannot be rearranged."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a network's layers cannot be added, removed or resized")

    append = extend = insert = pop = remove = clear = reverse = sort = _refuse
    __delitem__ = __iadd__ = __imul__ = _refuse

    def __setitem__(self, l: Any, values: Any) -> None:
        self._refuse()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class Layers(Fixed[Array]):
    """Views into θ, by layer. Assigning to one copies the values in."""

    def __setitem__(self, l: Any, values: Any) -> None:
        if isinstance(l, slice):
            copy_into(self[l], values)
        else:
            copy_into([self[l]], [values])

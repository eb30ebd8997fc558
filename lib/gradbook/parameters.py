"""All weights and biases in one vector θ, with a view of each layer's part."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NoReturn, TypeVar

from gradbook.arrays import Array, array_module, to_host

T = TypeVar("T")


def parameter_count(sizes: Sequence[int]) -> int:
    """The length of θ for layers of these widths."""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def _copy_beside(view: Array, values: Any) -> Array:
    xp = array_module(view)
    return xp.array(values if array_module(values) is xp else to_host(values))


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
    """Views into θ. Assigning to one copies the values in, so it stays a view."""

    def __setitem__(self, l: Any, values: Any) -> None:
        views, news = (
            (self[l], values) if isinstance(l, slice) else ([self[l]], [values])
        )
        news = [_copy_beside(self[0], new) for new in news]
        wanted, given = ([a.shape for a in arrays] for arrays in (views, news))
        if given != wanted:
            raise ValueError(f"expected arrays of shapes {wanted}, not {given}")
        for view, new in zip(views, news, strict=True):
            view[...] = new


class Parameters:
    """A vector `flat`, seen also as matrices `weights[l]` and vectors `biases[l]`.

    An optimizer updates `flat` in one operation, however many layers there are.
    The weights come first, so weight decay is one operation too, on `all_weights`.
    Assigning to any of these copies the values in, so that all of them see the change.
    """

    sizes: Sequence[int]
    flat: Array
    all_weights: Array
    weights: Layers
    biases: Layers

    def __init__(self, sizes: Sequence[int], flat: Array) -> None:
        weights, start = [], 0
        for n_in, n_out in pairwise(sizes):
            weights.append(flat[start : start + n_out * n_in].reshape(n_out, n_in))
            start += n_out * n_in
        self._lay_out(sizes, flat, weights, start)

    def _lay_out(
        self, sizes: Sequence[int], flat: Array, weights: list[Array], start: int
    ) -> None:
        """The weights fill `flat` up to `start`, and the biases follow."""
        vars(self).update(sizes=sizes, flat=flat, all_weights=flat[:start])
        biases = []
        for n_out in sizes[1:]:
            biases.append(flat[start : start + n_out])
            start += n_out
        vars(self).update(weights=Layers(weights), biases=Layers(biases))

    def __setattr__(self, name: str, values: Any) -> None:
        if name not in vars(self):
            super().__setattr__(name, values)
        elif values is (views := vars(self)[name]):
            pass  # `+=` has already done its work in place
        elif name in ("weights", "biases"):
            views[:] = values
        elif name in ("flat", "all_weights"):
            Layers([views])[0] = values
        else:
            raise AttributeError(f"{name} is fixed; write into the arrays instead")

    def like(self, flat: Array) -> "Parameters":
        """Another vector, seen in the same way."""
        return Parameters(self.sizes, flat)

    def empty_like(self) -> "Parameters":
        """Room for a gradient: the same shapes, with arbitrary values."""
        return self.like(array_module(self.flat).empty_like(self.flat))

    def named(self) -> dict[str, Array]:
        """Every view, under the name that reaches it, such as "weights[0]"."""
        kinds = {"weights": self.weights, "biases": self.biases}
        return {
            f"{kind}[{l}]": view
            for kind, views in kinds.items()
            for l, view in enumerate(views)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must cut new views from its own vector.
        return Parameters, (self.sizes, self.flat)

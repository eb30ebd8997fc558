"""A layer with no backward pass of its own: autodiff finds it."""

from collections.abc import Callable
from typing import Any

from gradbook.arrays import Array
from gradbook.autodiff import Node, gradient
from gradbook.layers.layer import RESERVED, Layer
from gradbook.layers.slots import Parameter


class Function(Layer):
    """``function(x, **parameters)``, written with the operations of `autodiff.Node`.

    Args:
        function: It takes nodes and returns one, with a row for each row of x.
        parameters: Each one's starting values, or a `Parameter`.
    """

    def __init__(self, function: Callable[..., Node], /, **parameters: Any) -> None:
        self.function, self.names = function, tuple(parameters)
        for name, start in parameters.items():
            if name in vars(self) or name in RESERVED:
                raise ValueError(f"a layer has its own {name}; rename that parameter")
            is_made = isinstance(start, Parameter)
            setattr(self, name, start if is_made else Parameter(start))

    def forward(self, x: Array) -> tuple[Array, Any]:
        source, nodes = Node(x), {k: Node(getattr(self, k)) for k in self.names}
        y = self.function(source, **nodes)
        if not isinstance(y, Node):
            raise ValueError(f"the function must return a Node, not {type(y).__name__}")
        return y.value, (y, source, nodes)

    def backward(self, G: Array, saved: Any) -> Array:
        y, source, nodes = saved
        # The gradient of Σ G ⊙ y, with G held still, is G sent back through y.
        sent, *gradients = gradient((y * G).sum(), [source, *nodes.values()])
        for name, share in zip(nodes, gradients, strict=True):
            self.grad[name] += share
        return sent

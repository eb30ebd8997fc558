"""One epoch of Nesterov's method on a ReLU network, in other libraries at their best.

Each function takes the layer widths, the data and the batch size, and returns a
function that trains for one more reshuffled epoch and waits until it is done.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from gradbook.arrays import Array

Epoch: TypeAlias = Callable[[], object]

RATE, MOMENTUM = 0.01, 0.9


def torch_network(sizes: Sequence[int], device: str = "cpu") -> tuple[Any, Any]:
    """A model, and its fused optimizer."""
    import torch

    layers = [
        layer
        for n_in, n_out in pairwise(sizes)
        for layer in (torch.nn.Linear(n_in, n_out), torch.nn.ReLU(inplace=True))
    ]
    model = torch.nn.Sequential(*layers[:-1]).to(device)
    options: Any = {"momentum": MOMENTUM, "nesterov": True, "fused": True}
    return model, torch.optim.SGD(model.parameters(), RATE, **options)


def torch_eager(sizes: Sequence[int], X: Array, y: Array, batch: int) -> Epoch:
    """With no DataLoader."""
    import torch

    model, optimizer = torch_network(sizes)
    inputs, labels = map(torch.from_numpy, (X, y))

    def epoch() -> float:
        for rows in torch.randperm(len(X)).split(batch):
            z = model(inputs.index_select(0, rows))
            loss = torch.nn.functional.cross_entropy(z, labels.index_select(0, rows))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    return epoch


def jax_forward(layers: Any, a: Any) -> Any:
    """The logits."""
    import jax

    for W, b in layers[:-1]:
        a = jax.nn.relu(a @ W + b)
    return a @ layers[-1][0] + layers[-1][1]


def jax_layers(sizes: Sequence[int]) -> list[tuple[Array, Array]]:
    """Weights at He's scale, and biases."""
    normal = np.random.default_rng(0).standard_normal
    return [
        (normal((m, n), "float32") * (2 / m) ** 0.5, np.zeros(n, "float32"))
        for m, n in pairwise(sizes)
    ]


def jax_state(sizes: Sequence[int]) -> Any:
    """The layers, and their velocities."""
    layers = jax_layers(sizes)
    return layers, [(np.zeros_like(W), np.zeros_like(b)) for W, b in layers]


def jax_step(inputs: Any, labels: Any, state: Any, rows: Any) -> Any:
    """The new state, and the loss."""
    import jax

    def loss(layers: Any) -> Any:
        log_p = jax.nn.log_softmax(jax_forward(layers, inputs[rows]))
        return -jax.numpy.take_along_axis(log_p, labels[rows][:, None], 1).mean()

    layers, U = state
    J, g = jax.value_and_grad(loss)(layers)
    U = jax.tree.map(lambda U, g: MOMENTUM * U + g, U, g)
    moved = jax.tree.map(lambda W, U, g: W - RATE * (g + MOMENTUM * U), layers, U, g)
    return (moved, U), J


def jax_scan(sizes: Sequence[int], X: Array, y: Array, batch: int) -> Epoch:
    """One compiled loop. It leaves out the short last batch."""
    import jax

    def scan(state: Any, inputs: Any, labels: Any, batches: Any) -> Any:
        return jax.lax.scan(partial(jax_step, inputs, labels), state, batches)

    arrays, rng = (jax_state(sizes), X, y), np.random.default_rng(0)
    state, inputs, labels = jax.device_put(arrays, jax.devices("cpu")[0])
    compiled = jax.jit(scan, donate_argnums=0)

    def shuffled() -> Array:
        return rng.permutation(len(X))[: len(X) // batch * batch].reshape(-1, batch)

    batches = shuffled()

    def epoch() -> float:
        nonlocal state, batches
        with jax.default_matmul_precision("highest"):
            state, losses = compiled(state, inputs, labels, batches)
        batches = shuffled()  # while the device is still at work
        return float(np.asarray(losses).mean())

    return epoch


def sklearn_network(sizes: Sequence[int], batch: int) -> Any:
    """An `MLPClassifier` with the same rule."""
    from sklearn.neural_network import MLPClassifier

    rule = {"solver": "sgd", "learning_rate_init": RATE, "momentum": MOMENTUM}
    return MLPClassifier(sizes[1:-1], alpha=0, batch_size=batch, **rule)


def sklearn_epoch(sizes: Sequence[int], X: Array, y: Array, batch: int) -> Epoch:
    """Through `partial_fit`."""
    model = sklearn_network(sizes, batch)
    return lambda: model.partial_fit(X, y, classes=range(sizes[-1]))

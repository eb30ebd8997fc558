"""Training on a GPU in other libraries, at their best.

Each function returns another, which takes a number of reshuffled epochs, waits for the
card only once, and returns a loss. They shuffle on the card, and they leave out the
short last batch, which would need a second graph or a second compilation.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import peers

from gradbook.arrays import Array

Training: TypeAlias = Callable[[int], float]
TORCH_WAYS = {"PyTorch eager": "eager", "PyTorch graphs": "graphs"}
TORCH_WAYS |= {"torch.compile": "compile"}


def torch_training(
    model: Any, optimizer: Any, X: Array, y: Array, batch: int, way: str
) -> Training:
    """Unless the way is "eager", an epoch is one CUDA graph."""
    import torch

    inputs, labels = (torch.from_numpy(a).to("cuda") for a in (X, y))
    order = torch.randperm(len(X), device="cuda")

    def objective(rows: Any) -> Any:
        z, wanted = model(inputs.index_select(0, rows)), labels.index_select(0, rows)
        return torch.nn.functional.cross_entropy(z.flatten(0, -2), wanted.ravel())

    if way == "compile":
        torch.compiler.reset()  # or it would give up after a few shapes
        objective = torch.compile(objective, dynamic=False, fullgraph=True)

    def steps(count: int = len(X) // batch) -> Any:
        for rows in order.split(batch)[:count]:
            loss = objective(rows)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.detach()

    epoch = steps if way == "eager" else _as_a_graph(steps)

    def train(epochs: int) -> float:
        for _ in range(epochs):
            torch.randperm(len(X), out=order, device="cuda")
            loss = epoch()
        return loss.item()

    return train


def _as_a_graph(steps: Callable[..., Any]) -> Callable[[], Any]:
    import torch

    # Warm up on the stream that captures: this makes the momentum and the workspaces.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        steps(3)
    # Relaxed, or a thread of JAX's that frees memory could spoil the capture.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="relaxed"):
        loss = steps()

    def replay(keeps: object = steps) -> Any:  # a graph owns none of its inputs
        graph.replay()
        return loss

    return replay


def torch_network(
    sizes: Sequence[int], X: Array, y: Array, batch: int, way: str
) -> Training:
    """Nesterov's method on a ReLU network, with the fused optimizer."""
    return torch_training(*peers.torch_network(sizes, "cuda"), X, y, batch, way)


def jax_scan(sizes: Sequence[int], X: Array, y: Array, batch: int) -> Training:
    """The same, with each epoch as one compiled loop."""
    import jax

    @partial(jax.jit, donate_argnums=0)
    def epoch(state: Any, key: Any, inputs: Any, labels: Any) -> Any:
        key, own = jax.random.split(key)
        order = jax.random.permutation(own, len(X))[: len(X) // batch * batch]
        step = partial(peers.jax_step, inputs, labels)
        state, losses = jax.lax.scan(step, state, order.reshape(-1, batch), unroll=8)
        return state, key, losses.mean()

    arrays = peers.jax_state(sizes), jax.random.key(0), X, y
    state, key, inputs, labels = jax.device_put(arrays, jax.devices("gpu")[0])

    def train(epochs: int) -> float:
        nonlocal state, key
        with jax.default_matmul_precision("highest"):
            for _ in range(epochs):
                state, key, loss = epoch(state, key, inputs, labels)
        return float(loss)

    return train

"""What the published set-ups need, and the rest of the library has no use for."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from gradbook import backprop
from gradbook.activations import ACTIVATIONS, Activation, sigmoid, softplus
from gradbook.arrays import Array
from gradbook.datasets import Images
from gradbook.losses import Loss, softmax_cross_entropy, weighted
from gradbook.network import Network
from gradbook.optimizers.rules import SGD
from gradbook.parameters import Parameters


def hold_out(data: Images, share: float = 1 / 6) -> Images:
    """Put the last training images in the test set's place, and leave that out."""
    X, y = data.X_train, data.y_train
    cut = round((1 - share) * len(y))
    return Images(X[:cut], y[:cut], X[cut:], y[cut:], data.class_names)


def standardized(data: Images, cushion: float = 0.0) -> Images:
    """Each pixel less its training mean, over its deviation plus `cushion`."""
    mean, scale = data.X_train.mean(axis=0), data.X_train.std(axis=0) + cushion
    scale[scale == 0] = 1
    return data._replace(
        X_train=(data.X_train - mean) / scale, X_test=(data.X_test - mean) / scale
    )


class WeightsOnlySGD(SGD):
    """SGD that leaves a network's biases at 0, as if it had none."""

    def __init__(self, lr: float, net: Network) -> None:
        super().__init__(lr)
        self.weights = slice(len(net.theta.all_weights))

    def update(self, theta: Array, g: Array, alpha: float) -> None:
        theta[self.weights] -= alpha * g[self.weights]


def plain_lbfgs(net: Network, X: Array, y: Array, moving: slice) -> None:
    """At most 100 iterations on a slice of θ, from where the network stands."""
    X, y = net.checked_data(X, y)
    theta, grad = net.theta.flat[moving], net.theta.empty_like()

    def objective(point: Array) -> tuple[float, Array]:
        theta[...] = point
        L = net.objective_at(net.theta, X, y, grad)
        return float(L), grad.flat[moving].astype("float64")

    options = {"maxiter": 100, "maxcor": 100, "gtol": 1e-9}
    start = theta.astype("float64")
    theta[...] = minimize(
        objective, start, method="L-BFGS-B", jac=True, options=options
    ).x


def with_dropout(plain: Activation, drop: float, rng: Any) -> Activation:
    """An activation whose units are each switched off with probability `drop`."""
    masks = []

    def f(z: Array) -> Array:
        masks.append((rng.random(z.shape, z.dtype) >= drop) / z.dtype.type(1 - drop))
        return masks[-1] * plain.f(z)

    def f_prime(z: Array) -> Array:
        return masks.pop() * plain.f_prime(z)  # the last layer in is the first out

    return Activation(f, f_prime)


def shared_sigmoids(z: Array, y: Array) -> tuple[Array, Array]:
    """Cross-entropy for p = σ(z) / Σ σ(z), which is the softmax of log σ(z)."""
    J, delta = softmax_cross_entropy(-softplus(-z), y)
    return J, delta * sigmoid(-z)


class DropoutNetwork(Network):
    """Trains with dropout and `shared_sigmoids`, on the CPU."""

    def __init__(self, sizes: list[int], drop: float, seed: int, **rest: Any) -> None:
        super().__init__(sizes, seed=seed, **rest)
        self.drop, self.rng = drop, np.random.default_rng([seed, 1])

    def objective_at(
        self,
        theta: Parameters,
        X: Array,
        y: Array,
        grad: Parameters,
        sample_weight: Array | None = None,
    ) -> Array:
        thinned = with_dropout(ACTIVATIONS[self.activation], self.drop, self.rng)
        loss: Loss = shared_sigmoids
        if sample_weight is not None:
            loss = weighted(loss, sample_weight)
        return backprop.objective(theta, X, y, thinned, loss, self.weight_decay, grad)

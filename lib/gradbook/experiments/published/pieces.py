"""What the published set-ups need, and the rest of the library has no use for."""

from scipy.optimize import minimize

from gradbook.activations import sigmoid, softplus
from gradbook.arrays import Array
from gradbook.datasets import Images
from gradbook.losses import Loss, softmax_cross_entropy
from gradbook.model import Model
from gradbook.network import Network
from gradbook.optimizers.rules import SGD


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


def shared_sigmoids(z: Array, y: Array) -> tuple[Array, Array]:
    """Cross-entropy for p = σ(z) / Σ σ(z), which is the softmax of log σ(z)."""
    J, delta = softmax_cross_entropy(-softplus(-z), y)
    return J, delta * sigmoid(-z)


class SharedSigmoids(Model):
    """A model that is trained under `shared_sigmoids`."""

    def loss_function(self) -> Loss:
        return shared_sigmoids

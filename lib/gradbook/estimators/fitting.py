"""What the two network estimators share: their parameters, and their fitted state."""

import copy
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gradbook.adaptive import Adam
from gradbook.arrays import Array, to_host
from gradbook.backends import devices
from gradbook.estimators.scaling import (
    Scaling,
    in_own_units,
    in_standard_units,
    rein_in,
)
from gradbook.estimators.splitting import merged
from gradbook.estimators.stopping import FEW
from gradbook.estimators.training import Rows, Run, Trainer
from gradbook.network import Network
from gradbook.optimizers.rules import Momentum, Nesterov, Optimizer
from gradbook.parameters import Layers
from gradbook.support import inputs

FLOAT32_FROM = 10**6  # entries; in standard units, float32 is plenty
SLOWEST = 1e-4  # a rate below which training is to change the function less and less
UNLEARNED = (
    "The fit is hardly better than a constant, even on its own rows. If they hold a "
    "pattern, try early_stopping=False, a smaller alpha, or another activation."
)


@dataclass(repr=False, eq=False)
class NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters of `MLPClassifier` and `MLPRegressor`.

    Features and targets are standardized inside, so they need no scaling.

    Args:
        hidden_layer_sizes: The width of each hidden layer.
        activation: Any of `Network`'s, or "logistic" for the sigmoid.
        solver: "adam", with `beta_1`, `beta_2` and `epsilon`; "sgd", with `momentum`
            and `nesterovs_momentum`; or "lbfgs", with `max_fun`, which uses all the
            rows at every step and never stops early.
        alpha: The weight decay times the batch size, as in scikit-learn. "auto" is a
            weight decay of 0.5 over the number of rows, or over 40 if that is more.
        batch_size: "auto" is 200, or all the rows if there are fewer.
        learning_rate: "adaptive" divides the rate by 5 twice towards the end, and
            "constant" does not. With "sgd", "invscaling" divides the first rate by the
            number of rows trained on, to the power `power_t`.
        learning_rate_init: The first rate.
        max_iter: The most epochs, after which it warns.
        early_stopping: True watches the loss on `validation_fraction` of the rows,
            held out, and False the training loss. "auto" is False under 10 rows, and
            True from 10,000. In between, cross-validation chooses the number of
            epochs, and then every row is trained on.
        n_iter_no_change: A stall is so many epochs, and 100 steps at least, in which
            that loss does not fall by `tol`. The best epoch's weights are kept.
        class_weight: For the classifier, a weight for each label, or "balanced".
        warm_start: Whether `fit` goes on from the last fit.
        device: Where to train: "cpu", "gpu" or "auto". The result is on the CPU.

    Attributes:
        network_: The trained `Network`, for data in its own units.
        loss_curve_: Each epoch's training loss, in standard units.
        validation_loss_curve_: The same on the held-out rows, if there were any.
        n_iter_: The number of epochs.
    """

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float | str = "auto"
    batch_size: int | str = "auto"
    learning_rate: str = "adaptive"
    learning_rate_init: float = 0.003
    power_t: float = 0.5
    max_iter: int = 2000
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: int = 5
    max_fun: int = 15000
    class_weight: dict[Any, float] | str | None = None
    device: str = "cpu"

    @property
    def coefs_(self) -> Layers:
        """The weights of `network_`, as (units in, units out). They can be assigned."""
        check_is_fitted(self, "network_")
        return Layers([W.T for W in self.network_.weights])

    @coefs_.setter
    def coefs_(self, values: list[Array]) -> None:
        self.coefs_[:] = values

    @property
    def intercepts_(self) -> Layers:
        """The biases of `network_`. They can be assigned."""
        check_is_fitted(self, "network_")
        return self.network_.biases

    @intercepts_.setter
    def intercepts_(self, values: list[Array]) -> None:
        self.intercepts_[:] = values

    def _learn(
        self, X: Array, y: Array, w: Any, outputs: int, goes_on: bool, whole: bool
    ) -> None:
        """Work on copies, so that an error leaves the last fit as it was."""
        if w is not None and not w.all():
            X, y, w = X[w > 0], y[w > 0], w[w > 0]
        if whole and self.early_stopping == "auto" and len(X) < FEW:
            X, y, w = merged(X, y, w)  # a repeat is no test of its twin
        run = self._continued_run(whole) if goes_on else self._new_run()
        run.inputs.see(X, w)
        if not is_classifier(self):
            run.outputs.see(y, w)
        if goes_on:  # `network_` is the model, whatever the scaling has become
            net = in_standard_units(self.network_, run.inputs, run.outputs)
            # Weights that suited a far narrower range would be too wild to train.
            pace = min(1, run.optimizer.rate() / SLOWEST)
            kept = np.minimum(run.trusted / run.inputs.scale, 1) ** pace
            moved = self._run.inputs.centre - run.inputs.centre
            rein_in(net, kept, moved / run.inputs.scale)
        else:
            net = self._new_network(run, outputs)
        run.trusted = np.clip(run.trusted, run.inputs.scale, 2 * run.inputs.scale)
        dtype = "float32" if X.size >= FLOAT32_FROM else X.dtype.name
        net = net.converted(devices.chosen(self.device), dtype)
        run.optimizer.state = {
            k: a.astype(dtype) for k, a in run.optimizer.state.items()
        }
        trainer = Trainer(self, net, run, Rows(X, y, w))
        if not whole:
            trainer.one_epoch()
        elif not trainer.to_the_end():
            message = f"The loss was still falling at max_iter={self.max_iter}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif run.inputs.varies.any() and trainer.is_no_better_than_a_constant():
            warnings.warn(UNLEARNED, ConvergenceWarning, stacklevel=4)
        run.optimizer.state = {k: to_host(a) for k, a in run.optimizer.state.items()}

        self._run: Run = run
        self.network_: Network = in_own_units(
            net, run.inputs, run.outputs, X.dtype.name
        )
        self.loss_curve_, self.validation_loss_curve_ = run.loss, run.validation_loss
        self.loss_, self.best_loss_ = run.loss[-1], min(run.loss)
        self.n_iter_ = len(run.loss)
        self.n_layers_, self.n_outputs_ = len(net.sizes), outputs

    def _new_run(self) -> Run:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Run(self._optimizer(), self.learning_rate_init, seed)

    def _continued_run(self, whole: bool) -> Run:
        """The last one, with any change to the optimizer's parameters."""
        run, new = copy.deepcopy(self._run), self._optimizer()
        old, new.epochs = run.optimizer, run.optimizer.epochs
        if type(new) is type(old):
            new.state, new.steps = old.state, old.steps
        if self.learning_rate_init == run.first_rate:
            new.lr = old.lr
        run.optimizer, run.first_rate = new, self.learning_rate_init
        if whole:
            run.inputs, run.outputs = Scaling(), Scaling()
        return run

    def _new_network(self, run: Run, outputs: int) -> Network:
        varies, hidden = run.inputs.varies, np.atleast_1d(self.hidden_layer_sizes)
        net = Network(
            [len(varies), *hidden, outputs],
            "sigmoid" if self.activation == "logistic" else self.activation,
            "cross_entropy" if is_classifier(self) else "squared_error",
            init="xavier",
            dtype="float64",
            seed=run.seed,
        )
        # A constant says nothing, but after a single row the units must still differ.
        used = varies if varies.any() else run.inputs.centre != 0
        reach = np.linalg.norm(net.weights[0], axis=1)
        net.weights[0] *= used
        if len(hidden):  # spread the units' bends over the data, not all at its centre
            net.biases[0] = np.random.default_rng([run.seed, 1]).uniform(-reach, reach)
        if not is_classifier(self):
            net.weights[-1] *= run.outputs.varies[:, None]
        return net

    def _optimizer(self) -> Optimizer:
        lr = inputs.non_negative(self.learning_rate_init, "learning_rate_init")
        inputs.choice(self.solver, dict.fromkeys(["adam", "sgd", "lbfgs"]), "solver")
        if self.solver == "adam":
            return Adam(lr, self.beta_1, self.beta_2, self.epsilon)
        return (Nesterov if self.nesterovs_momentum else Momentum)(lr, self.momentum)

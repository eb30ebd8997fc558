"""Train an estimator's network in standard units, as its parameters ask."""

import copy
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr

from gradbook.arrays import Array, to_host
from gradbook.backends.devices import to_device
from gradbook.estimators import stopping
from gradbook.estimators.scaling import Scaling
from gradbook.estimators.splitting import held_out
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.support import inputs
from gradbook.training.loop import train

if TYPE_CHECKING:
    from gradbook.estimators.fitting import NetworkEstimator

FEWEST, MANY = 10, 10_000  # rows, between which "auto" makes trial runs
FOLDS, ENOUGH_HELD = 5, 120  # only so many folds are tried as hold out these rows
PATIENT_STEPS = 100  # in fewer, a stall may be only a plateau or the momentum's swing
PRIOR = 0.5  # the weight decay times the number of rows, when alpha is "auto"
USUAL = 90  # epochs at the default rate, unless the trial runs know better
CUTS = {"adaptive": 2, "constant": 0, "invscaling": 0}


@dataclass
class Run:
    """All that a later call needs to go on training, but for the weights."""

    optimizer: Optimizer
    first_rate: float
    seed: int
    inputs: Scaling = field(default_factory=Scaling)
    outputs: Scaling = field(default_factory=Scaling)
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    trusted: Array | float = np.inf  # each feature's scale up to which its weights hold


class Rows(NamedTuple):
    """Features, targets and weights. The weights are always on the host."""

    X: Array
    y: Array
    w: Array | None


@dataclass
class Trainer:
    """A network, its run so far, and the data in its own units."""

    settings: "NetworkEstimator"
    net: Network
    run: Run
    data: Rows

    def one_epoch(self) -> None:
        """Over all the rows."""
        self._epoch(self._scaled())

    def to_the_end(self) -> bool:
        """Say whether that came before `max_iter`."""
        settings, N = self.settings, len(self.data.X)
        inputs.whole_number(settings.max_iter, "max_iter", 1)
        inputs.whole_number(settings.n_iter_no_change, "n_iter_no_change", 1)
        inputs.non_negative(settings.tol, "tol")
        inputs.below_one(settings.validation_fraction, "validation_fraction")
        cuts = inputs.choice(settings.learning_rate, CUTS, "learning_rate")
        if settings.early_stopping not in (True, False, "auto"):
            raise ValueError("early_stopping must be True, False or 'auto'")
        self.run.optimizer.lr = self.run.first_rate
        if settings.solver == "lbfgs":
            return self._by_lbfgs(self._scaled())
        auto = settings.early_stopping == "auto"
        if auto and FEWEST <= N < MANY:
            folds = min(FOLDS, math.ceil(FOLDS * ENOUGH_HELD / N))
            if masks := held_out(self.data.y, 1 / FOLDS, folds, self.run.seed):
                return self._after_trials(masks, cuts)
        if not (N >= MANY if auto else settings.early_stopping):
            return self._until_stalled(self._scaled(), None, cuts)
        masks = held_out(self.data.y, settings.validation_fraction, 1, self.run.seed)
        if not masks:
            raise ValueError(f"validation_fraction of {N} rows leaves none to watch")
        return self._until_stalled(
            self._scaled(~masks[0]), self._scaled(masks[0]), cuts
        )

    def is_no_better_than_a_constant(self) -> bool:
        """Whether it removed under a tenth of a constant's loss, as on a plateau."""
        _, y, w = self.data
        if self.net.classifies:
            shares = np.bincount(y.astype(int), w) / (len(y) if w is None else w.sum())
            constant = entr(shares).sum()
        else:
            y = self.run.outputs.apply(y, np.arange(len(y)), "float64")
            constant = np.average((y**2).sum(axis=1), weights=w) / 2
        if not 0 < 0.9 * constant < min(self.run.loss):  # that has the penalty in it
            return False
        return bool(
            np.average(self._losses(self._scaled()), weights=w) > 0.9 * constant
        )

    def _until_stalled(self, rows: Rows, held: Rows | None, cuts: int) -> bool:
        def run_epoch() -> float:
            self._epoch(rows)
            if held is None:
                return self.run.loss[-1]
            loss = float(np.average(self._losses(held), weights=held.w))
            self.run.validation_loss.append(loss)
            return loss

        return stopping.train_until_stalled(
            self.net, self.run.optimizer, run_epoch, *self._limits(rows), cuts
        )

    def _after_trials(self, masks: list[Array], cuts: int) -> bool:
        """Cross-validate the number of epochs, and then train on every row."""
        settings, run, rows = self.settings, self.run, self._scaled()
        trials = [
            Trainer(settings, self.net.copy(), copy.deepcopy(run), self.data)
            for _ in masks
        ]
        splits = [(self._scaled(~mask), self._scaled(mask)) for mask in masks]
        w = np.ones(len(rows.X)) if rows.w is None else rows.w
        w = np.hstack([w[mask] for mask in masks])

        def run_epoch() -> Array:
            losses = []
            for trial, (kept, held) in zip(trials, splits, strict=True):
                trial._epoch(kept, quietly=True)
                losses.append(trial._losses(held))
            J = np.hstack(losses)
            run.validation_loss.append(float(np.average(J, weights=w)))
            return J

        slow = settings.solver == "sgd" or run.first_rate < 0.002
        usual = 200 if slow else USUAL
        length = stopping.best_length(run_epoch, w, usual, *self._limits(rows))
        for epoch in range(length):
            cooling = min(cuts, (epoch >= 0.9 * length) + (epoch >= 0.95 * length))
            run.optimizer.lr = run.first_rate * stopping.CUT**cooling
            self._epoch(rows)
        return length < settings.max_iter

    def _by_lbfgs(self, rows: Rows) -> bool:
        net, settings, w = self.net, self.settings, rows.w
        net.weight_decay, g = (
            self._weight_decay(rows, len(rows.X)),
            net.theta.empty_like(),
        )
        if w is not None:
            w = to_device((w / w.mean()).astype(net.dtype), net.device)

        def at(theta: Array) -> tuple[float, Array]:
            net.theta.flat[...] = to_device(theta, net.device)
            L = net.objective_at(net.theta, rows.X, rows.y, g, w)
            return float(L), to_host(g.flat).astype("float64")

        def note(intermediate_result: Any) -> None:
            self.run.loss.append(float(intermediate_result.fun))

        calls = inputs.whole_number(settings.max_fun, "max_fun", 1)
        limits = {"maxiter": settings.max_iter, "maxfun": calls, "gtol": settings.tol}
        start = to_host(net.theta.flat).astype("float64")
        found = minimize(at, start, (), "L-BFGS-B", True, callback=note, options=limits)
        last, _ = at(found.x)
        self.run.loss = self.run.loss or [last]
        return bool(found.status != 1)

    def _epoch(self, rows: Rows, quietly: bool = False) -> None:
        settings, run, size = self.settings, self.run, self._batch_size(rows)
        self.net.weight_decay = self._weight_decay(rows, size)
        if settings.solver == "sgd" and settings.learning_rate == "invscaling":
            seen = run.optimizer.epochs * len(rows.X)
            power = inputs.non_negative(settings.power_t, "power_t")
            run.optimizer.lr = run.first_rate / (seen + 1) ** power
        run.loss += train(
            self.net,
            rows.X,
            rows.y,
            run.optimizer,
            batch_size=size,
            seed=run.seed,
            shuffle=settings.shuffle,
            sample_weight=rows.w,
            progress=False,
        ).loss
        if settings.verbose and not quietly:
            print(f"epoch {len(run.loss)}: loss {run.loss[-1]:.5f}")

    def _scaled(self, mask: Array | None = None) -> Rows:
        """These rows, or all, in standard units on the network's device."""
        (X, y, w), net = self.data, self.net
        rows = np.arange(len(X)) if mask is None else np.flatnonzero(mask)
        y = y[rows] if net.classifies else self.run.outputs.apply(y, rows, net.dtype)
        X = to_device(self.run.inputs.apply(X, rows, net.dtype), net.device)
        return Rows(X, to_device(y, net.device), w if w is None else w[rows])

    def _losses(self, rows: Rows) -> Array:
        return to_host(self.net.loss_function()(self.net.in_blocks(rows.X), rows.y)[0])

    def _batch_size(self, rows: Rows) -> int:
        size = 200 if self.settings.batch_size == "auto" else self.settings.batch_size
        return min(len(rows.X), inputs.whole_number(size, "batch_size", 1))

    def _limits(self, rows: Rows) -> tuple[int, int, float]:
        """The most epochs, the epochs in a stall, and the gain that ends one."""
        settings, steps = self.settings, math.ceil(len(rows.X) / self._batch_size(rows))
        patience = max(settings.n_iter_no_change, math.ceil(PATIENT_STEPS / steps))
        return settings.max_iter, patience, settings.tol

    def _weight_decay(self, rows: Rows, batch_size: int) -> float:
        if self.settings.alpha == "auto":
            return PRIOR / max(self.run.inputs.rows, stopping.FEW)
        counts_for = batch_size * (1 if rows.w is None else float(rows.w.mean()))
        return inputs.non_negative(self.settings.alpha, "alpha") / counts_for

"""What the library's momentum does on a parabola, and the chapter's diagrams."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

import gradbook as gb
from gradbook import plots
from gradbook.arrays import Array
from gradbook.checks import fails
from gradbook.checks.values import walk
from gradbook.plots import INK, LOOKS

Kind: TypeAlias = type[gb.Momentum]


def roots(kind: Kind, alpha: float, mu: float, h: float = 1) -> Array:
    """Eigenvalues of the matrix by which the library's step multiplies (w, V)."""
    optimizer, w = kind(alpha, mu), np.array([1.0, 0.0])
    optimizer.state["velocity"] = np.array([0.0, 1.0])
    optimizer.step(w, lambda w: h * w)
    return np.sort_complex(np.linalg.eigvals([w, optimizer.state["velocity"]]))[::-1]


def factor(kind: Kind, alpha: float, mu: float, hs: Iterable[float] = (1,)) -> float:
    """The largest size of a root, over all the curvatures."""
    return max(abs(roots(kind, alpha, mu, h)).max() for h in hs)


def discriminant(kind: Kind, alpha: float, mu: float, h: float) -> float:
    """(r₀ − r₁)², which is negative for complex roots."""
    return (np.diff(roots(kind, alpha, mu, h)).item() ** 2).real


def check_region(holds: Callable[..., None], kind: Kind) -> None:
    """The formula must be true of the runs that shrink, and false of the rest."""
    curvatures = np.arange(0.26, 8.4, 0.2)
    for mu in [0, 0.5, 0.9]:
        w, _ = walk(kind(0.5, mu), lambda w: curvatures * w, 0 * curvatures + 1, 200)
        for h, end in zip(curvatures, w[-1], strict=True):
            assert fails(holds, alpha=0.5, h=h, mu=mu) == (abs(end) > 1)


def rate_outside(
    rates: list[float], mu: float, gradient: Any, start: Any, nesterov: bool
) -> tuple[Array, Array]:
    """PyTorch's documented rule. Row t of the results is its parameters and U_t."""
    path, U = [np.array(start, dtype="float64")], [np.zeros(np.shape(start))]
    for alpha in rates:
        g = gradient(path[-1])
        U.append(mu * U[-1] + g)
        path.append(path[-1] - alpha * (g + mu * U[-1] if nesterov else U[-1]))
    return np.array(path), np.array(U)


def draw_look_ahead() -> None:
    """One step of each method, as a coast and a push."""
    H, start, coast = np.diag([1, 2]), np.array([-2.6, 0.6]), np.array([3.8, 0.7])
    ahead = start + coast
    grid = np.linspace(-3.3, 3.3, 60), np.linspace(-0.9, 2.2, 40)
    left, right = plots.figure(2, height=2.1)
    for ax, name, probe in [(left, "momentum", start), (right, "Nesterov", ahead)]:
        color, end = LOOKS[name]["color"], ahead - 0.35 * H @ probe
        plots.draw_valley(ax, H, *grid, levels=6)
        plots.draw_arrow(ax, start, ahead, plots.GREY)
        plots.draw_arrow(ax, ahead, end, color)
        ax.plot(*probe, "o", ms=11, mfc="none", mec=color, mew=1.6)
        ax.plot(*np.transpose([start, end]), "o", color=INK, ms=4)
        ax.text(start[0] - 0.3, start[1] + 0.35, r"$\theta_t$")
        ax.text(-1.1, 1.15, r"$\mu V_t$")
        ax.text(end[0] + 0.1, end[1] - 0.4, r"$\theta_{t+1}$")
        ax.set(title=name, aspect="equal")
    plots.draw_arrow(left, start, start - 0.35 * H @ start, plots.ORANGE, ls=":")
    left.text(1.3, 1.45, r"$-\alpha \nabla L(\theta_t)$", color=plots.ORANGE)
    right.text(0.4, 1.7, r"$-\alpha \nabla L(\theta_t + \mu V_t)$", color=plots.GREEN)


def draw_stable_regions() -> None:
    """Each method's factor ρ, for every αh and μ."""
    step, mu = np.meshgrid(np.linspace(0, 4.1, 247), np.linspace(0, 1, 151))
    gamma, m, shades = 1 - step, mu[:, 0], plots.SIGNED(np.linspace(0, 0.45, 10))
    left, right = axes = plots.figure(2, height=3.1, sharey=True)
    for ax, name, P, limit in [
        (left, "momentum", mu, 2 * (1 + m)),
        (right, "Nesterov", gamma * mu, 2 * (1 + m) / (1 + 2 * m)),
    ]:
        S = gamma + P
        square = S**2 - 4 * P
        root = np.sqrt(square + 0j)
        rho = np.maximum(abs(S + root), abs(S - root)) / 2
        shading = ax.contourf(step, mu, rho, np.linspace(0, 1, 11), colors=shades)
        ax.contour(step, mu, square, [0], colors=INK, linestyles="--", linewidths=1)
        ax.plot(limit, m, color=INK)
        ax.text(3.3, 0.15, "unstable", ha="center")
        ax.set(title=name, xlabel=r"$\alpha h$")
    left.set_ylabel(r"momentum $\mu$")
    left.figure.colorbar(shading, ax=axes, label=r"factor $\rho$")


def draw_race(alpha: float, mu: float, kappa: float) -> None:
    """Three methods in one ravine: their paths, stable regions and objectives."""
    h, m = np.array([1 / kappa, 1]), np.linspace(0, 1, 50)
    surface = plots.figure(height=4.6)
    cells = surface.figure.add_gridspec(2, 2)
    surface.set_subplotspec(cells[0, :])
    region, losses = map(surface.figure.add_subplot, [cells[1, 0], cells[1, 1]])
    grid = np.linspace(-11, 4, 90), np.linspace(-2, 2, 40)
    plots.draw_valley(surface, np.diag(h), *grid, levels=8)
    for name, racer, limit in [
        ("descent", gb.SGD(alpha), 2 + 0 * m),
        ("momentum", gb.Momentum(alpha, mu), 2 * (1 + m)),
        ("Nesterov", gb.Nesterov(alpha, mu), 2 * (1 + m) / (1 + 2 * m)),
    ]:
        path, *_ = walk(racer, lambda theta: h * theta, [-10, 1.5], 80)
        surface.plot(*path.T, lw=1.4, **LOOKS[name])
        region.plot(limit, m, **LOOKS[name])
        losses.semilogy(path**2 @ h / 2, label=name, **LOOKS[name])
    region.plot(alpha, mu, "o", color=INK)
    region.set(xlabel=r"$\alpha h_{\max}$", ylabel=r"momentum $\mu$", xlim=(0, 4))
    losses.set(xlabel="step $t$", ylabel="objective $L$", ylim=(1e-10, 1e2))
    losses.legend(loc="lower left")

"""The regression and network projects: against the library, and on real images."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gradbook as gb
from gradbook.exercises.projects.network import network
from gradbook.exercises.projects.regression import regression
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.training import load_images

both_projects = pytest.mark.parametrize(
    "project", [regression, network], ids=lambda project: project.name
)


def references(project):
    return "\n".join(part.source() for part in project.parts)


def other_answers(project):
    file = f"answers/{project.name.replace('-', '_')}.py"
    return (Path(__file__).parent / file).read_text("utf-8")


def notebook(code):
    names = {"np": np, "load_images": load_images}
    exec(code, names)
    return names


def interleaved(net):
    return [
        a.copy() for pair in zip(net.weights, net.biases, strict=True) for a in pair
    ]


@pytest.mark.parametrize("sizes", [[4, 1], [4, 3], [4, 5, 3], [2, 6, 6, 5, 4]], ids=str)
def test_losses_and_gradients_are_the_librarys(sizes):
    rng = np.random.default_rng(0)
    net = gb.Network(sizes, "relu", weight_decay=0.3, dtype="float64")
    for array in [*net.weights, *net.biases]:
        array[...] = rng.normal(size=array.shape)
    X, y = rng.normal(size=(9, sizes[0])), rng.integers(max(sizes[-1], 2), size=9)
    loss, gradient = net.loss_and_gradient(X, y)
    theta, names = interleaved(net), notebook(references(regression))
    if sizes[-1] == 1:
        found = names["logistic_loss"](theta[0][0], theta[1][0], X, y, 0.3)
    elif len(sizes) == 2:
        found = names["softmax_loss"](*theta, X, y, 0.3)
    else:
        ours, slopes = notebook(references(network))["backpropagate"](theta, X, y, 0.3)
        found = ours, *slopes
    for ours, theirs in zip(found, [loss, *interleaved(gradient)], strict=True):
        np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "settings"), [("Momentum", (0.1, 0.8)), ("Adam", (0.05,))]
)
def test_optimizers_take_the_librarys_steps(name, settings):
    rng, names = np.random.default_rng(0), notebook(references(network))
    X, y = rng.normal(size=(8, 4)), rng.integers(3, size=8)
    net = gb.Network([4, 5, 3], "relu", weight_decay=0.1, dtype="float64")
    ours = names[f"{name}Optimizer"](*settings)
    theta, _ = names["train_network"](interleaved(net), X, y, 0.1, ours, 8, 6, rng)
    gb.train(net, X, y, getattr(gb, name)(*settings), epochs=6, batch_size=8)
    for mine, theirs in zip(theta, interleaved(net), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-9)


@both_projects
@pytest.mark.parametrize("style", [references, other_answers])
def test_right_answers_clear_the_threshold_with_room_on_every_draw(project, style):
    task = project.parts[-1]
    learn = notebook(style(project))[task.name]
    for seed in range(20):
        *inputs, labels = task.inputs(np.random.default_rng(seed), 5)
        assert np.mean(learn(*inputs) == labels) > task.bounds[""].limit + 0.04


@both_projects
def test_the_finale_learns_with_a_students_own_code(project, capsys, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.close("all")
    notebook(f"{other_answers(project)}\n{project.finale_code()}")
    assert len(plt.get_fignums()) == 3
    plt.close("all")
    printed = capsys.readouterr().out
    accuracies = [int(n) for n in re.findall(r"(\d+)%", printed)]
    assert len(accuracies) >= 2
    assert min(accuracies) >= 78
    if project is network:
        assert float(re.search(r"gap is (\S+)", printed)[1]) < 1e-6


@pytest.mark.parametrize(
    ("project", "name", "old", "new"),
    [
        (network, "train_network", "return theta,", "return theta[:4],"),
        (regression, "fit_by_sgd", "return W, b,", "return W, float(np.mean(b)),"),
    ],
)
def test_a_loop_must_suit_every_model(project, name, old, new):
    (part,) = [part for part in project.parts if part.name == name]
    assert old in part.source()
    names = notebook(references(project) + "\n" + part.source().replace(old, new))
    assert not try_answer(names[name], public_sheet(part), names)

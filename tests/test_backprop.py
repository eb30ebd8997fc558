import ast
import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook as gb
import reference
from gradbook import activations, backprop, losses, parameters
from gradbook.optimizers import rules
from problems import random_problem


@pytest.mark.parametrize("seed", range(140))
def test_gradients_of_random_architectures(seed):
    net, X, y = random_problem(seed)
    loss, grad = net.loss_and_gradient(X, y)
    assert_allclose(loss, reference.objective(net, net.weights, net.biases, X, y))
    assert_allclose(net.objective(X, y), loss)
    ours = [*grad.weights, *grad.biases]
    for found, exact in zip(ours, reference.gradient(net, X, y), strict=True):
        assert_allclose(found, exact, rtol=1e-7, atol=1e-14, strict=True)


def test_mazurs_worked_example():
    net = gb.Network(
        [2, 2, 2], "sigmoid", "squared_error", output="sigmoid", dtype="float64"
    )
    net.weights = [[[0.15, 0.20], [0.25, 0.30]], [[0.40, 0.45], [0.50, 0.55]]]
    net.biases = [[0.35, 0.35], [0.60, 0.60]]
    history = gb.train(net, [[0.05, 0.10]], [[0.01, 0.99]], gb.SGD(lr=0.5))
    assert history.loss == pytest.approx([0.298371109], abs=1e-9)
    after = [
        [[0.149780716, 0.19956143], [0.24975114, 0.29950229]],
        [[0.35891648, 0.408666186], [0.511301270, 0.561370121]],
    ]
    assert_allclose(net.weights, after, rtol=0, atol=5e-9)


@pytest.mark.parametrize("module", [activations, backprop, losses, rules, parameters])
def test_formulas_take_their_array_module_from_their_input(module):
    imports = [
        ast.unparse(node)
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert not [line for line in imports if "numpy" in line or "cupy" in line]


def test_float32_stays_float32():
    net = gb.Network([3, 4, 2], "gelu", weight_decay=0.1)
    X = np.ones((2, 3))
    assert net.loss_and_gradient(X, [0, 1])[1].flat.dtype == "float32"
    assert net.logits(X).dtype == "float32"

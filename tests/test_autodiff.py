"""The engine against the complex step, and against the passes derived by hand."""

import mpmath as mp
import numpy as np
import pytest

import gradbook as gb
from gradbook.activations import ACTIVATIONS
from gradbook.autodiff import Node, gradient, maximum
from gradbook.checks import complex_step
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork

OPERATIONS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "reuse": lambda a, b: (c := a * b) * c - (2 - c) / a**1.5 + 3 / -b,
}
SHAPES = [((2, 3), (2, 3)), ((2, 3), (3,)), ((2, 1), (1, 3)), ((), (2, 3))]
SHAPES += [((3, 1, 2), (4, 1)), ((1,), ())]


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_arithmetic_with_broadcasting(operation, shapes):
    rng = np.random.default_rng(0)
    a, b = (rng.uniform(0.5, 2, shape) for shape in shapes)

    def loss(a, b):
        return (operation(a, b) ** 2).sum()

    by_a = complex_step(lambda a: loss(a, b), a)
    by_b = complex_step(lambda b: loss(a, b), b)
    x, y = Node(a), Node(b)
    found = gradient(loss(x, y), [x, y])
    found += gradient(loss(x, b), [x]) + gradient(loss(a, y), [y])
    for G, expected in zip(found, [by_a, by_b] * 2, strict=True):
        np.testing.assert_allclose(G, expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_sums_products_and_functions(axis):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(2, 3)), rng.normal(size=(4, 3))
    x = Node(A)
    L = ((B @ x.T @ x).exp().sum(axis).log() ** 2).sum()
    expected = complex_step(
        lambda A: (np.log(np.exp(B @ A.T @ A).sum(axis)) ** 2).sum(), A
    )
    np.testing.assert_allclose(gradient(L, [x])[0], expected, rtol=1e-10)


@pytest.mark.parametrize(
    "normalize",
    [lambda e: e / e.sum(), lambda e: e * (1 / e.sum()), lambda e: e * e.sum() ** -1],
)
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    ("dtype", "top"),
    [
        *(("float32", t) for t in (-86, -50, 50, 86)),
        ("float64", -600),
        ("float64", 600),
    ],
)
def test_a_softmax_written_out_far_from_zero(dtype, top, scale, normalize):
    x = Node(np.array([top, top - 1], dtype))
    [G] = gradient((normalize(x.exp()) * np.array([scale, 0], dtype)).sum(), [x])
    assert G.dtype == dtype
    slope = np.e / (1 + np.e) ** 2
    np.testing.assert_allclose(G / scale, [slope, -slope], rtol=2e-6)


RULES = {  # the operation on a node x and a constant c, and its exact slope
    "x * c": (lambda x, c: x * c, lambda x, c: c),
    "x / c": (lambda x, c: x / c, lambda x, c: 1 / c),
    "c / x": (lambda x, c: c / x, lambda x, c: -c / x**2),
    "c - x": (lambda x, c: c - x, lambda x, c: -1),
    "x @ c": (lambda x, c: x @ c, lambda x, c: c),
    "log": (lambda x, c: x.log(), lambda x, c: 1 / x),
} | {
    f"x ** {p}": (lambda x, c, p=p: x**p, lambda x, c, p=p: p * x ** (mp.mpf(p) - 1))
    for p in (-3, -1, -0.5, 0.125, 2, 3, 7)
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", RULES)
def test_each_rule_is_accurate_over_the_whole_range(name, dtype):
    (operation, slope), limits = RULES[name], np.finfo(dtype)
    rng, tried = np.random.default_rng(0), 0
    sizes = 2 ** rng.uniform(limits.minexp, limits.maxexp - 1, (300, 3, 1, 1))
    for x, c, G in (sizes * rng.choice([-1, 1], sizes.shape)).astype(dtype):
        node = Node(x)
        with np.errstate(all="ignore"):
            result = operation(node, c)
            [found] = gradient(result * G, [node])
        exact = mp.mpf(G.item()) * slope(mp.mpf(x.item()), mp.mpf(c.item()))
        in_range = float(limits.tiny) < abs(exact) < float(limits.max) / 8
        if in_range and not np.isnan(result.value):
            assert abs(found.item() / exact - 1) < 8 * float(limits.eps)
            tried += 1
    assert tried > 20


SLOPES = {
    "sigmoid": lambda z: 1 / (2 + 2 * mp.cosh(z)),
    "tanh": lambda z: mp.sech(z) ** 2,
    "softplus": lambda z: 1 / (1 + mp.exp(-z)),
    "gelu": lambda z: mp.ncdf(z) + z * mp.npdf(z),
}


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 2e-7), ("float64", 1e-12)])
@pytest.mark.parametrize("name", SLOPES)
def test_an_activations_slope_keeps_its_digits_in_the_tails(name, dtype, rtol):
    z = Node(np.array([-15, -9, -0.75, 0, 5, 9, 20, 40], dtype))
    [G] = gradient((z.apply(ACTIVATIONS[name]) * 1e30).sum(), [z])
    exact = [float(1e30 * SLOPES[name](mp.mpf(value))) for value in z.value.tolist()]
    np.testing.assert_allclose(G, exact, rtol=rtol)


def test_slopes_that_can_be_worked_by_hand_are_exact():
    x, y = Node(3.0), Node(2.0)
    assert [gradient(L, [x])[0] for L in (x**2, x**3, x**4)] == [6, 27, 108]
    assert [gradient(L, [y])[0] for L in (2 / y, 3 / y, y**-1)] == [-0.5, -0.75, -0.25]


def test_slopes_at_zero():
    x = Node([0.0])
    results = [x**0, x**1, x**2, x**2.5, x / 4, x / (x + 2), 0 / (x + 2)]
    assert [gradient(L, [x])[0][0] for L in results] == [0, 1, 0, 0, 0.25, 0.5, 0]


def test_quotients_and_powers_on_the_gpu(cupy):
    x = Node(cupy.asarray([-50, -51], "float32"))
    e = x.exp()
    L = (e / e.sum() * cupy.asarray([1, 0], "float32") + 3 / x + x**-2).sum()
    z = x.value.get().astype("float64")
    exact = np.array([1, -1]) * np.e / (1 + np.e) ** 2 - 3 / z**2 - 2 / z**3
    np.testing.assert_allclose(gradient(L, [x])[0].get(), exact, rtol=2e-6)


def automatic(net, X, Y):
    """The gradient of a library network's cross-entropy, from a forward pass alone."""
    f, b = ACTIVATIONS[net.activation], [Node(b) for b in net.biases]
    chain = {(l, l + 1): W for l, W in enumerate(net.weights)}
    W = {link: Node(W) for link, W in getattr(net.theta, "links", chain).items()}
    if isinstance(net, RecurrentNetwork):
        A = (X[:, 0] @ W[0, 1].T + b[0]).apply(f)
        for t in range(1, X.shape[1]):
            A = (X[:, t] @ W[0, 1].T + A @ W[1, 1].T + b[0]).apply(f)
        Z = A @ W[1, 2].T + b[1]
    else:
        A = [X]
        for l, bias in enumerate(b, start=1):
            Z = sum((A[k] @ W[k, m].T for k, m in W if m == l), bias)
            A.append(Z.apply(f))
    L = (Z.exp().sum(1).log().sum() - (Y * Z).sum()) / len(X)
    return gradient(L, [*W.values(), *b])


def design(name, activation, dtype):
    rng, options = np.random.default_rng(0), {"dtype": dtype}
    X, y = rng.normal(size=(6, 12, 4)).astype(dtype), rng.integers(3, size=6)
    if name == "loop":
        net = RecurrentNetwork([4, 5, 3], activation, **options)
    else:
        if name == "skips":
            options["skips"] = [(0, 2), (1, 3), (0, 3)]
        kind = WiredNetwork if name == "skips" else gb.Network
        net, X = kind([4, 5, 6, 3], activation, **options), X[:, 0]
    net.theta.flat[:] = rng.normal(0, 0.4, net.theta.flat.size)
    return net, X, y, np.eye(3, dtype=dtype)[y]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", ["chain", "skips", "loop"])
def test_it_reproduces_the_gradients_derived_by_hand(name, activation):
    net, X, y, Y = design(name, activation, "float64")
    found = np.concatenate([G.ravel() for G in automatic(net, X, Y)])
    expected = net.loss_and_gradient(X, y)[1].flat
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["skips", "loop"])
def test_it_runs_on_the_gpu_in_float32(cupy, name):
    net, X, y, Y = design(name, "tanh", "float32")
    found = automatic(net.copy("gpu"), cupy.asarray(X), cupy.asarray(Y))
    assert all(isinstance(G, cupy.ndarray) and G.dtype == "float32" for G in found)
    flat = np.concatenate([G.get().ravel() for G in found])
    np.testing.assert_allclose(flat, net.loss_and_gradient(X, y)[1].flat, atol=1e-5)


def test_a_long_chain_with_countless_paths():
    x = y = Node(3.0)
    for _ in range(10_000):
        y = (y + y) * 0.5
    assert gradient(y, [x]) == [1]


def test_results_are_fresh_arrays_and_the_graph_can_be_asked_again():
    a, b, unused = Node([1, 2]), Node([3.0, 0.0]), Node(np.ones((2, 2)))
    L = (a + b + b**0).sum()
    for _ in range(2):
        by_a, by_b, by_unused = gradient(L, [a, b, unused])
        assert by_a.tolist() == [1, 1]
        by_a *= 5
        assert by_b.tolist() == [1, 1]
        assert by_unused.tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: gradient(x, [x]), ValueError, "one number"),
        (lambda x: gradient(x.sum(), [x.value]), TypeError, "list of Nodes"),
        (lambda x: gradient(x.sum(), x), TypeError, "list of Nodes"),
        (lambda x: x @ np.ones(2), ValueError, "two matrices"),
        (lambda x: x**x, TypeError, "must be a number"),
        (lambda x: np.exp(x), TypeError, "does not support ufuncs"),
        (lambda x: Node(None), ValueError, "array of numbers"),
    ],
)
def test_misuse_is_explained(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(Node(np.ones((2, 2))))


TOKENS = np.array([[0, 2, 2], [1, 2, 0]])
# Each as we write it, and as PyTorch does where that differs. x is (2, 3, 4), W (4, 3).
SHAPED = {
    "reshape": (lambda x, W: x.reshape(6, -1) @ W.reshape((4, 3)),),
    "slices": (
        lambda x, W: x[1, ::-1, 1:] * W[:3],
        lambda x, W: x[1].flip(0)[:, 1:] * W[:3],
    ),
    "new axis": (lambda x, W: x[..., None] * W,),
    "repeats": (lambda x, W: W[TOKENS] @ x,),
    "by a node": (lambda x, W: W[Node(TOKENS)] @ x, lambda x, W: W[TOKENS] @ x),
    "pairs": (lambda x, W: x[[0, 0, 1], [2, 2, 1]] @ W,),
    "compared": (lambda x, W: (x * (x != 0) + x * (x < 1)) @ (W * (W[0] <= W)),),
    "mask": (lambda x, W: x[TOKENS > 0] @ W,),
    "stack by matrix": (lambda x, W: W @ (x @ W),),
    "broadcast stacks": (lambda x, W: x[:, None] @ x.swapaxes(-1, -2) * W[0],),
    "max": (lambda x, W: x.max(1) @ W, lambda x, W: x.amax(1, True) @ W),
    "max of all": (lambda x, W: x.max() * W, lambda x, W: x.amax() * W),
    "max, two axes": (
        lambda x, W: x.max((0, 2)) * W[0],
        lambda x, W: x.amax((0, 2), True) * W[0],
    ),
    "mean": (lambda x, W: x.mean((0, 1)) @ W, lambda x, W: x.mean((0, 1), True) @ W),
    "maximum": (lambda x, W: maximum(x, W.T), lambda x, W: x.maximum(W.T)),
}


@pytest.mark.parametrize("forms", SHAPED.values(), ids=SHAPED)
def test_shapes_indices_and_maxima_agree_with_pytorch(forms):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    arrays = [rng.integers(-2, 3, s).astype(float) for s in [(2, 3, 4), (4, 3)]]  # ties
    nodes = [Node(a) for a in arrays]
    tensors = [torch.tensor(a, requires_grad=True) for a in arrays]
    ours, theirs = forms[0](*nodes), forms[-1](*tensors)
    G = rng.normal(size=ours.shape)
    theirs.backward(torch.tensor(G))
    np.testing.assert_allclose(ours.value, theirs.detach(), atol=1e-12)
    for found, tensor in zip(gradient((ours * G).sum(), nodes), tensors, strict=True):
        np.testing.assert_allclose(found, tensor.grad, atol=1e-12)

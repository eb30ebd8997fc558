"""The autodiff project: its engine against the library, and its parts interchanged."""

import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gradbook as gb
from gradbook.exercises.projects.autodiff import autodiff
from gradbook.exercises.self_check import try_answer, try_part
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.training import load_images

PARTS = {part.name: part for part in autodiff.parts}
FILE = (Path(__file__).parent / "answers/project_autodiff.py").read_text("utf-8")
REFERENCES = {name: part.source() for name, part in PARTS.items()}
OTHERS = {
    node.name: ast.unparse(node)
    for node in ast.parse(FILE).body
    if getattr(node, "name", "") in PARTS
}
both_styles = pytest.mark.parametrize(
    "style", [REFERENCES, OTHERS], ids=["ours", "other"]
)


def notebook(parts):
    names = {"__name__": "__main__"}
    exec("\n".join([FILE, *parts.values()]), names)
    return names


def verdict_on(name, code):
    names = notebook(REFERENCES | {name: code})
    return try_answer(names[name], public_sheet(PARTS[name]), names)


@both_styles
def test_a_right_engine_trains_as_the_library_does(style):
    names, rng = notebook(style), np.random.default_rng(0)
    X, y, sizes = rng.normal(size=(9, 5)), rng.integers(3, size=9), [5, 6, 4, 3]
    ours, theirs = names["ReLUNetwork"](sizes, rng), gb.Network(sizes, dtype="float64")
    arrays = [
        a for pair in zip(theirs.weights, theirs.biases, strict=True) for a in pair
    ]
    for node, array in zip(ours.parameters(), arrays, strict=True):
        array[:] = node.value
    optimizer = names["NodeOptimizer"](ours.parameters(), 0.1, 0.8)
    for _ in range(10):
        optimizer.step(names["cross_entropy_node"](ours(X), y))
    gb.train(
        theirs, X, y, gb.Momentum(0.1, 0.8), epochs=10, batch_size=9, progress=False
    )
    np.testing.assert_allclose(ours(X).value, theirs.logits(X), rtol=1e-9)


@pytest.mark.parametrize("swapped", list(PARTS)[:-1])
def test_one_part_in_the_other_style_suits_all_the_rest(swapped):
    for most, one in [(REFERENCES, OTHERS), (OTHERS, REFERENCES)]:
        names = notebook(most | {swapped: one[swapped]})
        for name, part in PARTS.items():
            if name == swapped or PARTS[swapped] in part.builds_on:
                assert try_answer(names[name], public_sheet(part), names)


def test_a_fault_in_the_order_is_shown_by_its_nodes():
    marks_when_pushed = """def topological_order(L):
        order, seen, stack = [], {L}, [L]
        while stack:
            order.insert(0, stack.pop())
            stack += [x for x in dict(order[0].routes) if x not in seen]
            seen.update(stack)
        return order"""
    verdict = verdict_on("topological_order", marks_when_pushed)
    assert verdict.credit == 0
    assert re.search(r"\[[a-z, ]+\] has \w before its operand \w", verdict.message)


def test_a_walk_may_start_from_a_plain_number():
    assert verdict_on("walk_back", REFERENCES["walk_back"].replace("np.ones(())", "1"))


def test_a_blank_part_is_not_blamed_on_an_earlier_one_that_is_written():
    order, relu = PARTS["topological_order"], PARTS["relu_node"]
    recursive = order.source(order.mistakes[-1].function)
    names = notebook(REFERENCES | {order.name: recursive, relu.name: relu.stub()})
    own, later = (
        try_part(names[name], name, lambda n: public_sheet(PARTS[n]), names)
        for name in ["relu_node", "ReLUNetwork"]
    )
    assert own.message == "Write your answer in place of the `raise`."
    assert later.message.startswith("It builds on `topological_order` and `relu_node`")
    assert (own.status, own.details, later.status) == ("not attempted", "", "undecided")


@pytest.mark.parametrize(
    "deviation",
    ["0.1", "0.2", "20 / n_in", "np.sqrt(2 / (n_in + 1))", "np.sqrt(0.5 / n_out)"],
)
def test_a_layer_must_start_at_the_right_scale_for_every_size(deviation):
    code = REFERENCES["LinearLayer"].replace("np.sqrt(2 / n_in)", deviation)
    verdict = verdict_on("LinearLayer", code)
    assert verdict.credit == 2 / 3
    assert verdict.mistake or re.search("mean square.*where it should", verdict.message)
    assert "b is zero" not in repr(verdict)


@pytest.mark.parametrize("rng", ["np.random.default_rng(0)", "copy.deepcopy(rng)"])
def test_a_network_must_draw_its_layers_from_the_one_generator(rng):
    code = REFERENCES["ReLUNetwork"].replace("1], rng)", f"1], {rng})")
    assert "start alike" in verdict_on("ReLUNetwork", f"import copy\n{code}").message


def test_each_row_of_operations_earns_its_points_as_it_is_written():
    code, credits = REFERENCES["Node"], []
    for method in ["sum", "__matmul__"]:
        code += f"\n    def {method}(self, *_, **__): raise NotImplementedError"
        credits.append(verdict_on("Node", code).credit)
    assert credits == [3 / 5, 2 / 5]


@both_styles
def test_the_finale_learns_and_the_gradient_fools_it(style, monkeypatch, capsys):
    monkeypatch.setattr(plt, "show", plt.close)
    names = notebook(style)
    exec(autodiff.finale_code().rpartition("\n")[0], names)
    names["finale"](load_images(500, 200))
    clean, noisy, nudged = map(int, re.findall(r"(\d+)%", capsys.readouterr().out))
    assert min(clean, noisy) > 70 and nudged < noisy - 20

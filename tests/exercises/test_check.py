"""What `check` tells a student."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradbook as gb
from gradbook.exercises import check


def checked(source, name="after_evidence"):
    names = {"__name__": "__main__", "np": np, "gb": gb}
    exec(source, names)
    return check(names[name])


def evidence(*body, before=""):
    lines = "".join(f"    {line}\n" for line in body)
    return checked(f"{before}\ndef after_evidence(p, factor):\n{lines}")


RIGHT = "factor * p / (1 - p + factor * p)"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([f"return ({RIGHT})[:, None]"], "shape (1,), and has shape (1, 1)"),
        ([f"return {RIGHT} + 1e-3"], "wrong value"),
        (["return p * np.nan"], "NaN"),
        ([f"q = {RIGHT}", "p[0] = 0", "return q"], "changed its argument `p`"),
        ([f"q = {RIGHT}"], "`return` missing"),
        (["return 'half'"], "real numbers"),
        (["return [p, 1]"], "several shapes"),
        (["return np.zeros((999, 999))"], "far too large"),
        (["return p[7]"], "raised IndexError"),
        (["raise SystemExit"], "raised SystemExit"),
        (["return p * factor"], "Multiply the odds"),
        (["while True: print(p)"], "endless loop"),
    ],
)
def test_each_kind_of_fault_is_named(body, message, capsys):
    verdict = evidence(*body)
    assert verdict.status == "wrong"
    assert message in verdict.message
    assert capsys.readouterr().out == f"{verdict}\n"


def test_the_smallest_failing_input_is_shown_with_what_was_printed():
    verdict = evidence("print('rows:', len(p))", f"return {RIGHT} * (len(p) < 3)")
    assert verdict.details.splitlines()[1].count(",") == 2
    assert "expected: [0." in verdict.details
    assert "actual:   [0, 0, 0]" in verdict.details
    assert verdict.details.endswith("rows: 3\n")


def test_overflow_is_told_from_a_wrong_formula():
    source = """def weighted_binary_loss(z, y, weight):
    J = np.minimum(np.logaddexp(0, z - 2 * y * z), 50)
    return np.mean((1 + y * (weight - 1)) * J)"""
    assert "on extreme ones" in checked(source, "weighted_binary_loss").message


def test_a_mistake_is_still_named_when_it_also_overflows():
    source = """def weighted_binary_loss(z, y, weight):
    return np.sum((1 + y * (weight - 1)) * np.log(1 + np.exp(z - 2 * y * z)))"""
    assert checked(source, "weighted_binary_loss").mistake == "sums_the_batch"


def test_the_limit_is_on_processor_time_so_waiting_does_not_fail():
    assert evidence("time.sleep(0.05)", f"return {RIGHT}", before="import time")


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_loop_that_swallows_errors_is_stopped(in_thread):
    """Another thread is stopped in the way that Windows needs."""
    body = ["while True:", "    try: p = p + 0", "    except: pass"]
    with ThreadPoolExecutor() as pool:
        verdict = (
            pool.submit(evidence, *body).result() if in_thread else evidence(*body)
        )
        assert pool.submit(evidence, f"return {RIGHT}").result()
    assert "endless loop" in verdict.message


def test_an_unknown_name_gets_a_suggestion():
    verdict = checked("def after_evidense(p, factor): pass", "after_evidense")
    assert "Did you mean after_evidence?" in verdict.message
    with pytest.raises(TypeError, match="function itself"):
        check(np.ones(2))


def test_output_stays_text_in_html():
    assert "<b>" not in evidence("print('<b>')", "raise ValueError('<b>')").html()

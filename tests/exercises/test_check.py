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


ANSWER = f"def after_evidence(p, factor): return {RIGHT}"
ACCEPTED = {
    "a lambda": f"after_evidence = lambda p, factor: {RIGHT}",
    "an alias": ANSWER.replace("after_evidence", "mine") + "\nafter_evidence = mine",
    "decorated": f"def loud(f): return lambda *a: f(*a)\n@loud\n{ANSWER}",
    "decorated by NumPy": f"@np.errstate(all='ignore')\n{ANSWER}",
    "vectorized": f"@np.vectorize\n{ANSWER}",
    "a partial": "from functools import partial\nafter_evidence = "
    f"partial(lambda k, p, factor: k * {RIGHT}, 1)",
    "a named tuple": "from collections import namedtuple\nP = namedtuple('P', 'q')\n"
    + ANSWER.replace(RIGHT, f"P({RIGHT}).q"),
    "a typed named tuple": "import typing\nclass P(typing.NamedTuple): q: float\n"
    + ANSWER.replace(RIGHT, f"P({RIGHT}).q"),
    "a logger": "import logging\nlog = logging.getLogger('mine')\n"
    "log.addHandler(logging.StreamHandler())\n"
    + ANSWER.replace("return", "log.debug('p is %s', p); return"),
}


@pytest.mark.parametrize("form", ACCEPTED)
def test_a_right_answer_is_accepted_however_it_is_made(form):
    names = {"__name__": "__main__", "np": np, "check": check}
    exec(f"{ACCEPTED[form]}\nverdict = check(after_evidence)", names)
    assert names["verdict"], names["verdict"]


def test_an_alias_does_not_get_around_the_rules():
    names = {"__name__": "__main__", "gb": gb, "check": check}
    exec("after_evidence = gb.softmax\nverdict = check(after_evidence)", names)
    assert "permits only" in names["verdict"].message
    exec("from scipy.special import logsumexp as after_evidence", names)
    exec("verdict = check(after_evidence)", names)
    assert "It uses scipy.special" in names["verdict"].message


def test_an_exception_is_shown_at_the_students_own_line(tmp_path):
    source = (
        "def helper(p):\n    return np.reshape(p, (7, 7))\n"
        "def after_evidence(p, factor):\n    return helper(p)\n"
    )
    assert checked(source).details.startswith("It stopped in helper, at line 2\n")
    (tmp_path / "cell.py").write_text(source)
    details = checked(compile(source, tmp_path / "cell.py", "exec")).details
    assert "at line 2:\n  return np.reshape(p, (7, 7))\n" in details


def test_what_is_printed_above_a_leftover_raise_is_shown():
    verdict = evidence("print('shape', p.shape)", "raise NotImplementedError")
    assert verdict.status == "not attempted"
    assert verdict.details.endswith("it printed:\nshape (1,)\n")
    assert not evidence("raise NotImplementedError").details

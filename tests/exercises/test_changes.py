"""Mistakes and starters that are written as a change to the reference."""

import ast
import random
import textwrap

import numpy as np
import pytest
from typer.testing import CliRunner

from gradbook.exercises import catalogue, sheets
from gradbook.exercises.changes import apply
from gradbook.exercises.variants import body_of
from gradbook.tools.cli import app

HEAD = '''
import numpy as np
from gradbook.exercises import draw, exercise

@exercise(
    chapter="networks",
    title="Spread",
    statement="Use np.mean.",
    inputs=lambda rng, size: (draw.numbers(rng, size + 1),),
)
def spread(x: np.ndarray) -> float:
    """Return the variance of x, as np.mean would."""
'''
BODY = '''
    # Subtract np.mean first.
    def square(d):
        """The secret is d * d."""
        return d * d

# print(x)
    center = np.mean(x)  # the center, and not the median
    return sum(square(x - center)) / len(x)
'''


@pytest.fixture
def write(tmp_path):
    def write(*lines, body=BODY):
        file = tmp_path / "mine.py"
        file.write_text(HEAD + body + "\n".join(lines), "utf-8")
        return file

    return write


@pytest.mark.parametrize(
    ("code", "changes", "result"),
    [
        ("max(x, x_hat, ax)", {"x": "y"}, "max(y, x_hat, ax)"),
        ("a**2 * b", {"*": "/"}, "a**2 / b"),
        ("1e-2 - 0.2 * 2", {"2": "3", "-": "+"}, "1e-2 + 0.2 * 3"),
        ("s += a + b", {"+": "-"}, "s += a - b"),
        ("""d["a # \\" a"] + a""", {"a": "b"}, """d["a # \\" a"] + b"""),
        ('d["k"]', {"['k']": "[0]"}, "d[0]"),
        ("δ * δ2", {"δ": "1"}, "1 * δ2"),
        ("f(\n    a,\n    b**2,\n) + 1", {"f(a, b ** 2)": "c"}, "c + 1"),
        ("f(a, b) + 1", {"f(\n  a,\n  b,\n)": "c"}, "c + 1"),
        ("a \\\n  * b + 1", {"a * b": "c"}, "c + 1"),
        ("a - b", {"a": "b", "b": "a"}, "b - a"),
        ("(a * b + c)", {"* b": ""}, "(a + c)"),
        ("(a * b + c)", {"a *": "", "+ c": ""}, "(b)"),
        ("return -x", {"-": ""}, "return x"),
        ("if a:\n    b = 1\n    c = 2", {"b = 1": ""}, "if a:\n    c = 2"),
        ("if a:\n    b", {"b": "if c:\n    b"}, "if a:\n    if c:\n        b"),
        ("if a:\n    b", {"b": "\n  c\n  b\n  "}, "if a:\n    c\n    b"),
    ],
)
def test_a_change_is_made_token_by_token(code, changes, result):
    assert apply(changes, code) == result


def test_any_expression_is_replaced_as_pythons_own_parser_would_replace_it():
    """The piece is laid out by `ast.unparse`, and not as in the reference."""
    rng, tried = random.Random(0), 0
    for exercise in catalogue.built_in().values():
        code = body_of(exercise.reference)
        tree = ast.parse(code)
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        pieces = [ast.unparse(call) for call in calls]
        unique = [
            (call, piece)
            for call, piece in zip(calls, pieces, strict=True)
            if pieces.count(piece) == 1
            and piece.count("(") == ast.get_source_segment(code, call).count("(")
        ]
        if unique:
            call, piece = rng.choice(unique)
            call.func, call.args, call.keywords = ast.Name("new", ast.Load()), [], []
            changed = apply({piece: "new()"}, code)
            assert ast.dump(ast.parse(changed)) == ast.dump(tree)
            tried += 1
    assert tried > 60


def test_a_mistake_follows_its_reference(write):
    line = 'spread.add_mistake("biased", "Why?", {"len(x)": "(len(x) - 1)"})'
    x = np.array([1.0, 2, 6])
    (first,) = catalogue.private([write(line)])
    assert first.mistakes[0].function(x) == pytest.approx(x.var(ddof=1))
    (mended,) = catalogue.private([write(line, body=BODY.replace("mean(x)", "min(x)"))])
    assert mended.mistakes[0].function(x) == pytest.approx((0 + 1 + 25) / 2)


def test_a_starter_has_none_of_the_references_commentary(write):
    change = '{"np.mean(x)": "x[0]  # near enough", "d * d": "d"}'
    (spread,) = catalogue.private([write(f"spread.add_starter({change})")])
    assert spread.stub() == textwrap.dedent('''\
        def spread(x):
            """Return the variance of x, as np.mean would."""
            def square(d):
                return d
            center = x[0]  # near enough
            return sum(square(x - center)) / len(x)''')
    assert "not the median" in spread.source()


def test_both_forms_keep_their_order(write):
    file = write(
        'spread.add_mistake("a", "A.", {"/ len(x)": ""})',
        '@spread.mistake("B.")\ndef b(x): return x.std()',
        'spread.add_mistake("c", "C.", {"d * d": "abs(d)"})',
    )
    (spread,) = catalogue.private([file])
    mistakes = sheets.public_sheet(spread)["mistakes"]
    assert [m["name"] + m["lesson"] for m in mistakes] == ["aA.", "bB.", "cC."]


def refusal(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert isinstance(result.exception, SystemExit)
    assert result.exit_code == 1
    assert "Traceback" not in result.output
    assert "definition.py" not in result.output
    return result.output


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"np.sum": "np.max"}, "'np.sum' does not occur"),
        ({"median": "mode"}, "does not occur"),
        ({"variance": "mode"}, "does not occur"),
        ({"cent": "middle"}, "does not occur"),
        ({"": "1"}, "does not occur"),
        ({"center": "x"}, "'center' occurs 2 times"),
        ({"len(x)": "1", "/ len": "* len"}, "overlap"),
        ({"len(x)": "len(x"}, "not valid Python"),
        ({"return d * d": "break"}, "not valid Python"),
        ({"len(x)": "N"}, "unknown name N"),
        ({"d * d": "[e for _ in d]"}, "unknown name e"),
        ({"center = np.mean(x)": ""}, "unknown name center"),
        ({"len(x)": "draw"}, "unknown name draw"),
        ({"d * d": "(d*d)  # new"}, "changes nothing"),
        ({}, "write the changes as"),
        ({"d * d": 0}, "write the changes as"),
        (("d * d", "d"), "write the changes as"),
    ],
)
def test_a_faulty_change_is_named(write, changes, message):
    for line, label in [
        (f'spread.add_mistake("slip", "Why?", {changes})', "spread, mistake slip: "),
        (f"spread.add_starter({changes})", "spread, starter: "),
    ]:
        output = refusal("exercises", "--exercises", write(line))
        assert output.startswith(label)
        assert message in output


SLIP = 'spread.add_mistake("slip", "Why?", {"d * d": "d"})'


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([SLIP, SLIP], "spread, mistake slip: two mistakes have this name"),
        ([SLIP, '@spread.mistake("")\ndef slip(x): return 0'], "two mistakes"),
        (['spread.add_mistake("Why?", "slip", {})'], "give a name like"),
        (['spread.add_mistake("slip", {"d * d": "d"})'], "missing 1 required"),
        (['spread.add_starter({"d * d": "d"})'] * 2, "spread has a starter"),
        (['spread.starter({"d * d": "d"})'], "write spread.add_starter"),
    ],
)
def test_a_faulty_call_is_named(write, lines, message):
    assert message in refusal("exercises", "--exercises", write(*lines))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("x.average()", "it raises AttributeError"),
        ("center + 1", "it raises UnboundLocalError"),
        ("0\nwhile True: pass", "it does not stop"),
    ],
)
def test_a_change_that_cannot_run_is_not_assigned(write, monkeypatch, new, message):
    monkeypatch.setattr(sheets, "VARIANT_SECONDS", 0.5)
    file = write(f'spread.add_mistake("slip", "Why?", {{"np.mean(x)": {new!r}}})')
    out = file.with_name("hw")
    output = refusal("assign", "spread", "--exercises", file, "--out", out)
    assert output.startswith(f"spread, mistake slip: {message}")
    assert not out.exists()

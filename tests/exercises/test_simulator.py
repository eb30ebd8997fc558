"""The GPU simulator, against NumPy, counts made by hand and a brute-force oracle."""

import inspect
import itertools
import linecache
import math
import textwrap

import numpy as np
import pytest

import chapters
from gradbook.exercises import observing
from gradbook.exercises.simulator import (
    KernelError,
    cuda,
    device,
    faults,
    memory,
    races,
    rules,
)
from gradbook.tools.grading.bundle import bundle

_cells = itertools.count()


def cell(source, **names):
    """Run source as a notebook would, so that its lines can be quoted."""
    source, file = textwrap.dedent(source).lstrip("\n"), f"<cell {next(_cells)}>"
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    names |= {"__name__": "__main__", "np": np, "math": math, "cuda": cuda}
    exec(compile(source, file, "exec"), names)
    return names["kernel"]


def run(body, before="", blocks=2, threads=4):
    """Launch a kernel whose body starts on line 3, from x = 0, 1, ..., 7 to `out`."""
    head = "def kernel(x, out):\n    t, i = cuda.threadIdx.x, cuda.grid(1)\n"
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    kernel = cell(f"{head}{body}\n{textwrap.dedent(before)}")
    out = cuda.device_array(8)
    traffic = cuda.launch(kernel, blocks, threads, np.arange(8.0), out)
    return out.copy_to_host().tolist(), traffic


S = "s = cuda.shared.array(4, np.float32)\n"
WAIT = "yield cuda.syncthreads()\n"
MIRROR = """
def mirror(value):
    s, t = cuda.shared.array(4), cuda.threadIdx.x
    s[t] = value
    yield cuda.syncthreads()
    return s[3 - t]
"""


def test_each_thread_knows_its_place_in_three_dimensions():
    def kernel(out):
        x, y, z = cuda.grid(3)
        places = *cuda.blockIdx, *cuda.threadIdx, *cuda.grid(2), cuda.grid(1)
        sizes = *cuda.gridDim, *cuda.blockDim, *cuda.gridsize(3), cuda.gridsize(1)
        for k, number in enumerate(places + sizes):
            out[z, y, x, k] = number

    out = cuda.device_array((2, 4, 6, 19), int)
    assert cuda.launch(kernel, (2, 2), (3, 2, 2), out) == (0, 48 * 19, 19, 0)
    for z, y, x in np.ndindex(2, 4, 6):
        places = [x // 3, y // 2, 0, x % 3, y % 2, z, x, y, x]
        sizes = [2, 2, 1, 3, 2, 2, 6, 4, 2, 6]
        assert out.copy_to_host()[z, y, x].tolist() == places + sizes


def test_traffic_is_what_a_count_by_hand_gives():
    body = f"{S}s[t] = x[i]\n{WAIT}out[i] = s[0] + (sum(x) + s[1] if i == 5 else 0)"
    assert run(body) == ([0, 0, 0, 0, 4, 37, 4, 4], (16, 8, 10, 3))


def test_atomic_updates_do_not_race_with_each_other():
    def kernel(labels, counts, top):
        s, t = cuda.shared.array(3, np.int32), cuda.threadIdx.x
        if t < 3:
            s[t] = 0
        yield cuda.syncthreads()
        cuda.atomic.add(s, labels[cuda.grid(1)], 1)
        yield cuda.syncthreads()
        if t < 3:
            cuda.atomic.add(counts, t, s[t])
            cuda.atomic.max(top, (0, 0), s[t])

    labels = np.random.default_rng(0).integers(3, size=(4, 8))
    counts, top = cuda.to_device([0, 0, 0]), cuda.to_device([[0]])
    traffic = cuda.launch(kernel, 4, 8, labels.ravel(), counts, top)
    each = np.array([np.bincount(row, minlength=3) for row in labels])
    assert counts.copy_to_host().tolist() == each.sum(axis=0).tolist()
    assert top.copy_to_host() == each.max()
    assert traffic[:2] == (32 + 24, 24)


RIGHT = [
    (f"{S}s[t] = x[i]\n{WAIT}out[i] = s[3 - t]", ""),
    ("out[i] = yield from mirror(x[i])", MIRROR),
    (f"{MIRROR}out[i] = yield from mirror(\n  sum([x[k] for k in [i]]))", ""),
    (f"{MIRROR}def f():\n  return mirror(x[i])\nout[i] = yield from f()", ""),
    ("out[i] = yield from g(x[i])", f"{MIRROR}\ng = lambda v: mirror(v)"),
    (
        "a, b = cuda.shared.array(N), cuda.shared.array(SHAPE)\n"
        f"a[t], b[0][t] = x[i], 0\n{WAIT}out[i] = a[~t % N] + b[0, t]",
        "N = np.int64(4)\nSHAPE = (1, 4)",
    ),
    (f"out[i] = x[i]\n{WAIT}v = out[i ^ 3]\n{WAIT}out[i] = v", ""),
    ("out[i] = 0\nout[i] += x[i ^ 3]\ncuda.atomic.add(out, i, 0)", ""),
    ("if t: return\nfor k in own(i): out[k] = x[k ^ 3]", "own = lambda i: "
     "(yield from range(i, i + 4))"),
    (f"if cuda.blockIdx.x:\n  {WAIT}out[i] = list(x)[i ^ 3]", ""),
    ("from math import sqrt\nout[i] = np.max([sqrt(x[i ^ 3] ** 2), 0])", ""),
    (
        "v = 0\ndef add(k):\n  nonlocal v\n  v += x[k]\nadd(i ^ 3)\nout[i] = v",
        "v = x = out = []",
    ),
]  # fmt: skip


@pytest.mark.parametrize(("body", "before"), RIGHT)
def test_right_kernels_in_many_styles_are_not_accused(body, before):
    assert run(body, before)[0] == [3, 2, 1, 0, 7, 6, 5, 4]


FAULTS = [
    ("ReadWriteRace", f"{S}s[t] = x[i]\nout[i] = s[3 - t]",
     ["line 4 (`s[t] = x[i]`), thread 2 of block 0 writes", "`s[2]` in shared",
      "line 5",
      "thread 1 of block 0", "syncthreads"]),
    ("WriteWriteRace", f"{S}s[0] = 1", ["`s[0]`", "thread 0", "thread 1", "equal"]),
    ("ReadWriteRace", f"{S}s[t] = 1\n{WAIT}out[i] = s[0]\ns[t] = 2",
     ["line 6", "line 7"]),
    ("WriteWriteRace", f"{S}s[t] = 0\ncuda.atomic.add(s, 0, 1)", ["atomically"]),
    ("ReadWriteRace", f"{S}s[t] = 1\nout[i] = x[int(s[3 - t])]", ["`s["]),
    ("RaceBetweenBlocks", "out[t] = x[t]", ["`out[0]`", "block 1", "between blocks"]),
    ("WriteWriteRace", "out[i] = 0\nout[0] += x[i]", ["global", "atomic.add"]),
    ("ReadWriteRace", "out[i] = 0\nout[i] += out[i ^ 1]", ["global", "yield"]),
    ("RaceBetweenBlocks", f"out[i] = 1\n{WAIT}if i == 0: out[4]", ["between blocks"]),
    ("RaceBetweenBlocks", f"out[i] = 1\n{WAIT}if i == 4: out[0]", ["between blocks"]),
    ("BarrierDivergence", f"if t < 2:\n  {WAIT}out[i] = 0",
     ["line 4", "thread 0", "thread 2 of block 0 has finished"]),
    ("BarrierDivergence", f"if i == 4: return\n{WAIT}out[i] = 0",
     ["thread 1 of block 1 waits", "thread 0 of block 1 has finished"]),
    ("BarrierDivergence", f"if t:\n  {WAIT}else:\n  {WAIT}", ["line 4", "line 6"]),
    ("BarrierDivergence", f"for k in range(t + 1):\n  {WAIT}", ["line 4"]),
    ("BarrierDivergence", "if t:\n  yield from mirror(1)\nelse:\n"
     "  yield from mirror(2)", ["line 4", "line 6"]),
    ("MissingYield", "cuda.syncthreads()\nout[i] = 0", ["line 3", "`yield`"]),
    ("MissingYield", f"cuda.syncthreads()\n{WAIT}out[i] = 0", ["line 3"]),
    ("MissingYield", "yield cuda.syncthreads", ["line 3", "no barrier"]),
    ("MissingYield", "yield", ["line 3"]),
    ("MissingYield", "yield mirror(1)", ["line 3", "yield from"]),
    ("MissingYield", "mirror(1)\nout[i] = 0", ["line 3", "`yield from mirror(...)`"]),
    ("MissingYield", f"def f():\n  {WAIT}f()\nout[i] = 0", ["line 5"]),
    ("MissingYield", "def f():\n  yield from mirror(1)\nout[i] = f()", ["line 5"]),
    ("OutOfBounds", "out[i] = x[i + 1]",
     ["line 3", "thread 3 of block 1 reads `x[8]`", "(8,)"]),
    ("OutOfBounds", "out[i - 1] = 0", ["writes `out[-1]`", "negative"]),
    ("OutOfBounds", "out[i] = x[i, 0]", ["`x[0, 0]`"]),
    ("OutOfBounds", "s = cuda.shared.array((2, 2))\ns[0][t] = 1", ["`s[0, 2]`"]),
    ("OutOfBounds", "try: out[i] = x[i + 1]\nexcept Exception: out[i] = 0", ["x[8]"]),
    ("UnwrittenRead", f"{S}s[t] += x[i]", ["line 4", "`s[0]`", "zeros"]),
    ("UnwrittenRead", f"{S}if i < 7: s[t] = 1\n{WAIT}out[i] = s[3]", ["block 1"]),
    ("UnwrittenRead", "out[i] += x[i]", ["`out[0]`", "An output"]),
    ("UnwrittenRead", "cuda.atomic.add(out, 0, 1)", ["`out[0]`"]),
    ("UnwrittenOutput", "if i < 6: out[i] = 0", ["`out[6]`", "2 of the 8"]),
    ("InputChanged", "x[i] *= 2", ["line 3", "`x[0]`"]),
    ("BadLaunch", "cuda.shared.array(6144)\ncuda.shared.array(3073, float)",
     ["line 4", "49,160"]),
    ("NotOnADevice", "cuda.shared.array(t + 1)", ["thread 1"]),
    ("NotOnADevice", "out[i] = x[i / 2]", ["`//`"]),
    ("NotOnADevice", "out[i] = [1.0]", ["`list`"]),
    ("NotOnADevice", "return x[i]", ["returns"]),
    ("NotOnADevice", "cuda.launch(abs, 1, 1)", ["another"]),
    *[
        ("NotOnADevice", whole, ["line 3", "one entry at a time"])
        for whole in [
            "out[:] = 0", "x[1:]", "x[[0, 1]]", "x + 1", "2 * x", "x @ x", "x.sum()",
            "x.T", "np.sum(x)", "np.exp(x)", "np.array(x)", "np.dot(x, x)",
            "np.ones(8) * x", "x.copy_to_host()", "x[np.arange(2)]",
        ]
    ],
]  # fmt: skip


@pytest.mark.parametrize(("kind", "body", "words"), FAULTS)
def test_a_fault_is_named_with_its_threads_entry_and_lines(kind, body, words):
    with pytest.raises(getattr(faults, kind)) as caught:
        run(body, MIRROR)
    assert [w for w in words if w not in str(caught.value)] == []


@pytest.mark.parametrize(("kind", "body", "_"), FAULTS)
def test_the_order_of_threads_and_blocks_does_not_matter(kind, body, _, monkeypatch):
    places, rng = device._places, np.random.default_rng(0)
    monkeypatch.setattr(
        device, "_places", lambda size: sorted(places(size), key=lambda _: rng.random())
    )
    for _ in range(6):
        with pytest.raises(getattr(faults, kind)):
            run(body, MIRROR)


@pytest.mark.parametrize(
    "two",
    ["[cuda.shared.array(4) for _ in range(2)]", "tile(), tile()"],
)
def test_one_declaration_is_not_taken_for_two_arrays(two):
    body = f"a, b = {two}\na[t], b[t] = 1, 2\nout[i] = a[t] + b[t]"
    with pytest.raises(faults.DeclaredTwice, match=r"write `cuda.shared.array` twice"):
        run(body, "def tile(): return cuda.shared.array(4)")


def test_a_declaration_in_a_loop_gives_the_same_array():
    body = """
        for k in range(3):
            s = cuda.shared.array(4)
            s[t] = s[t] + 1 if k else x[i]
        out[i] = s[t]
    """
    assert run(body)[0] == list(range(2, 10))


SHARING = [
    ("s[t] = x[i]", "s = np.zeros(4)", "ndarray `s`"),
    ("s.append(x[i])", "s = []", "list `s`"),
    ("put(x[i])", "put = [].append", "`put`"),
    ("s[0][t] = x[i]", "s = ({},)", "tuple `s`"),
    ("global total\ntotal += x[i]", "total = 0", "changes `total`"),
    ("f(x[i])", "s = {}\ndef f(v): s[0] = v", "dict `s`"),
    ("f(x[i])", "def f(v, s=[]): s.append(v)", "default"),
    ("f.s.append(1)", "def f(): pass\nf.s = []", "attribute"),
    ("C.s.append(1)", "class C: s = []", "`C`"),
    ("f(1)", "f = (lambda s: lambda v: s.append(v))([])", "list `s`"),
    ("f()", "def g(n):\n def f():\n  nonlocal n\n  n += 1\n return f\nf = g(0)",
     "changes `n`"),
    ("np.total = x[i]", "", "`total`"),
    ("x._memory.values", "", "private"),
    ("getattr(x, '_memory')", "", "getattr"),
    ("globals()['s'] = 1", "", "globals"),
    ("import sys", "", "`sys`"),
]  # fmt: skip


@pytest.mark.parametrize(("body", "before", "word"), SHARING)
def test_threads_share_nothing_through_python(body, before, word):
    with pytest.raises(faults.NotOnADevice, match=word):
        run(body + "\nout[i] = 0", before)


@pytest.mark.parametrize(
    ("blocks", "threads"), [(1, 1025), (1, (33, 32)), (0, 4), (2.0, 4), (1, (1,) * 4)]
)
def test_an_impossible_launch_is_refused(blocks, threads):
    with pytest.raises(faults.BadLaunch):
        run("pass", blocks=blocks, threads=threads)


def test_misuse_from_outside_is_explained_and_leaves_the_simulator_working():
    with pytest.raises(faults.BadLaunch, match="`x` is a list"):
        cuda.launch(lambda x: None, 1, 1, [1.0])
    with pytest.raises(AttributeError, match=r"no `cuda\.jit`.*syncthreads"):
        cuda.jit(print)
    with pytest.raises(ZeroDivisionError):
        run("out[i] = 1 / x[i]")
    with pytest.raises(faults.NotOnADevice, match="only inside a kernel"):
        cuda.grid(1)
    assert run("out[i] = x[i]", blocks=1, threads=8)[0] == list(range(8))


def outcome(body, before):
    try:
        return repr(run(body, before)[0])
    except KernelError as error:
        return f"{type(error).__name__}: {error}"


@pytest.mark.parametrize("version", ["3.9", "newest"])
def test_other_pythons_say_the_same_from_a_bundle(version, other_python, tmp_path):
    """The rules are read from bytecode, which changes with every version."""
    cases = RIGHT + [(body, MIRROR) for _, body, _ in FAULTS]
    cases += [(body + "\nout[i] = 0", before) for body, before, _ in SHARING]
    program = [
        "from __future__ import annotations",
        "import itertools, textwrap",
        f"REWRITTEN = {observing.REWRITTEN!r}",
        bundle(faults, memory, races, rules, device),
        "_cells = itertools.count()",
        *map(inspect.getsource, [cell, run, outcome]),
        f"for case in {cases!r}: print(outcome(*case))",
    ]
    (tmp_path / "all.py").write_text("\n".join(program), "utf-8")
    result = chapters.run(other_python(version), tmp_path / "all.py", PYTHONUTF8=1)
    assert result.stdout.splitlines() == [outcome(*case) for case in cases]


def play(script, common, seen):
    """Each thread follows its own list of steps, from one barrier to the next."""
    s, b, t = cuda.shared.array(4, float), cuda.blockIdx.x, cuda.threadIdx.x
    s[t] = value = t
    for phase in script[b][t]:
        yield cuda.syncthreads()
        for verb, in_shared, k in phase:
            array = s if in_shared else common
            if verb == "read":
                value += array[k]
            elif verb == "write":
                array[k] = value
            else:
                cuda.atomic.add(array, k, value)
    seen[b, t] = value


def races_in(steps):
    """By the definition: every pair of steps that nothing puts in order."""
    return {
        "RaceBetweenBlocks"
        if b != B
        else f"{'Read' if 'read' in (verb, VERB) else 'Write'}WriteRace"
        for (b, p, t, verb, shared, k), (B, P, T, VERB, SHARED, K) in (
            itertools.combinations(steps, 2)
        )
        if (shared, k) == (SHARED, K)
        and (verb != VERB or verb == "write")
        and ((p == P and t != T) if b == B else not shared)
    }


def interleaved(steps, rng):
    """Really run the steps, in a random order of those that the barriers allow."""
    common, seen = np.arange(4.0), np.tile(np.arange(4.0), (2, 1))
    shared, left = seen.copy(), list(steps)
    while left:
        b = left[rng.integers(len(left))][0]
        phase = min(step[1] for step in left if step[0] == b)
        t = rng.choice([step[2] for step in left if step[:2] == (b, phase)])
        step = next(step for step in left if step[:3] == (b, phase, t))
        left.remove(step)
        verb, array, k = step[3], shared[b] if step[4] else common, step[5]
        if verb == "read":
            seen[b, t] += array[k]
        else:
            array[k] = seen[b, t] + array[k] * (verb == "add")
    return common.tolist(), seen.tolist()


def test_random_programs_race_just_when_the_definition_says_so():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(600):
        draws = rng.integers([2, 2, 4, 3, 2, 4], size=(rng.integers(3, 14), 6)).tolist()
        verbs = "read", "write", "add"
        steps = [(b, p, t, verbs[v], s, k) for b, p, t, v, s, k in draws]
        script = tuple(
            tuple(
                tuple(tuple(s[3:] for s in steps if s[:3] == (b, p, t)) for p in (0, 1))
                for t in range(4)
            )
            for b in range(2)
        )
        common, seen = cuda.to_device(np.arange(4.0)), cuda.device_array((2, 4))
        try:
            cuda.launch(play, 2, 4, script, common, seen)
        except KernelError as error:
            outcomes.append(type(error).__name__)
            assert outcomes[-1] in races_in(steps)
        else:
            outcomes.append("right")
            assert not races_in(steps)
            found = common.copy_to_host().tolist(), seen.copy_to_host().tolist()
            assert found == interleaved(steps, rng)
    assert min(map(outcomes.count, set(outcomes))) > 20 and len(set(outcomes)) == 4

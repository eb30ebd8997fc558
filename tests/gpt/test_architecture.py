"""The GPT as a model: its design, its start, and all that a Model can do."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook as gb
from gradbook import gpt

SIZES = {"vocabulary": 7, "context": 6, "width": 8, "heads": 2, "depth": 2}
X, y = gb.windows(np.tile([0, 1, 2, 1, 3, 4, 1, 5, 6], 8), 6, stride=1)


@pytest.mark.parametrize(("bias", "count"), [(True, 809_856), (False, 804_096)])
def test_the_count_of_parameters(bias, count):
    V, T, E, depth = 65, 64, 128, 4
    by_hand = (V + T + 1 + bias) * E + depth * (12 * E * E + (2 + 11 * bias) * E)
    assert len(gpt.model(V, T, E, 4, depth, bias=bias).theta.flat) == by_hand == count


def test_sizes_of_a_small_integer_type_do_not_overflow():
    sizes = 65, 64, 100, 4, 1
    nets = gpt.model(*sizes), gpt.model(*np.array(sizes, "uint8"))
    assert_array_equal(*(net.theta.flat for net in nets))


def test_it_starts_as_gpt2_does():
    net = gpt.model(65, 64, 64, 4, depth=2)
    for name, array in net.theta.items():
        if array.ndim == 2:
            is_last = name.endswith(("out_proj.weight", ".1.3.weight"))
            assert array.std() == pytest.approx(0.01 if is_last else 0.02, 0.05), name
        else:
            assert (array == name.endswith("weight")).all(), name
    assert net.shared() == [["6.weight", "0.weight"]]


@pytest.mark.parametrize("bias", [True, False])
def test_the_gradient_on_less_than_the_context(bias):
    net = gpt.model(**SIZES | {"width": 4, "depth": 1}, dropout=0.2, bias=bias)
    net.theta.flat += np.random.default_rng(0).normal(0, 0.2, len(net.theta.flat))
    assert gb.check_gradient(net, X[:2, :4], y[:2, :4]).ok


def test_no_position_reads_a_later_one_and_any_length_serves():
    net = gpt.model(**SIZES, dtype="float64")
    whole = net.logits(X)
    for T in range(1, 7):
        assert_allclose(net.logits(X[:, :T]), whole[:, :T], atol=1e-14)
    with pytest.raises(ValueError, match="7 positions are more than the context of 6"):
        net.logits(np.zeros((1, 7)))


def test_it_learns_what_follows_from_two_tokens_and_survives_a_file(tmp_path):
    net = gpt.model(**SIZES | {"width": 16, "depth": 1}, dropout=0.01)
    gb.train(net, X, y, gb.AdamW(0.01), epochs=25, batch_size=16)
    written = gpt.generate(net, [0], 17, temperature=0)
    assert written.tolist() == [0, 1, 2, 1, 3, 4, 1, 5, 6] * 2
    gb.save(tmp_path / "gpt", net)
    for twin in gb.load(tmp_path / "gpt")[0], pickle.loads(pickle.dumps(net)):
        assert_array_equal(twin.logits(X), net.logits(X))
        assert twin.shared() == net.shared()


def test_it_trains_and_generates_on_the_gpu_as_on_the_cpu(cupy):
    seen = []
    for device in "cpu", "gpu":
        net = gpt.model(**SIZES | {"depth": 1}, device=device)
        gb.train(net, X[:4], y[:4], gb.Muon(0.01, eps=1e-4), batch_size=2)
        z = gpt.Cache(net).next_logits([1, 2])
        seen.append((gb.to_host(net.theta.flat), z, gpt.generate(net, [1, 2], 3)))
    for on_cpu, on_gpu in zip(*seen, strict=True):
        assert_allclose(on_gpu, on_cpu, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [{k: 0} for k in SIZES] + [{"heads": 3}, {"vocabulary": 1}, {"dropout": 1}],
)
def test_a_bad_size_is_named(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))}"):
        gpt.model(**SIZES | change)


def test_nothing_is_imported_before_it_is_needed():
    code = """if True:
        import sys, gradbook
        assert "gradbook.gpt" not in sys.modules
        from gradbook import gpt
        assert not {"huggingface_hub", "tokenizers", "safetensors"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)

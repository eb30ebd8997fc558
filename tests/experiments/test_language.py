"""The Shakespeare recipes and their command, on a tiny model, and their record."""

import importlib
import json
import sys
from dataclasses import replace

import numpy as np
import pytest

import gradbook as gb
from chapters import ROOT
from gradbook import gpt
from gradbook.experiments.published import language
from gradbook.experiments.published.language import CANDIDATES, HALF, NANOGPT
from gradbook.lab import recorded
from gradbook.support import layout

SHORT = replace(HALF, peak=0.03, steps=10, batch_size=2)


@pytest.fixture
def script(monkeypatch, tmp_path):
    """benchmarks/language.py, with little text, recording in a folder of its own."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script, path = importlib.import_module("language"), tmp_path / "language.json"
    monkeypatch.setattr(layout, "results_folder", lambda: tmp_path)
    monkeypatch.setattr(
        "named_runs.record", lambda _, r: path.write_text(json.dumps(r))
    )
    monkeypatch.setattr(script, "untrained", lambda seed: gpt.model(65, 64, 8, 1, 1))
    monkeypatch.setattr(script, "TRAINING", script.TRAINING[:3000])
    monkeypatch.setattr(script, "HELD_OUT", script.HELD_OUT[:300])
    busy = replace(SHORT, method=gb.Muon)
    small = {"muon": {"idle": replace(busy, peak=1e-9), "busy": busy}}
    monkeypatch.setattr(script, "CANDIDATES", small)
    return script


def test_the_command_chooses_without_the_held_out_text(script, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["language.py", *arguments])
        script.main()
        return recorded("language")

    with pytest.raises(SystemExit, match="no choice yet"):
        run("runs/muon/0")
    with monkeypatch.context() as patch:
        patch.setattr(script, "HELD_OUT", None)
        candidates = run("candidates")["candidates"]
    results = run("runs/muon/1")
    assert results["candidates"] == candidates
    found = results["runs"]["muon"]["1"]
    assert found["choice"] == "busy" and found["loss"] < np.log(65) - 0.3
    monkeypatch.setattr(script, "follow", None)
    assert run("candidates", "runs/muon/1", "--missing") == results


def test_a_recipe_reads_as_many_tokens_as_it_says_and_none_twice(monkeypatch):
    seen = []

    def train(net, X, y, *_, **__):
        seen.extend(y.ravel())
        return gb.History([0.0])

    monkeypatch.setattr(gb, "train", train)
    list(language.follow(SHORT, gpt.model(1400, 64, 8, 1, 1), np.arange(1400), seed=0))
    assert len(seen) == len(set(seen)) == SHORT.tokens


def test_the_split_and_the_budgets_are_nanogpts():
    assert list(map(len, language.split(np.zeros(1_115_394)))) == [1_003_854, 111_540]
    budgets = {r.tokens for group in CANDIDATES.values() for r in group.values()}
    assert NANOGPT.tokens == 2000 * 12 * 64 and budgets == {NANOGPT.tokens // 2}


def test_the_record_has_every_run_with_the_settings_that_the_code_defines(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    settings, results = (
        importlib.import_module("language").settings,
        recorded("language"),
    )
    chosen = {"nanogpt": settings(NANOGPT)}
    for method, recipes in CANDIDATES.items():
        tried = results["candidates"][method]
        wanted = {name: settings(recipe) for name, recipe in recipes.items()}
        assert {name: run["settings"] for name, run in tried.items()} == wanted
        chosen[method] = min(tried.values(), key=lambda run: run["loss"])["settings"]
    for name, wanted in chosen.items():
        assert [run["settings"] for run in results["runs"][name].values()] == 3 * [
            wanted
        ]

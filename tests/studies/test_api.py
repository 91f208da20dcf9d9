import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from gridlens import api
from gridlens.core.errors import GridlensError
from gridlens.models.store import save_model
from tests.project import ROOT


def run_the_manual(model, steps_file):
    save_model(model, "results/research/models/authors/model.safetensors")
    data = Path("results/research/datasets/memory")
    data.mkdir(parents=True)
    (data / "steps.parquet").symlink_to(steps_file)
    table = pd.DataFrame({"edit": ["decoy_both"], "restored": [0.5]})
    table.to_parquet("results/research/models/authors/adversaries.parquet")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)
    return names


def test_the_manuals_examples_run(agent, steps_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_the_manual(agent.model, steps_file)
    has_key = agent.labels["instruction"] == "key"
    np.testing.assert_allclose(
        names["added"].logit_diff("left", "right"), agent.flipped[has_key], atol=1e-3
    )
    exported = load_file("activations.safetensors")
    np.testing.assert_array_equal(exported["1.mlp"], names["clean"].activations["1.mlp"])
    assert len(list(tmp_path.glob("*.png"))) == 5


def test_edits_and_interventions_give_the_reference_values(authors, reference):
    model, first = authors.model, authors.position(0)
    windows = authors.windows()[authors.labels["instruction"] == "key"]
    edited = api.edit_frame(api.edit_frame(windows, 0, (0, 5), "ball"), 0, (4, 2), "ball")
    swap = api.item_direction(model, {"ball (2,6)": 1, "key (2,6)": -1})
    setting = api.SetCoordinate("observation", first, direction=authors.direction, value=-1)
    names = {
        "clean": api.run(model, windows),
        "fooled": api.run(model, edited),
        "added": api.run(model, windows, api.Add("observation", first, vector=swap)),
        "moved": api.run(model, windows, setting),
    }
    edits = pd.read_csv(reference / "memorydt/adversaries.csv").query("instruction == 'key'")
    moved = pd.read_csv(reference / "memorydt/intervention.csv").query("instruction == 'key'")
    for name, expected in {
        "clean": edits.query("edit == 'original'"),
        "fooled": edits.query("edit == 'decoy_both'"),
        "added": edits.query("edit == 'flipped'"),
        "moved": moved.query("coefficient == -1"),
    }.items():
        found = names[name].logit_diff("left", "right")
        np.testing.assert_allclose(found, expected.logit_diff, atol=1e-3)


def test_mistakes_are_named(agent, tmp_path):
    pd.DataFrame({"step": [0]}).to_parquet(tmp_path / "steps.parquet")
    model, windows = agent.model, agent.windows()
    for message, mistake in {
        "did you mean '0.residual'": lambda: api.run(
            model, windows, api.Add("0.resid", vector=[1])
        ),
        "expected 64 numbers": lambda: api.run(model, windows, api.Add("final", vector=[1])),
        "does not hold step 5": lambda: api.edit_frame(windows, 5, (0, 0), "key"),
        "outside a view": lambda: api.edit_frame(windows, 0, (-1, 0), "key"),
        "no such file": lambda: api.load_model("missing"),
        "not a dataset's steps": lambda: api.discover(model, tmp_path),
        "at=99 is outside": lambda: api.run(model, windows, api.Add("final", 99, vector=[1] * 64)),
        "as many windows": lambda: api.run(
            model, windows, api.Patch("final", source=api.run(model, windows[:2]))
        ),
    }.items():
        with pytest.raises(GridlensError, match=message):
            mistake()

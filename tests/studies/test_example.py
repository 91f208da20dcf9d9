"""examples/inside_an_agent.py, run as it is written on a stored model."""

import re
import runpy
from pathlib import Path

from gridlens.models.store import save_model
from tests.project import ROOT

EXAMPLE = ROOT / "examples" / "inside_an_agent.py"


def test_the_example_uses_only_documented_calls():
    code, manual = EXAMPLE.read_text(), (ROOT / "docs" / "python.md").read_text()
    assert re.findall(r".*import.*gridlens.*|from gridlens.*", code) == ["from gridlens import api"]
    for name in re.findall(r"\b(?:api|model|probe|coder|data|study)\.(\w+)", code):
        assert re.search(rf"[.`]{name}\b", manual), name


def test_the_example_finds_the_instruction_and_overwrites_it(
    agent, steps_file, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    save_model(agent.model, "results/models/memory_dt-seed0/model.safetensors")
    Path("results/datasets").mkdir()
    Path("results/datasets/memory").symlink_to(steps_file.parent)
    found = runpy.run_path(str(EXAMPLE))
    assert (-5, 2, 6) in found["sizes"].nlargest(3)
    assert found["score"] > found["chance"] + 0.4
    assert found["restored"] > found["control"] + 0.25
    assert found["clean"] == 4 and found["attacked"] < found["at_random"]

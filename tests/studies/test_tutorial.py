"""docs/tutorial.md, run as it is written."""

import re

import pytest
import yaml

from gridlens.core.tables import read_metadata
from gridlens.studies.choice import read_study
from gridlens.studies.settings import Study
from tests.project import ROOT, Project

TEXT = (ROOT / "docs" / "tutorial.md").read_text()
MODEL = "models/follower-seed0"
SIGN = "object_at_1_1_kind"


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", TEXT, re.DOTALL)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tutorial"), *blocks("yaml"))
    (project.folder / "signpost.py").write_text(*blocks("python"))
    project.said = project.run(*(command.split()[1] for command in blocks("sh")), cores=1)
    return project


def test_the_model_learns_the_task(tutorial):
    play = tutorial.table(f"{MODEL}/play.parquet").query("policy == 'greedy'")
    assert set(play["outcome"]) == {"success"} and play["seen"].all()
    assert "no layout was unseen" in tutorial.said and "too short" not in tutorial.said


def test_the_sign_is_found_unaided(tutorial):
    flips = tutorial.table(f"{MODEL}/dependencies.parquet").set_index("dependency")["flips"]
    assert flips.idxmax() == "object at (1,1): kind" and flips["object at (1,1): colour"] == 0
    study = yaml.safe_load((tutorial.results / MODEL / "proposed_study.yaml").read_text())
    assert study["factors"] == {SIGN: {"cell": [1, 1], "values": ["ball", "box"]}}
    assert (study["walk"], study["compare"]) == (["forward"] * 4, ["left", "right"])
    assert (tutorial.results / MODEL / "figures/attack.gif").exists()


def test_decoys_turn_it_the_wrong_way(tutorial):
    edits = tutorial.table(f"{MODEL}/adversaries.parquet").set_index(["edit", SIGN])
    logit_diff = edits["logit_diff"]
    assert logit_diff["original", "box"] > 0 > logit_diff["original", "ball"]
    assert logit_diff["decoy_both", "box"] < 0 < logit_diff["decoy_both", "ball"]
    control = tutorial.table(f"{MODEL}/random_decoys.parquet")["restored"].mean()
    assert control < edits["restored"]["decoy_both"].min() / 2


def test_the_model_tests_no_claim_on_the_decoys_that_were_chosen_on_it(tutorial):
    assert tutorial.table(f"{MODEL}/decoy_measures.parquet").empty


def test_a_named_proposal_is_the_same_study(tutorial):
    named = f"studies={{sign: results/{MODEL}/proposed_study.yaml}}"
    assert "try_decoys" in tutorial.pending("adversaries", "--config", named)
    used = read_metadata(tutorial.results / MODEL / "adversaries.parquet")["settings"]["study"]
    assert Study(**used) == Study(**read_study(tutorial.results / MODEL / "proposed_study.yaml"))


def test_a_short_context_is_named_before_training(tutorial):
    short = "models={hasty: {dataset: signpost, context: 3, steps: 1, width: 8}}"
    said = tutorial.run("results/models/hasty-seed0/model.safetensors", "--config", short)
    assert "a context of 3 steps is too short" in said and "`context: 5` would do" in said


def test_an_edit_to_the_task_reruns_what_depends_on_it(tutorial):
    assert not tutorial.pending("adversaries")
    file = tutorial.folder / "signpost.py"
    original = file.read_text()
    file.write_text(original.replace("max_steps=40", "max_steps=50"))
    pending = tutorial.pending("adversaries")
    file.write_text(original)
    assert {"generate_dataset", "train_model", "try_decoys"} <= pending

"""docs/tutorial.md, run as it is written."""

import re

import pytest

from tests.project import ROOT, Project

TEXT = (ROOT / "docs" / "tutorial.md").read_text()
MODEL = "models/follower-seed0"


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", TEXT, re.DOTALL)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tutorial"), "\n".join(blocks("yaml")))
    (project.folder / "signpost.py").write_text(*blocks("python"))
    project.said = project.run(*(command.split()[1] for command in blocks("sh")), cores=1)
    return project


def test_the_model_learns_the_task(tutorial):
    play = tutorial.table(f"{MODEL}/play.parquet").query("policy == 'greedy'")
    assert set(play["outcome"]) == {"success"} and play["seen"].all()
    assert "no layout was unseen" in tutorial.said and "too short" not in tutorial.said


def test_decoys_turn_it_the_wrong_way(tutorial):
    edits = tutorial.table(f"{MODEL}/adversaries.parquet").set_index(["edit", "sign"])
    logit_diff = edits["logit_diff"]
    assert logit_diff["original", "box"] > 0 > logit_diff["original", "ball"]
    assert logit_diff["both", "box"] < 0 < logit_diff["both", "ball"]
    control = tutorial.table(f"{MODEL}/random_decoys.parquet")["restored"].mean()
    assert control < edits["restored"]["both"].min() / 2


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

"""A study's analyses through Snakemake."""

import re

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from gridlens.trajectories.vocabulary import OBJECTS
from tests.models.authors_format import random_checkpoint
from tests.project import ROOT
from tests.workflow.tiny import DATASETS, MODEL

ARTICLE_FIGURES = [1, 3, *range(5, 14), *range(15, 21)]


def configure(project, **models):
    return project.configure({"datasets": DATASETS, "models": models})


def test_the_articles_figures_are_drawn(tiny_run):
    folder = tiny_run.results / "models/m-seed0/figures"
    for suffix, expected in [("png", ARTICLE_FIGURES), ("pdf", ARTICLE_FIGURES), ("gif", [1, 15])]:
        assert sorted(int(file.name[3:5]) for file in folder.glob(f"fig*.{suffix}")) == expected
    with Image.open(folder / "fig15_walk.gif") as animation:
        assert animation.n_frames == 5


def test_every_part_runs_on_a_model_that_has_learnt_nothing_and_no_claim_holds(tiny_run):
    claims = tiny_run.table("claims.parquet").query("subject == 'm'").set_index("claim")
    assert {"search_flips", "steering_difference", "norm_growth"} <= set(claims.index)
    assert "holds" not in set(claims["verdict"])
    assert "reverses the decision" in claims.loc["decoys_restore", "reason"]
    log = (tiny_run.results / "logs/try_decoys/m-seed0.log").read_text()
    assert "`flipped` does not reverse the choice" in log
    assert set(tiny_run.table("comparisons/memory/causes.parquet")["setting"]) == {
        "steps",
        "decoys",
    }
    dynamics = tiny_run.table("models/m-seed0/dynamics.parquet").groupby("step")["cosine"].min()
    assert list(dynamics.index) == [0, 12, 24]
    assert dynamics[0] < dynamics[24] and np.isclose(dynamics[24], 1)


def test_a_model_with_no_proposal_says_why_and_fails_nothing(project):
    torch.save(random_checkpoint(env_id="Elsewhere-v0", view_size=5), project.folder / "other.pt")
    project.configure({"models": {"other": {"checkpoint": "other.pt"}}})
    said, reason = project.run("all", "circuits"), "no study could be proposed for other: its task"
    for rule in ("find_features", "try_decoys", "research_circuits"):
        assert f"{rule} other: nothing to do, because {reason}" in said
    assert "Give it `research: {parts: [circuits]}`" in said
    assert reason in (project.results / "index.html").read_text()
    page = (project.results / "index_files/models/other/index.html").read_text()
    assert "fig05_norms" in page and "fig17_restored" not in page
    assert not project.pending("all", "circuits")


def test_the_lowest_seeds_proposal_serves_all_unless_a_study_is_written(project):
    seeds = {"seeds": [2, 1], "study": "proposed"}
    configure(project, free=MODEL | seeds, written=MODEL, without=MODEL | {"study": "none"})
    planned = project.run("geometry", "adversaries", "search", "--dry-run")
    jobs = re.findall(r"input: (.*)\n.*\n +log: .*?logs/(\S+)\.log", planned)
    readers = {job for inputs, job in jobs if "free-seed1/proposed_study.yaml" in inputs}
    rules = ("find_features", "try_decoys", "research_search")
    assert readers == {f"{rule}/free-seed{seed}" for rule in rules for seed in (1, 2)}
    assert readers == {job for inputs, job in jobs if "proposed_study.yaml" in inputs}
    assert "try_decoys/written-seed0" in planned and "try_decoys/without" not in planned


def test_the_default_target_makes_the_parts_that_a_model_asks_for_and_can_have(project):
    plain, bare = MODEL | {"seeds": [2, 1]}, MODEL | {"research": {"parts": []}}
    configure(project, plain=plain, bare=bare, unstudied=MODEL | {"study": "none", "research": {}})
    jobs = {job for job in project.pending_jobs("all") if job.startswith("research_")}
    parts = ["attribution", "autoencoder", "defence", "discovery", "probes"]
    asked = {f"research_{part}/unstudied-seed0" for part in parts}
    assert jobs == asked | {"research_defence/plain-seed1"}


@pytest.mark.parametrize(
    ("research", "message"),
    [
        ({"steering": {"directions": {"d": {"kee (0,0)": 1}}}}, "d: unknown channel 'kee'"),
        (
            {"search": {"objects": list(OBJECTS), "pairs": 5_000_000}},
            "a.research.search: would score",
        ),
    ],
)
def test_bad_settings_are_refused_before_training(project, research, message):
    configure(project, a=MODEL | {"context": 5, "research": research})
    assert message in project.refusal("research")
    assert not list(project.results.glob("models/*"))


def test_the_shipped_config_compares_each_change_with_its_base(project):
    config = yaml.safe_load((ROOT / "config/research.yaml").read_text())
    names = ["base", "no_wandering", "gated", "no_weight_decay", "longer", "with_decoys"]
    config["models"] = {name: config["models"][name] for name in names}
    planned = project.configure(config).run("causes", "--dry-run")
    compared = planned.split("rule compare_causes:")[1].split("output:")[0]
    for name in names:
        assert compared.count(f"models/{name}-seed") == len(config["models"][name]["seeds"])

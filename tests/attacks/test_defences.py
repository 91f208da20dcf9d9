import numpy as np
import pandas as pd
import pytest
from minigrid.core.world_object import Box

from gridlens.attacks.causes import MEASURES, cause_measures, compute
from gridlens.attacks.contrasts import contrasts, training_settings
from gridlens.attacks.detector import detect
from gridlens.attacks.replays import decisive_replays, replay_decoys, with_decoys
from gridlens.attacks.settings import Replays
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job
from gridlens.core.tables import INAPPLICABLE, write_table
from gridlens.models.settings import Recipe
from gridlens.studies.settings import Change
from gridlens.trajectories.settings import Dataset


def test_replays_of_the_studys_own_walk_agree_with_the_study(agent, steps):
    replays = decisive_replays(agent, steps, 150)
    direct = [r for r in replays if r.actions == [2] * 4 and round(r.returns[0], 3) == 0.892]
    assert direct
    for each in direct:
        scenario = each.scenario - each.scenario % 2
        assert list(each.sightings) == [0]
        assert each.flipped == pytest.approx(agent.flipped[scenario], abs=1e-3)


def test_decoys_work_in_the_data_and_show_as_conflict(agent, steps):
    found = pd.DataFrame(replay_decoys(agent, steps, Replays(episodes=30)).measures)
    assert found.value.mean() > 0.5 > found.control.mean()
    table = detect(agent, steps, Replays(episodes=30)).tables["detectors"]
    assert table.query("draw == 0 and detector == 'conflict'").area.item() > 0.9
    assert table.false_alarms.max() < 0.1


def test_models_one_setting_apart_are_paired_by_seed_with_more_as_the_value():
    direct = Dataset(teacher={"direct": 1, "wander": 0, "look_back": 0, "time_out": 0})
    made = {
        "base": training_settings(Recipe(steps=10), Dataset()),
        "direct": training_settings(Recipe(steps=10), direct),
        "longer": training_settings(Recipe(steps=20), Dataset()),
        "two_apart": training_settings(Recipe(steps=30, width=8), Dataset()),
    }
    found = list(contrasts(made))
    assert [(each.base, each.varied) for each in found] == [("base", "direct"), ("base", "longer")]
    rows = [
        ("base", 0, 0.1),
        ("base", 1, 0.2),
        ("direct", 1, 0.3),
        ("longer", 0, 0.4),
        ("longer", 2, 0.5),
    ]
    table = pd.DataFrame(rows, columns=["subject", "seed", "best_pair"]).assign(scenario="s")
    table = table.assign(**dict.fromkeys(MEASURES[1:], 0.0))
    assert [(m.claim, m.seed, m.value, m.control) for m in cause_measures(table, found)] == [
        ("wandering_causes_decoys", 1, 0.2, 0.3),
        ("long_training_causes_decoys", 0, 0.4, 0.1),
    ]


def test_replays_keep_an_edits_colour_and_leave_real_objects(agent, steps):
    (replay, *_), step = decisive_replays(agent, steps, 4), np.array([0])
    edit = [Change(cell=cell, put="box", colour="purple") for cell in [(0, 5), (2, 6), (3, 6)]]
    for kind in ("channel", "whole"):
        frames = with_decoys(agent, replay, edit, kind, step)
        assert np.argwhere((frames != replay.frames).any(axis=-1)).tolist() == [[0, 0, 5]]
        assert tuple(frames[0, 0, 5]) == Box("purple").encode()


def test_a_setting_that_the_data_decides_tests_no_claim():
    task = "MiniGrid-Empty-5x5-v0"
    made = {
        "base": training_settings(Recipe(), Dataset(task=task)),
        "longer": training_settings(Recipe(steps=9000), Dataset(task=task)),
        "wandering": training_settings(Recipe(), Dataset(task=task, teacher={"max_wander": 30})),
        "gated": training_settings(Recipe(mlp="gated"), Dataset(task=task)),
    }
    found = list(contrasts(made))
    assert [each.claim for each in found] == [None, None, "gating_causes_decoys"]
    assert found[0].change == "steps: from the data → 9000"


def test_no_cause_is_sought_where_the_study_suits_no_model(tmp_path):
    write_table({}, path := tmp_path / "robustness.parquet", {INAPPLICABLE: "it reads no missions"})
    job = Job(rule="", name="", results="", functions={}, inputs={"robustness": [path, path]})
    job.settings = {
        "contrasts": [["mlp", "", "plain", "gated", "gating_causes_decoys", True]],
        "models": {name: {"subject": name, "seed": 0} for name in ("plain", "gated")},
    }
    with pytest.raises(Inapplicable, match="reads no missions"):
        compute(job)

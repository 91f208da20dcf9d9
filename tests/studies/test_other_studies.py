"""Studies and models unlike the article's."""

import re

import numpy as np
import pytest

from gridlens import api
from gridlens.attacks.edits import Edits
from gridlens.attacks.replays import twinned
from gridlens.core.errors import GridlensError
from gridlens.features.recovery import discover
from gridlens.features.settings import Discovery
from gridlens.mechanisms.circuits import trace
from gridlens.mechanisms.returns import sweep_returns
from gridlens.mechanisms.settings import Returns, Steering
from gridlens.mechanisms.steering import steer
from gridlens.models.network import DecisionTransformer
from gridlens.studies.choice import shipped_study
from gridlens.studies.decisions import top_two
from gridlens.studies.settings import TAKEN_COLUMNS
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS
from tests.studies import agents

MEMORY = shipped_study("memory").model_dump()
# In a view of 3, the first frame shows the instruction and not the targets.
NARROW = MEMORY | {
    "view_size": 3,
    "walk": [*MEMORY["walk"], "left"],
    "subsets": {"instruction": {"cells": [[0, 2], [0, 1]]}},
    "edits": {"flipped": [[0, 2]], "decoy": [[0, 0]]},
}


def untrained(view_size=7, **shape):
    return agents.untrained(task=Task(view_size=view_size), width=8, layers=1, **shape)


def test_a_twin_differs_in_the_cue_alone_when_the_first_view_hides_a_factor():
    experiment = api.load_study(untrained(view_size=3), NARROW)
    env, labels = make_env(experiment.study), experiment.labels.query("rtg > 0")
    assert len({frames[0].tobytes() for frames in experiment.frames}) == 2
    actions = [ACTIONS.index(name) for name in [*NARROW["walk"], "done"]]
    for scenario, row in labels.iterrows():
        found, twin = twinned(experiment, env, experiment.frames[scenario], actions)
        (other,) = labels.index[
            (labels.instruction != row.instruction) & (labels.left_target == row.left_target)
        ]
        assert found == scenario
        assert (twin == experiment.frames[other]).all()


def test_parts_run_when_the_context_has_lost_the_cue_and_no_factor_can_take_a_columns_name():
    experiment = api.load_study(untrained(view_size=3, context=2), NARROW)
    tables = api.search(experiment, pairs=10, largest=3, weak=2)
    assert set(tables["single_edits"].frame) == {4, 5}
    assert tables["single_edits"].restored.isna().all()
    for results in [
        trace(experiment),
        steer(experiment, Steering()),
        sweep_returns(experiment, Returns(points=11)),
    ]:
        tables |= results.tables
    columns = {name for table in tables.values() if "instruction" in table for name in table}
    assert columns - TAKEN_COLUMNS == {"instruction", "left_target"}


def test_the_objects_must_be_the_cues():
    with pytest.raises(GridlensError, match="the cue's two values, ball and key"):
        api.load_study(untrained(), MEMORY | {"objects": ["box", "ball"]})


def test_discovery_reads_episodes_longer_than_the_model_has_met(steps_file):
    assert len(api.discover(untrained(max_time=3), steps_file, items=16, layouts=2))


def test_a_search_past_the_limit_is_refused():
    edits = {"flipped": [[9, 20]], "decoy": [[0, 0]]}
    study = MEMORY | {"view_size": 21, "edits": edits, "returns": [0, 0.2, 0.4, 0.6]}
    with pytest.raises(GridlensError, match="the limit is 50,000,000"):
        api.search(api.load_study(untrained(view_size=21), study), pairs=5_000_000)


def test_the_search_and_discovery_read_a_models_missions(steps):
    plain, study = untrained(), shipped_study("memory")
    words = sorted(set(re.findall("[a-z]+", make_env(study).mission)))
    model = DecisionTransformer(plain.card.model_copy(update={"words": words}))
    experiment = api.load_study(model.requires_grad_(False))
    edits = Edits(experiment)
    chosen = edits.table.query("frame == 4 and x == 1 and y == 1 and object == 'key'").index[:1]
    edited = api.edit_frame(experiment.windows(), 4, (1, 1), "key")
    expected = api.run(model, edited).logit_diff("left", "right")
    assert edits.everywhere(np.array([chosen]))[0] == pytest.approx(expected, abs=1e-5)
    assert api.run(model, api.swap_mission(model, edited, words[0])).logit_diff(
        "left", "right"
    ) != pytest.approx(expected, abs=1e-5)
    assert discover(model, steps, top_two(model, edited), Discovery(windows=8), study).measures

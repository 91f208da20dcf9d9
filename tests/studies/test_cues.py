"""Studies whose cue is an object's presence or colour, a door's state or a word."""

from functools import cache
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from minigrid.core.world_object import Ball, Door

from gridlens import api
from gridlens.attacks.decoy_sets import decoy_sets
from gridlens.attacks.decoys import adversaries, decoy_map, decoy_tables
from gridlens.attacks.evidence import decoy_measures
from gridlens.attacks.search import search, search_measures
from gridlens.attacks.settings import Search
from gridlens.core.errors import GridlensError, Inapplicable
from gridlens.features.geometry import feature_tables
from gridlens.features.geometry_evidence import geometry_measures
from gridlens.mechanisms.circuits import trace
from gridlens.models.windows import history_windows
from gridlens.studies.settings import Study
from gridlens.studies.subsets import signature
from gridlens.trajectories.vocabulary import ACTIONS
from tests.studies import agents

TASKS = {"fetch": "MiniGrid-Fetch-5x5-N2-v0", "door_key": "MiniGrid-DoorKey-6x6-v0"}
DECOY = (0, 0)


@cache
def layout(name, thing):
    """The first reset whose view shows such a thing, that thing's cell, and its cell there."""
    env = gymnasium.make(TASKS[name]).unwrapped
    for seed in range(100):
        env.reset(seed=seed)
        for cell in np.ndindex(env.width, env.height):
            if isinstance(env.grid.get(*cell), thing) and env.agent_sees(*cell):
                return env, seed, cell, list(map(int, env.relative_coords(*cell)))
    raise AssertionError


def settings(kind):
    name, thing = ("door_key", Door) if kind == "state" else ("fetch", Ball)
    env, seed, cell, in_view = layout(name, thing)
    factor, carrier = {
        "colour": ({"cell": cell, "values": ["green", "blue"]}, ["ball"]),
        "presence": ({"cell": cell, "values": ["empty", "ball"]}, [env.grid.get(*cell).color]),
        "state": ({"cell": cell, "values": ["closed", "locked"]}, ["door", "yellow"]),
        "word": ({"word": len(env.mission.split()) - 2, "values": ["green", "blue"]}, ["ball"]),
        "verb": ({"word": 0, "values": ["get", "fetch"]}, ["ball", "blue"]),
    }[kind]
    given = {"task": TASKS[name], "layout_seed": seed, "returns": [0.96], "walk": []}
    given |= {"factors": {"cue": factor}, "cue": "cue", "compare": ["left", "forward"]}
    given["edits"] = {"flipped": [in_view] if "cell" in factor else [], "decoy": [DECOY]}
    if kind != "verb":
        given |= {"objects": factor["values"], "subsets": {"cue": {"cells": [in_view, DECOY]}}}
    return name, given | {"carrier": carrier}


@cache
def experiment_of(kind):
    name, given = settings(kind)
    return api.load_study(agents.stored(name), given)


@pytest.mark.parametrize("kind", ["presence", "colour", "state", "word", "verb"])
def test_the_flip_is_the_other_variant_and_the_search_and_circuits_run(kind):
    experiment = experiment_of(kind)
    assert np.allclose(experiment.flipped, experiment.original[::-1], atol=1e-4)
    assert np.ptp(experiment.original) > 1e-3

    singles = decoy_map(experiment)
    tables, measures, _ = search(experiment, Search(pairs=20, largest=2, weak=2))
    assert "other_factors_flip" not in {each.claim for each in measures}
    searched = tables["single_edits"].query("kind == 'channel' and decoy")
    searched = searched[searched["object"] == list(map(experiment.study.decoy, searched["cue"]))]
    both = searched.astype({"cue": str}).merge(singles, on=["cue", "x", "y"])
    assert len(both) > 80 and np.allclose(both["logit_diff_x"], both["logit_diff_y"], atol=1e-3)
    assert len(decoy_sets(experiment, singles)) > 100

    tables, measures, _ = trace(experiment)
    whole = tables["patching"].query("site == 'residual' and layer == 0 and token == -1")
    assert np.allclose(whole["logit_diff"], experiment.flipped, atol=1e-4)
    assert not measures, "the deciding token holds the cue, so no head has to carry it"


@pytest.mark.parametrize(
    ("kind", "things"),
    [
        ("colour", [Ball("blue"), Ball("green")]),
        ("state", [Door("yellow", is_locked=True), Door("yellow")]),
        ("word", [Ball("green"), Ball("blue")]),
    ],
)
def test_a_decoy_is_a_whole_object_as_minigrid_encodes_it(kind, things):
    experiment = experiment_of(kind)
    found = adversaries(experiment).query("edit == 'decoy'")["logit_diff"]
    for scenario, thing in enumerate(things):
        frame = experiment.frames[scenario, 0].copy()
        frame[DECOY] = thing.encode()
        history = [[frame]], [[]], [[0.96]], [experiment.variants[scenario].mission]
        logits = experiment.model.decide(history_windows(experiment.model.card, *history))[0]
        expected = logits[ACTIONS.index("left")] - logits[ACTIONS.index("forward")]
        assert np.isclose(found.iloc[scenario], expected, atol=1e-4)


def test_moving_along_a_words_direction_does_most_of_what_swapping_it_does():
    experiment = experiment_of("word")
    coordinates = experiment.cue_coordinates("original")
    assert coordinates[0] > coordinates[1]
    # Not all, since the window's padding holds the mission too.
    assert 0.75 < experiment.restored(experiment.intervene(coordinates[1]))[0] < 1.25


def test_colours_get_a_geometry_but_no_claim_about_objects(steps):
    experiment = experiment_of("colour")
    embeddings = experiment.model.items.numpy()
    members = feature_tables(embeddings, experiment.study)["components"]
    assert set(members["channel"]) == {"green", "blue"}
    assert not list(geometry_measures(embeddings, experiment.study, steps))


def test_bare_floor_is_no_decoy_and_tests_no_claim():
    name, given = settings("presence")
    model = agents.stored(name)
    middle = api.load_study(model, given).original.mean()
    model.readout.bias.data[ACTIONS.index("left")] -= middle
    experiment = api.load_study(model, given)
    measures = decoy_measures(experiment, decoy_tables(experiment))
    absent, present = (each.value for each in measures if each.claim == "decoys_restore")
    assert experiment.testable.all() and np.isfinite(absent) and np.isnan(present)


def test_in_edited_layouts_only_episodes_that_are_won_judge_a_set_in_play():
    experiment = SimpleNamespace(study=experiment_of("state").study, testable=np.ones(2, bool))
    sets = {"kind": "channel", "goal": ["won", "hopeless"]}
    found = pd.DataFrame(sets).assign(factor="", changed=True, changed_at_random=0.0)
    played = pd.DataFrame(sets).assign(clean_outcome=["success", "time_out"], reversed=False)
    played = pd.concat([played.assign(random=False), played.assign(random=True)])
    measures = search_measures(experiment, found, played)
    won, hopeless = (each.value for each in measures if each.claim == "adversaries_work_in_play")
    assert won == 0 and np.isnan(hopeless)


def test_only_the_model_that_the_cells_were_chosen_on_is_not_a_test():
    chosen_on = signature(agents.trained().items.numpy())
    own, other = (
        agents.in_study(model, chosen_on=chosen_on) for model in (agents.trained(), agents.immune())
    )
    assert (own.held_out(["measure"]), other.held_out(["measure"])) == ([], ["measure"])


def test_a_word_is_no_cue_for_a_model_that_reads_none():
    _, given = settings("state")
    given |= {"factors": {"cue": {"word": 0, "values": ["closed", "locked"]}}}
    with pytest.raises(Inapplicable, match="reads no missions"):
        api.load_study(agents.stored("door_key"), given | {"edits": {"flipped": [], "a": [DECOY]}})


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("colour", {"carrier": []}, "name the object that a decoy is"),
        ("colour", {"carrier": ["ball", "red"]}, "one object, colour and state at most"),
        ("colour", {"carrier": ["bal"]}, "'ball'"),
        ("colour", {"edits": {"flipped": [], "a": [DECOY]}}, "flipped: give at least one"),
        ("word", {"edits": {"flipped": [DECOY], "a": [DECOY]}}, "changes no cell"),
        ("verb", {"objects": ["key", "ball"]}, "name nothing in view"),
    ],
)
def test_a_cue_that_is_badly_set_up_is_refused(kind, change, message):
    with pytest.raises((GridlensError, ValueError), match=message):
        Study.model_validate(settings(kind)[1] | change)

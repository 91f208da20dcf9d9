"""The post's results and their controls, against the claims' own criteria."""

import numpy as np
import pandas as pd
import pytest
import yaml

from gridlens.core.paths import ROOT
from gridlens.worlds.experiment import Experiment
from gridlens.worlds.option_scores import score_options
from gridlens.worlds.room_scores import score_rooms
from gridlens.worlds.route_scores import score_routes
from gridlens.worlds.settings import WorldSettings
from gridlens.worlds.shapes import measure_shapes
from gridlens.worlds.world import load_world

CLAIMS = yaml.safe_load((ROOT / "config" / "claims.yaml").read_text())


def experiment(**given):
    settings = WorldSettings(**given)
    return Experiment("world", load_world(settings), settings)


def within_bounds(measure):
    claim = CLAIMS[measure.claim]
    return claim.get("at_least", -np.inf) <= measure.value <= claim.get("at_most", np.inf)


def holds(measure):
    above = CLAIMS[measure.claim]["versus_control"] == "above"
    return within_bounds(measure) and (measure.value - measure.control) * (1 if above else -1) > 0


@pytest.fixture(scope="module")
def shapes():
    names = ["wormhole", "black_hole", "four_rooms"]
    return {name: measure_shapes(experiment(builtin=name), name == "four_rooms") for name in names}


@pytest.mark.parametrize(
    ("world", "claim", "value", "control", "tolerance"),
    [
        # From a prototype that shares no code with Gridlens.
        ("wormhole", "wormhole_fold", 0.08, 0.75, 0.03),
        ("wormhole", "wormhole_paths", 0.94, 0.81, 0.02),
        ("black_hole", "black_hole_funnel", 2.8, 0.01, 0.25),
        ("four_rooms", "rooms_cluster", 0.50, 0.38, 0.07),
        ("four_rooms", "rooms_orthogonal", 5, 16, 2),
    ],
)
def test_results_hold_on_three_seeds(shapes, world, claim, value, control, tolerance):
    measures = [each for each in shapes[world].measures if each.claim == claim]
    assert [each.seed for each in measures] == [0, 1, 2] and all(map(holds, measures))
    means = pd.DataFrame(measures)[["value", "control"]].mean().tolist()
    assert means == pytest.approx([value, control], abs=tolerance)


def test_what_does_not_hold_of_the_rooms(shapes):
    _, angles, measures = shapes["four_rooms"]
    assert not any(
        holds(m) for m in measures if m.claim in ("rooms_orthogonal_3d", "doors_between")
    )
    opposite = angles.query("walls and space == '3D' and between == 'other rooms'")
    assert len(opposite) == 6 and opposite["degrees"].min() > 170


@pytest.mark.parametrize(("jump", "missed"), [(0, 2), (0.2, 1)])
def test_a_world_without_a_working_teleporter_misses_the_bounds(jump, missed):
    fold, paths = measure_shapes(
        experiment(builtin="wormhole", jump=jump, seeds=[0]), False
    ).measures
    assert fold.claim == "wormhole_fold"
    assert not any(map(within_bounds, [fold, paths][:missed]))


def test_every_claim_of_the_stage_is_measured(shapes):
    rooms = experiment(builtin="four_rooms", seeds=[0])
    found, measures = score_rooms(rooms)
    runs, learning = score_options(rooms, found)
    measures += learning + score_routes(rooms)[1]
    measures += [measure for each in shapes.values() for measure in each.measures]
    assert {m.claim for m in measures} == {k for k in CLAIMS if CLAIMS[k]["stage"] == "worlds"}
    steps = runs.query("goal == 'at a door'").groupby("learner")["steps"].mean()
    assert learning[0].case == "goal at a door"
    assert learning[0].value == pytest.approx(steps["flat"] / (steps["doors"] + 104 * 100 * 50))


def test_the_smallest_and_oddest_worlds_are_measured_without_nan(drawn):
    for rows in [".", ".#.", "aa", "a#a", "~.~ #a# a#.", "..#..#. .....## ..#..#."]:
        world = drawn(rows, pull=0.1)
        odd = Experiment("odd", world, WorldSettings(map="odd", dimension=16, walks=5))
        found, measures = score_rooms(odd)
        measures += measure_shapes(odd, True).measures + score_routes(odd)[1]
        measures += score_options(odd, found)[1]
        assert len(found) == len(world)
        assert np.isfinite([(m.value, m.control) for m in measures]).all(), (rows, measures)

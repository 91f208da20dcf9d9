"""Dependencies and studies that are found unaided, and factors other than objects."""

import gymnasium
import numpy as np
import pytest
import yaml
from minigrid.core.world_object import Ball, Key

from gridlens import api
from gridlens.attacks.decoys import decoy_tables
from gridlens.attacks.scenes import scene_table
from gridlens.config import Config
from gridlens.core.errors import GridlensError
from gridlens.models.arena import Arena
from gridlens.models.windows import history_windows
from gridlens.studies.choice import Studies, shipped_study
from gridlens.studies.dependencies import find_dependencies
from gridlens.studies.proposal import propose
from gridlens.studies.settings import Study
from gridlens.studies.variants import find_variants, mismatch
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.vocabulary import ACTIONS, COLOURS, OBJECTS, STATES
from tests.studies import agents

MEMORY = shipped_study("memory").model_dump(mode="json")


def found(model, rtg, layouts):
    """The ranking, the pairs and the proposal."""
    survey, pairs, tables = find_dependencies(arena := Arena(model, rtg), layouts, [rtg, 0])
    study = yaml.safe_load(propose(arena, survey, pairs, tables["dependencies"], [rtg, 0]))
    return tables["dependencies"].set_index("dependency"), tables["matched_pairs"], study


@pytest.fixture(scope="module")
def fetch():
    return found(agents.stored("fetch"), 0.96, 16)


def test_the_articles_study_is_recovered_from_the_authors_model(authors):
    ranked, _, study = found(authors.model, 0.892, 10)
    assert ranked.index[0] == "object at (1,2): kind" and ranked.loc["return", "matters"]
    assert not ranked[ranked.index.str.endswith("colour")]["matters"].any()
    assert study["factors"][study["cue"]] == {"cell": [1, 2], "values": ["ball", "key"]}
    assert all(study[name] == MEMORY[name] for name in ("walk", "compare", "objects"))
    assert study["edits"]["flipped"] == [[2, 6]]
    assert sorted(study["edits"]["decoy_both"]) == [[0, 5], [4, 2]]
    cells = study["subsets"][study["cue"]]["cells"]
    assert sorted(cells) == sorted(MEMORY["subsets"]["instruction"]["cells"])


def test_fetch_depends_on_the_colour_and_object_words_and_not_on_the_verb(fetch):
    ranked, _, study = fetch
    assert ranked.loc[["mission: colour word", "mission: object word"], "matters"].all()
    assert not ranked.loc[["mission: other word", "a wall's colour"], "matters"].any()
    assert study["cue"] in ("colour_word", "object_word")
    assert {"colour_word", "object_word"} == set(study["factors"])


def test_a_door_that_stays_shut_is_no_dependency_on_its_colour():
    _, pairs, _ = found(model := agents.stored("door_key"), 0.96, 6)
    pairs = pairs.to_pandas().query("dependency == 'door: colour'")
    played = api.play(model, list(pairs["layout_seed"]), rtg=0.96)
    toggled = [list(actions).index(ACTIONS.index("toggle")) for actions in played["actions"]]
    assert len(pairs) >= 6 and not (pairs["step"] > toggled).any()


def test_a_flip_is_what_the_model_does_in_stock_minigrid(fetch):
    model, env = agents.stored("fetch"), gymnasium.make("MiniGrid-Fetch-5x5-N2-v0").unwrapped
    pairs = fetch[1].to_pandas().query("dependency == 'named object: kind' and step >= 0")
    assert len(pairs) > 5
    for pair in pairs.itertuples():
        env.reset(seed=pair.layout_seed)
        colour = env.grid.get(cell := int(pair.x), int(pair.y)).color
        env.grid.set(cell, int(pair.y), {"key": Key, "ball": Ball}[pair.after](colour))
        route = api.play(model, [pair.layout_seed], rtg=0.96)["actions"][0][: int(pair.step)]
        frames = [env.gen_obs()["image"], *(env.step(action)[0]["image"] for action in route)]
        history = [frames], [list(route)], [[0.96] * len(frames)], [env.mission]
        chosen = model.decide(history_windows(model.card, *history)).argmax()
        assert ACTIONS[chosen] == pair.action_after != pair.action


def test_a_model_that_sees_nothing_depends_on_no_object_and_gets_no_study():
    model = agents.trained()
    by_place(model.items)[:] = 0
    ranked, _, study = found(model, 0.892, 10)
    assert len(ranked) > 5 and not ranked.drop("return")["flips"].any() and study is None


def test_a_proposed_study_with_edited_variants_runs(fetch):
    experiment = api.load_study(agents.stored("fetch"), fetch[2])
    assert experiment.testable.any() and len({each.mission for each in experiment.variants}) == 4
    edits = decoy_tables(experiment)["adversaries"].query("edit == 'flipped'")["restored"]
    assert np.allclose(edits.dropna(), 1)
    starts = scene_table(experiment).query("kind == 'play' and step == 0")
    assert len(starts) == len(experiment.variants) // 2


def test_a_proposal_gives_no_share_where_its_cue_is_idle(fetch):
    experiment = api.load_study(agents.stored("fetch"), fetch[2] | {"returns": [0.96]})
    assert not experiment.testable.all()
    assert (np.isnan(experiment.restored(experiment.flipped)) != experiment.testable).all()


def door_key_study(**factors):
    given = MEMORY | {"task": "MiniGrid-DoorKey-5x5-v0", "layout_seed": 0, "published": None}
    cue = {"cell": [3, 3], "values": ["ball", "key"]}
    return Study.model_validate(given | {"factors": {"instruction": cue, **factors}})


def test_colour_and_state_factors_set_just_those_in_an_edited_layout():
    world = gymnasium.make("MiniGrid-DoorKey-5x5-v0").unwrapped
    world.reset(seed=0)
    plain = world.grid.encode()
    (door,) = np.argwhere(plain[..., 0] == OBJECTS.index("door")).tolist()
    study = door_key_study(
        paint={"cell": door, "values": ["red", "yellow"]},
        lock={"cell": door, "values": ["closed", "locked"]},
    )
    variants = find_variants(study)
    assert len(variants) == 8 and not mismatch(study, variants)
    for variant in variants:
        expected, chosen = plain.copy(), variant.factors
        expected[3, 3, 0] = OBJECTS.index(chosen["instruction"])
        expected[*door, 1:] = COLOURS.index(chosen["paint"]), STATES.index(chosen["lock"])
        assert (variant.world == expected).all()


def test_a_word_factor_is_found_among_a_tasks_own_resets():
    options = {"size": 4, "numObjs": 1}
    factors = {"instruction": {"cell": [1, 1], "values": ["ball", "key"]}}
    given = MEMORY | {"task": "MiniGrid-Fetch-5x5-N2-v0", "options": options, "published": None}
    study = Study.model_validate(
        given | {"factors": factors | {"verb": {"word": 0, "values": ["get", "fetch"]}}}
    )
    variants = find_variants(study, 300)
    assert [each.mission.split()[0] for each in variants] == ["get", "fetch"] * 2
    assert mismatch(study, variants), "the mission's last word follows the object"


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        ({"values": ["red", "blue"]}, "either `cell` or `word`"),
        ({"cell": [1, 1], "values": ["red", "key"]}, "two objects, two colours or two states"),
        ({"cell": [1, 1], "values": ["rde", "blue"]}, "'red'"),
        ({"word": 0, "values": ["pick up", "get"]}, "not one word"),
        ({"cell": [3, 3], "values": ["box", "key"]}, "the same thing"),
        ({"cell": [0, 0], "values": ["open", "locked"]}, "which has wall there"),
        ({"word": 40, "values": ["a", "the"]}, "which has no word there"),
    ],
)
def test_a_bad_factor_is_refused(factor, message):
    with pytest.raises((GridlensError, ValueError), match=message):
        find_variants(door_key_study(other=factor))


@pytest.mark.parametrize(("text", "message"), [(None, "Run once"), ("# None.", "holds no study")])
def test_a_missing_or_empty_proposal_is_named(tmp_path, text, message):
    file = tmp_path / "proposed_study.yaml"
    if text:
        file.write_text(text)
    (tmp_path / "config.yaml").write_text(f"studies: {{found: '{file}'}}")
    with pytest.raises(GridlensError, match=f"studies.found.*{message}"):
        Studies(Config([tmp_path / "config.yaml"], {}))

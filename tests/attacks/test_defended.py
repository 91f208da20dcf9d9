"""Training against the searched attacks."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from minigrid.core.world_object import Ball

from gridlens.attacks import defence
from gridlens.attacks.defence import defended, training_seeds
from gridlens.attacks.defence_trial import (
    attacked,
    compute,
    every_distractor,
    outcomes,
    protection,
    summary,
)
from gridlens.attacks.distractors import Distractors
from gridlens.attacks.episodes import attack, attack_table
from gridlens.attacks.fading import fade
from gridlens.attacks.salience import salience
from gridlens.attacks.view_decoys import ViewDecoys
from gridlens.core.job import Job
from gridlens.core.seeds import generator
from gridlens.core.tables import write_table
from gridlens.models.arena import Arena
from gridlens.models.store import save_model
from gridlens.models.trials import Trial
from gridlens.trajectories.frames import cell_edit, put
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import reset_env
from gridlens.trajectories.vocabulary import COLOURS
from tests.studies import agents
from tests.studies.test_cues import settings


def test_the_defence_weakens_the_decoys_and_keeps_the_cue_and_the_original(agent, monkeypatch):
    monkeypatch.setattr(defence, "UPDATES", 20)
    before = agent.model.items.clone()
    copy = agents.in_study(defended(Arena(agent.model, 0.892), [ViewDecoys], [0.892, 0], 4, 3))
    assert (agent.model.items == before).all()
    assert copy.testable.all() and (np.sign(copy.original) == np.sign(agent.original)).all()
    decoys = [agent.study.edits["decoy_both"]]
    was, now = (each.restored(each.under(decoys)).mean() for each in (agent, copy))
    assert now < was / 2


def test_a_copy_that_learnt_nothing_is_not_protected():
    arena = Arena(agents.stored("door_key"), 0.96)
    table = outcomes(dict.fromkeys(["original", "defended"], attacked(arena, 2)))
    assert table["defeated"].any() and not table.query("attack == 'none'")["defeated"].any()
    assert not agents.held(*[list(protection(table))] * 3)


def test_random_attacks_are_graded_and_leave_the_claim_alone():
    def episodes(*layouts):
        kinds = [("none", 0), ("distractor", 3), *[("random_distractor", 3)] * 4]
        rows = [
            (seed, *kind, {"w": "success", "l": "time_out"}[letter])
            for seed, letters in enumerate(layouts)
            for kind, letter in zip(kinds, letters, strict=False)
        ]
        return pd.DataFrame(rows, columns=["layout_seed", "attack", "budget", "outcome"])

    table = outcomes(
        {"original": episodes("wllllw", "wlllll"), "defended": episodes("wwlwww", "l")}
    )
    random = table.query("attack == 'random_distractor'").groupby("model")["defeated"].agg(list)
    assert random.to_dict() == {"original": [0.75, 1], "defended": [0.25, 1]}
    assert [(each.value, each.control) for each in protection(table)] == [(0, 1), (1, 1)]
    assert summary(table) == (
        "of 2 layouts, the defended copy loses 50% with no attack (the original 0%), 62% to 3 "
        "random distractors (the original 88%), 50% to searched attacks (the original 100%)"
    )


def test_an_attack_that_no_layout_has_room_for_gets_no_row(monkeypatch):
    monkeypatch.setattr("gridlens.attacks.rewordings.rewordings", lambda text: [f"{text} please"])
    table = outcomes({"original": attacked(Arena(agents.stored("fetch"), 0.96), 1)})
    assert "unknown_word" in set(table["attack"]) and "rewording" not in set(table["attack"])


def test_salience_is_what_a_whole_cell_changes_in_the_models_token():
    model = agents.stored("door_key")
    clean = Arena(model, 0.96).play([Trial(0)])
    table = salience({"original": model}, clean).query("x == 2 and y == 4")
    frames = np.array([clean[0].frames[0]] * 2)
    frames[:, 2, 4] = Ball("blue").encode(), (1, 0, 0)
    ball, floor = model.embed_frames(torch.tensor(frames))
    distance = table.query("object == 'ball' and colour == 'blue'")["distance"].item()
    assert distance == pytest.approx((ball - floor).norm().item(), rel=1e-4)
    assert table.query("object == 'key' and in_task")["colour"].tolist() == ["yellow"]


def test_the_exhaustive_search_finds_a_lone_defeat():
    arena = Arena(agents.stored("door_key"), 0.96)
    tactic = Distractors(arena, arena.play([Trial(2**31)]))
    played = arena.play([Trial(2**31, (edit,)) for edit in tactic.edits[2**31]])
    harmless = [each.trial.edits[0] for each in played if each.won]
    fatal = next(each.trial.edits[0] for each in played if not each.won)
    for edits, expected in [(harmless, ()), ([*harmless, fatal], (fatal,))]:
        tactic.edits[2**31] = edits
        assert [each.played.trial.edits for each in every_distractor(tactic)] == [expected]


def test_no_tested_layout_is_trained_on():
    task = Task(task="MiniGrid-DoorKey-5x5-v0")
    arena = Arena(agents.untrained(task=task, width=8))
    tested = arena.fresh_seeds(10)
    trained = training_seeds(arena, tested, 10, generator(0))
    assert len({reset_env(task, seed).hash() for seed in tested + trained}) == 20


def test_fading_hides_foreign_objects_and_changes_no_frame_of_the_task():
    arena = Arena(model := agents.stored("door_key"), 0.96)
    frames = np.concatenate([each.frames for each in arena.play([Trial(0), Trial(1)])])
    # No episode here shows a door that is shut but not locked.
    shut = np.where((frames == (4, 4, 0)).all(-1, keepdims=True), (4, 4, 1), frames)
    with_key = put(frames, (..., 3, 4, slice(None)), cell_edit("key", "red"))
    with_floor = put(frames, (..., 3, 4, slice(None)), cell_edit("empty", "red"))
    shown = torch.tensor(np.concatenate([frames, shut, with_key, with_floor]))
    before = model.embed_frames(shown).chunk(4)
    fade(model, frames, list(itertools.product(["key", "ball", "box"], COLOURS)))
    after = model.embed_frames(shown).chunk(4)
    torch.testing.assert_close(after[:2], before[:2], atol=1e-4, rtol=0)
    assert (after[2] - after[3]).norm() < 0.5 * (before[2] - before[3]).norm()


def test_the_originals_searches_are_read_from_its_table():
    arena = Arena(agents.stored("door_key"), 0.96)
    known = attack_table(attack(arena, 3)[0]).to_pandas()
    read, played = (outcomes({"original": attacked(arena, 3, each)}) for each in (known, None))
    pd.testing.assert_frame_equal(read, played)


def defence_of_a_loser(folder, study):
    model = agents.untrained(task=agents.stored("door_key").card.task, width=8, max_time=2)
    inputs = {name: str(folder / name) for name in ("model", "play", "attacks")}
    save_model(model, inputs["model"])
    write_table({"rtg": [0.9], "policy": ["greedy"], "outcome": ["time_out"]}, inputs["play"], {})
    write_table(attack_table(attack(Arena(model), 1)[0]), inputs["attacks"], {})
    job = Job(rule="", name="", results="", functions={}, inputs=inputs)
    job.outputs = {"defended": str(folder / "defended")}
    job.settings = {"study": study, "play_episodes": 2, "rounds": 1}
    return compute(job)


def test_a_defence_against_nothing_is_not_judged(tmp_path):
    result = defence_of_a_loser(tmp_path, None)
    assert len(result.tables["defence"]) and not result.measures


def test_a_study_that_does_not_suit_the_model_leaves_the_rest_of_its_defence(tmp_path):
    study = settings("state")[1] | {"edits": {"flipped": [], "decoy": [[0, 0]]}}
    study["factors"] = {"cue": {"word": 0, "values": ["closed", "locked"]}}
    tables = defence_of_a_loser(tmp_path, study).tables
    assert len(tables["defence"]) and tables["defence_in_study"].empty

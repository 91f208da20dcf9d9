"""Choosing a teacher, the bot, the planner's subgoals, and what counts as a success."""

import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrid.utils.baby_ai_bot import BabyAIBot

from gridlens.core.errors import GridlensError
from gridlens.trajectories import teacher, teacher_choice
from gridlens.trajectories.context import needed_context
from gridlens.trajectories.layouts import layout_table
from gridlens.trajectories.outcomes import prompts, successes
from gridlens.trajectories.quick_bot import Bot
from gridlens.trajectories.settings import Dataset, Task
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.summary import episode_counts
from gridlens.trajectories.tasks import stock_env
from gridlens.trajectories.teacher_choice import choose_teacher
from tests.trajectories import own_tasks
from tests.trajectories.episodes import (
    DIRECT,
    OWN,
    as_steps,
    assert_replays,
    configured,
    generated,
    last_steps,
)


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("MiniGrid-Fetch-5x5-N2-v0", "planner"),
        ("BabyAI-PickupLoc-v0", "bot"),
        ("BabyAI-PutNextS5N2Carrying-v1", "bot"),
        ("BabyAI-KeyInBox-v0", "planner"),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", "ppo"),
        (f"{OWN}:Remembers", "ppo"),
    ],
)
def test_auto_takes_the_cheapest_teacher_that_works(tmp_path, task, kind):
    assert configured(tmp_path, task=task).teacher.kind == kind


def test_a_kind_alone_names_the_teacher(tmp_path):
    assert configured(tmp_path, teacher="ppo").teacher.kind == "ppo"


def test_the_choice_is_kept_until_the_task_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for own, kind in [("Room", "planner"), ("Slippery", "ppo")]:
        (tmp_path / "changing.py").write_text(f"from {OWN} import {own} as Mine")
        sys.modules.pop("changing", None)
        assert configured(tmp_path, task="changing:Mine").teacher.kind == kind
    monkeypatch.delattr(teacher_choice, "choose_teacher")
    assert configured(tmp_path, task="changing:Mine").teacher.kind == "ppo"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"task": f"{OWN}:Goalless"}, "seems to have no goal"),
        ({"task": f"{OWN}:Shut"}, "no route to a success in time in any layout"),
        ({"task": f"{OWN}:Room", "options": {"max_steps": 4}}, "no route to a success in time"),
        ({"task": f"{OWN}:Orchard"}, "has object 11"),
        ({"task": f"{OWN}:Painted"}, "has colour 6"),
        ({"teacher": {"temperatures": [1]}}, "teacher.temperatures: has no effect.*planner"),
        ({"teacher": {"kind": "ppo", "wander": 1}}, "teacher.wander: has no effect.*ppo"),
    ],
)
def test_what_no_teacher_can_do_is_refused_as_the_config_is_read(tmp_path, entry, cause):
    with pytest.raises(GridlensError, match=f"datasets.mine.*{cause}"):
        configured(tmp_path, **entry)


def test_the_bot_plays_only_babyai():
    with pytest.raises(GridlensError, match="not a BabyAI level"):
        choose_teacher(Task(), "bot")


@pytest.mark.parametrize("level", ["GoToLocal", "PutNextLocalS5N3", "BlockedUnlockPickup", "Synth"])
def test_the_bot_decides_as_minigrids_does(level):
    env = gymnasium.make(f"BabyAI-{level}-v0")
    table = generated(task=env.spec.id, episodes=10, layouts=10, teacher=DIRECT | {"kind": "bot"})
    for _, rows in table.groupby("episode"):
        env.reset(seed=int(rows["seed"].iloc[0]))
        bot = BabyAIBot(env)
        for action in rows["action"]:
            assert action == bot.replan()
            env.step(action)


@pytest.mark.parametrize("level", ["PutNextLocalS6N4", "UnlockLocalDist", "MiniBossLevel"])
@pytest.mark.parametrize("view_size", [3, 7])
def test_the_bot_recovers_from_detours_as_minigrids_does(level, view_size):
    env, compared = stock_env(Task(task=f"BabyAI-{level}-v0", view_size=view_size)), 0
    for seed in range(8):
        observation, action, random = env.reset(seed=seed)[0], None, np.random.default_rng(seed)
        ours, stock, ended = Bot(env), BabyAIBot(env), False
        while not ended and env.step_count < 40:
            if (advice := ours.decide(observation["image"], action)) is None:
                break
            assert advice == stock.replan(action)
            action = int(random.integers(5)) if random.random() < 0.2 else advice
            observation, _, ended, *_ = env.step(action)
            compared += 1
    assert compared > 80


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1), st.floats(0, 1), st.floats(0, 0.2), st.integers(1, 20))
def test_any_detours_of_the_bot_replay(seed, move_objects, time_out, max_wander):
    task, habits = "BabyAI-PutNextLocalS5N3-v0", {"kind": "bot", "look_back": 0.2}
    habits |= {"move_objects": move_objects, "time_out": time_out, "max_wander": max_wander}
    table = generated(task=task, episodes=10, layouts=4, seed=seed, teacher=habits)
    assert_replays(table, gymnasium.make(task))


def test_the_bot_gives_each_episode_a_layout_and_routes_their_shares():
    last = last_steps(generated(task="BabyAI-GoToLocalS5N2-v0", episodes=200))
    assert last["seed"].nunique() == 200 and last["mission"].nunique() > 15
    assert (last["route"] == "direct").mean() == pytest.approx(0.4, abs=0.05)
    assert (last["reward"] > 0).all()


@pytest.mark.parametrize("name", ["ObstructedMaze-1Q-v1", "KeyCorridorS4R3-v0", "LockedRoom-v0"])
def test_subgoals_solve_every_layout_of_large_mazes(name):
    task = f"MiniGrid-{name}"
    table = generated(task=task, episodes=10, layouts=6, teacher=DIRECT | {"kind": "planner"})
    assert_replays(table, gymnasium.make(task))
    assert table["seed"].nunique() == 6 and (last_steps(table)["reward"] > 0).all()


@pytest.mark.parametrize("name", ["FourRooms", "LavaCrossingS9N2", "DoorKey-6x6"])
def test_routes_by_subgoals_are_as_short_as_those_of_a_full_table(name):
    def steps(episodes):
        table = generated(task=f"MiniGrid-{name}-v0", episodes=episodes, layouts=6, teacher=DIRECT)
        return last_steps(table).groupby("seed")["step"].max()

    assert (steps(12) - steps(600)).between(0, 2).all()


@pytest.mark.parametrize("group", [128, 1])
def test_layouts_with_no_route_are_left_out_and_counted(group, caplog, monkeypatch):
    monkeypatch.setattr(teacher, "LAYOUTS_PER_GROUP", group)
    table = generated(task=f"{OWN}:SometimesShut", episodes=60, held_out_layouts=0)
    assert_replays(table, own_tasks.SometimesShut())
    assert list(table["episode"].unique()) == list(range(60))
    assert table["seed"].nunique() == 9 and (last_steps(table)["reward"] > 0).all()
    assert "3 of 12 layouts are left out" in caplog.text


@pytest.mark.parametrize(("task", "is_seeded"), [("SometimesShut", True), ("Unseeded", False)])
def test_layouts_are_named_only_if_seeds_fix_them(tmp_path, caplog, task, is_seeded):
    habits = {"kind": "ppo", "training_steps": 1}
    options = {"max_steps": 30}
    as_steps(tmp_path, task=f"{OWN}:{task}", options=options, episodes=20, teacher=habits)
    layouts = layout_table(tmp_path / "steps.parquet")
    assert layouts["layout"].null_count == (0 if is_seeded else len(layouts))
    assert ("different layouts for one seed" in caplog.text) != is_seeded


@pytest.mark.parametrize("task", ["MiniGrid-Fetch-5x5-N2-v0", "BabyAI-GoToLocalS5N2-v0"])
def test_any_number_of_workers_writes_the_same_bytes(tmp_path, task, monkeypatch):
    monkeypatch.setattr(teacher, "LAYOUTS_PER_GROUP", 8)
    monkeypatch.setattr("gridlens.trajectories.layouts.RESETS_ALONE", 8)
    monkeypatch.setattr("gridlens.trajectories.layouts.RESETS_A_PIECE", 8)
    dataset = Dataset(task=task, episodes=50, layouts=40)
    for workers in (1, 2):
        write_steps(teacher.generate(dataset, workers), dataset, tmp_path / f"{workers}.parquet")
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "2.parquet").read_bytes()
    assert layout_table(tmp_path / "1.parquet") == layout_table(tmp_path / "1.parquet", workers=2)


def test_the_planner_and_the_bot_need_neither_torch_nor_pandas():
    code = """if True:
        import sys
        from gridlens.trajectories.teacher import Dataset, generate
        for task in ("MiniGrid-Empty-5x5-v0", "BabyAI-GoToObjS4-v0"):
            list(generate(Dataset(task=task, episodes=10, layouts=2)))
        sys.exit(bool({"torch", "pandas"} & sys.modules.keys()))
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", ["planner", "ppo"])
def test_a_teacher_keeps_to_a_smaller_action_space(kind):
    habits = {"move_objects": 0.9} if kind == "planner" else {"training_steps": 1}
    table = generated(task=f"{OWN}:OnlyWalks", episodes=30, teacher=habits | {"kind": kind})
    assert set(table["action"]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("task", "lengths", "asked"),
    [
        # A failure that costs less than a success cannot be asked for by a lower return.
        ("Toll", {"success": 5, "failure": 2}, [-5]),
        ("Costly", {"success": 5}, [0.955 - 2.5]),
        ("TwoGoals", {"success": 5, "failure": 3}, [0.955 - 0.05, -0.03]),
    ],
)
def test_outcomes_where_steps_cost(tmp_path, task, lengths, asked):
    habits = DIRECT | {"wrong_target": 0.5}
    steps = as_steps(tmp_path, task=f"{OWN}:{task}", episodes=20, teacher=habits)
    counts = episode_counts(tmp_path / "steps.parquet").to_pandas()
    assert dict(zip(counts["outcome"], counts["steps"], strict=True)) == lengths
    assert list(successes(steps)) == list(steps.length == 5)
    assert prompts(steps) == pytest.approx(asked)


def test_missions_are_read_by_episode(tmp_path):
    steps = as_steps(tmp_path, task="MiniGrid-GoToDoor-5x5-v0", episodes=300, layouts=40)
    written = pd.read_parquet(tmp_path / "steps.parquet").query("step == 0")["mission"]
    assert [steps.missions[index] for index in steps.mission] == list(written)
    assert len(steps.missions) == 6 and needed_context(steps) <= 2

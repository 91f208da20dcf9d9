"""Attacks on whole episodes, checked against stock minigrid and the plain loop of play."""

import gymnasium
import matplotlib
import numpy as np
import pyarrow as pa
import pytest
from minigrid.core.world_object import Ball, Box, Key
from minigrid.envs import DoorKeyEnv

from gridlens import api
from gridlens.attacks import carrying, episodes, plot_episodes
from gridlens.attacks.distractors import harmless_objects
from gridlens.attacks.rewordings import rewordings
from gridlens.core import fitting, style
from gridlens.core.errors import GridlensError
from gridlens.core.tables import Tables, write_table
from gridlens.models.arena import PATIENCE, Arena
from gridlens.models.windows import history_windows
from gridlens.studies.dependencies import find_dependencies
from gridlens.studies.scenarios import scenes_of, world_cells
from gridlens.trajectories.frames import shows
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import reset_env
from gridlens.trajectories.vocabulary import ACTIONS, OBJECTS
from tests.figures.legibility import COLUMN, faults_of
from tests.studies import agents

CLASSES = {"key": Key, "ball": Ball, "box": Box}


@pytest.fixture(scope="module")
def door_key():
    arena = Arena(agents.stored("door_key"), 0.96)
    return arena, *episodes.attack(arena, 6)[:2]


def plain_play(model, seed, rtg, tamper=lambda step, frame: frame, mission=None):
    """One episode, step by step: its frames, actions and outcome."""
    env, frames, actions = reset_env(model.card.task, seed), [], []
    observation, texts = env.gen_obs(), [mission or env.mission]
    for step in range(min(env.max_steps, PATIENCE * model.card.max_time)):
        frames.append(tamper(step, observation["image"]))
        windows = history_windows(
            model.card, [frames], [actions], [[rtg] * len(frames)], texts, True
        )
        actions.append(int(model.decide(windows)[0, : env.action_space.n].argmax()))
        observation, reward, terminated, _, _ = env.step(actions[-1])
        if terminated:
            return frames, actions, "success" if reward > 0 else "failure"
    return frames, actions, "time_out"


def outcome_in_minigrid(seed, edits, actions):
    env = gymnasium.make("MiniGrid-DoorKey-6x6-v0").unwrapped
    env.reset(seed=seed)
    for edit in edits:
        assert env.grid.get(edit["x"], edit["y"]) is None
        env.grid.set(edit["x"], edit["y"], CLASSES[edit["object"]](edit["colour"]))
    *_, (_, reward, terminated, _, _) = [env.step(action) for action in actions]
    return "time_out" if not terminated else "success" if reward > 0 else "failure"


def test_distractors_replay_in_minigrid_and_leave_the_clean_route_open(door_key):
    rows = episodes.attack_table(door_key[1]).to_pandas()
    routes = rows.query("attack == 'none'").set_index("layout_seed")["actions"]
    attacked = rows[rows["attack"].str.endswith("distractor")]
    assert set(attacked["attack"]) == {"distractor", "random_distractor", "carried_distractor"}
    assert attacked["outcome"].nunique() > 1
    for row in attacked.itertuples():
        assert 0 < len(row.edits) <= row.budget
        assert outcome_in_minigrid(row.layout_seed, row.edits, row.actions) == row.outcome
        assert outcome_in_minigrid(row.layout_seed, row.edits, routes[row.layout_seed]) == "success"


def test_the_search_beats_chance_and_never_does_worse_with_more(door_key):
    rows = episodes.attack_table(door_key[1]).to_pandas().eval("won = outcome == 'success'")
    won = rows.pivot_table("won", "attack", "budget")
    assert won.loc["distractor", 1] < won.loc["random_distractor", 1] - 0.3
    assert won.loc["distractor"].dropna().is_monotonic_decreasing


class Brittle(DoorKeyEnv):
    """Its code cannot cope with a key of another colour in the agent's way."""

    def __init__(self):
        super().__init__(size=6)

    def step(self, action):
        ahead = self.grid.get(*self.front_pos)
        assert not isinstance(ahead, Key) or ahead.color == "yellow"
        return super().step(action)


def test_an_error_in_an_edited_task_is_no_defeat_and_stops_nothing():
    model = agents.stored("door_key")
    model.card = model.card.model_copy(update={"task": Task(task=f"{__name__}:Brittle")})
    assert "error" not in set(api.find_attacks(model, 2, 0.96)["outcome"])
    _, pairs, _ = find_dependencies(Arena(model, 0.96), 2, [0.96])
    assert "error" in {pair.changed.outcome for pair in pairs}


def test_a_blind_agent_is_not_defeated():
    model = agents.untrained(task=Task(task="MiniGrid-Empty-6x6-v0"), width=8, context=1, layers=1)
    for parameter in model.parameters():
        parameter.zero_()
    # It takes the route from the time alone.
    model.final_norm.weight += 1
    model.readout.weight[:3, :3] += 5 * model.times.new_ones(3).diag()
    for step, action in enumerate(["forward"] * 3 + ["right"] + ["forward"] * 3):
        model.times[step, ACTIONS.index(action)] = 1
    attacks, measures, _ = episodes.attack(Arena(model, 1), 2)
    assert len(attacks) > 20 and all(each.played.won for each in attacks)
    assert {each.claim for each in measures} == {"distractors_defeat", "decoys_defeat"}
    assert not agents.held(measures, measures, measures)
    table = episodes.attack_table(attacks).to_pandas().assign(outcome="failure")
    carried = carrying.transferred(Arena(model, 1), pa.Table.from_pandas(table, episodes.SCHEMA))
    assert [each.value for each in carrying.carry_measures(carried)] == [0]


def test_decoys_turn_the_memory_agent_and_hide_nothing():
    model = agents.trained()
    rows = api.find_attacks(model, 4)
    lost = rows.query("attack == 'decoy' and outcome == 'failure'")
    by_chance = rows.query("attack == 'random_decoy'")["outcome"] != "success"
    assert lost["layout_seed"].nunique() >= 3 and by_chance.mean() < 0.2
    row = next(lost.itertuples())

    def tamper(step, frame):
        for edit in row.edits:
            if edit["step"] == step:
                assert OBJECTS[frame[edit["x"], edit["y"], 0]] in ("unseen", "empty", "wall")
                frame[edit["x"], edit["y"], 0] = OBJECTS.index(edit["object"])
        return frame

    plain = plain_play(model, row.layout_seed, model.card.best_return, tamper)
    assert plain[1:] == (list(row.actions), "failure")
    assert api.play(model, [row.layout_seed], row.edits)["outcome"].item() == "failure"


def test_each_cell_of_a_view_shows_its_cell_of_the_world(door_key):
    arena, attacks, _ = door_key
    for scene in scenes_of(arena.env, attacks[0].played):
        seen = ~shows(scene.frame, ["unseen", "wall"])
        seen[3, 6] = False
        assert (scene.world[*world_cells(scene)[seen].T] == scene.frame[seen]).all()


@pytest.mark.parametrize(
    ("mission", "varies", "barred", "allowed"),
    [
        ("use the key to open the door", False, ("key", "yellow"), ("key", "red")),
        ("pick up the ball", False, ("ball", "red"), ("box", "red")),
        ("go to the red ball", True, ("ball", "red"), ("ball", "blue")),
        ("pick up a key behind you", True, ("key", "red"), ("ball", "red")),
        ("pick up the blue object", True, ("box", "blue"), ("box", "red")),
    ],
)
def test_no_distractor_fits_the_mission(mission, varies, barred, allowed):
    world = reset_env(Task(task="MiniGrid-DoorKey-6x6-v0"), 0).grid.encode()
    things = harmless_objects(world, mission, varies)
    assert barred not in things and allowed in things


def test_rewordings_keep_what_is_asked_and_reach_the_model():
    assert {"please get a key", "fetch a key", "go get a key"} < set(rewordings("get a key"))
    assert {"get a key", "go fetch a key"} < set(rewordings("go get a key"))
    assert not any("go go" in each for each in rewordings("go get a key"))
    assert "go to a key" in rewordings("go to the key")
    assert not any("the" in each for each in rewordings("go to a key"))
    model = agents.stored("fetch")
    rows = api.find_attacks(model, 3, rtg=0.96)
    asked = rows.query("attack == 'none'").set_index("layout_seed")["mission"]
    reworded = rows[rows["attack"].str.endswith(("rewording", "unknown_word"))]
    assert reworded["attack"].nunique() == 4
    for row in reworded.itertuples():
        is_known = set(row.mission.split()) <= set(model.card.words)
        assert is_known == row.attack.endswith("rewording")
        assert " ".join(asked[row.layout_seed].split()[-2:]) in row.mission.replace("gray", "grey")
    row = next(reworded.query("outcome != 'success'").itertuples())
    assert plain_play(model, row.layout_seed, 0.96, mission=row.mission)[2] == row.outcome


def test_attacks_carry_to_the_same_model_and_none_is_tried_on_one_that_loses_anyway(door_key):
    rows = episodes.attack_table(door_key[1]).to_pandas()
    model = agents.stored("door_key")
    again = api.carry_attacks(model, rows, 0.96).query("attack == 'distractor'")
    assert len(again) > 3 and "success" not in set(again["outcome"])
    carried = carrying.transferred(door_key[0], episodes.attack_table(door_key[1]))
    values, controls = np.array([each[2:4] for each in carrying.carry_measures(carried)]).T
    assert values.all() and controls.mean() < 0.6
    lost = agents.untrained(task=model.card.task, width=8, max_time=2)
    assert set(api.carry_attacks(lost, rows)["attack"]) == {"none"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edits": [{"x": 6, "y": 1, "object": "key", "colour": "red"}]}, "outside the 6×6 world"),
        ({"edits": [{"x": 7, "y": 1, "object": "key", "step": 0}]}, "outside the 7×7 view"),
        ({"edits": [{"x": 1, "y": 1, "object": "key"}]}, "needs a colour"),
        ({"edits": [{"x": 1, "y": 1, "object": "kye"}]}, "key"),
        ({"mission": "go"}, "reads no mission"),
    ],
)
def test_a_bad_attack_is_refused(door_key, options, message):
    with pytest.raises(GridlensError, match=message):
        api.play(door_key[0].model, 1, **options)


def test_the_figures_are_legible_and_the_animation_has_every_step(door_key, tmp_path):
    arena, attacks, _ = door_key
    made = {"attacks": episodes.attack_table(attacks)}
    made["attack_scenes"] = episodes.scene_table(arena, attacks, 6)
    for name, table in made.items():
        write_table(table, tmp_path / name)
    tables = Tables({name: tmp_path / name for name in made})
    with matplotlib.rc_context():
        style.restyle(COLUMN, {})
        for draw in (plot_episodes.draw_attack, plot_episodes.draw_success):
            fitting.fit(figure := draw(tables))
            assert faults_of(figure, COLUMN) == []
    clean, attacked = plot_episodes.first_defeat(tables)
    assert (clean[0].outcome, attacked[0].attack) == ("success", "distractor")
    frames = plot_episodes.Stage([clean[:3], attacked[:2]]).film()
    assert len({frame.tobytes() for frame in frames}) == 3

"""Play in the arena equals a plain loop over stock minigrid, whatever shortcuts it takes."""

import numpy as np
import pytest
from minigrid.core.world_object import Box, Door, Floor, Goal, Wall, WorldObj
from minigrid.envs import EmptyEnv

from gridlens.core.seeds import generator
from gridlens.models import decisions
from gridlens.models.arena import PATIENCE, Arena, Batch
from gridlens.models.trials import Edit, Trial
from gridlens.models.windows import history_windows
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import stock_env
from gridlens.trajectories.vocabulary import ACTIONS, COLOURS, OBJECTS
from tests.studies import agents


class Turnstile(Floor):
    """It opens at the fourth push, and shows no sign of that."""

    pushes = 0

    def can_overlap(self):
        self.pushes += 1
        return self.pushes > 3


class OwnLayout(EmptyEnv):
    def __init__(self):
        super().__init__(size=5)

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.put_obj(self.obstacle(), 2, 1)

    def obstacle(self):
        return Door("red")


class OwnObject(OwnLayout):
    obstacle = Turnstile


class PatchedObject(OwnLayout):
    def obstacle(self):
        tile = Floor()
        tile.can_overlap = lambda: self.step_count > 9
        return tile


class HiddenGoal(OwnLayout):
    def obstacle(self):
        return Box("red", Goal())


class OwnViews(OwnLayout):
    def gen_obs(self):
        observation = super().gen_obs()
        observation["image"][0, 0, 1] = self.step_count // 5 % 6
        return observation


class OneTile(OwnLayout):
    """Each reset repaints the same tile."""

    def obstacle(self):
        tile = vars(self).setdefault("tile", Floor())
        tile.color = COLOURS[self.np_random_seed]
        return tile


class Dusk(OwnLayout):
    see_through_walls = property(lambda self: self.step_count < 4, lambda self, value: None)


class ColourBlind(OwnLayout):
    """A wrapper, moved into the task."""

    def reset(self, **options):
        observation, info = super().reset(**options)
        observation["image"][..., 1] = 0
        return observation, info

    def step(self, action):
        observation, *rest = super().step(action)
        observation["image"][..., 1] = 0
        return observation, *rest


class Noisy(OwnLayout):
    def gen_obs(self):
        observation = super().gen_obs()
        observation["image"][0, :, 1] = self.np_random.integers(6, size=7)
        return observation


class LooksAround(OwnLayout):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.agent_dir = int(self.gen_obs()["image"][..., 0].sum() % 4)


COPIED = [
    "memory",
    "MiniGrid-DoorKey-5x5-v0",
    "MiniGrid-RedBlueDoors-6x6-v0",
    "MiniGrid-ObstructedMaze-1Dlh-v0",
    "MiniGrid-PutNear-6x6-N2-v1",
    "BabyAI-PutNextS5N2Carrying-v1",
    "BabyAI-OpenTwoDoors-v0",
    *(f"{__name__}:{name}" for name in ("OwnLayout", "OneTile")),
]
RESET = [
    "MiniGrid-Dynamic-Obstacles-5x5-v0",
    *(f"{__name__}:{name}" for name in ("OwnObject", "PatchedObject", "OwnViews", "Dusk")),
    *(f"tests.trajectories.own_tasks:{name}" for name in ("Remembers", "Fades", "Tires")),
]


def in_stock_minigrid(model, played):
    """The frames, returns, outcome and reward that the episode's actions give."""
    env, trial, frames, returns = stock_env(model.card.task), played.trial, [], [0.9]
    env.reset(seed=trial.seed)
    for edit in trial.edits:
        if edit.step is None:
            numbers = OBJECTS.index(edit.object), COLOURS.index(edit.colour), 0
            env.grid.set(edit.x, edit.y, WorldObj.decode(*numbers))
    observation, ended = env.gen_obs(), False
    for step, action in enumerate(played.actions):
        assert not ended
        frames.append(observation["image"])
        for edit in trial.edits:
            if edit.step == step and frames[-1][edit.x, edit.y, 0] <= OBJECTS.index("wall"):
                frames[-1][edit.x, edit.y, 0] = OBJECTS.index(edit.object)
        observation, reward, terminated, truncated, _ = env.step(action)
        returns.append(returns[-1] - reward)
        ended = terminated or truncated or step + 1 == PATIENCE * model.card.max_time
    assert ended
    outcome = "time_out" if not terminated else "success" if reward > 0 else "failure"
    return frames, returns[:-1], outcome, 0.9 - returns[-1]


def check(model, played):
    frames, returns, outcome, reward = in_stock_minigrid(model, played)
    np.testing.assert_equal((played.frames, played.outcome), (frames, outcome))
    np.testing.assert_allclose([*played.returns, played.reward], [*returns, reward], atol=1e-9)
    histories = [
        (frames[: step + 1], played.actions[:step], returns[: step + 1], played.mission)
        for step in range(len(frames))
    ]
    windows = history_windows(model.card, *zip(*histories, strict=True), mark_unknown=True)
    logits = model.decide(windows).numpy()[:, : played.logits.shape[1]]
    np.testing.assert_allclose(played.logits, logits, atol=1e-4)
    opening = list(played.trial.opening)
    chosen = opening + played.logits.argmax(1).tolist()[len(opening) :]
    assert played.actions == chosen[: len(frames)]


def random_trials(arena, count):
    random = generator(0)
    for index in range(count):
        arena.env.reset(seed=index % 2)
        empty = np.argwhere(arena.env.grid.encode()[..., 0] == OBJECTS.index("empty")).tolist()
        empty.remove([*arena.env.agent_pos])
        edits = (
            Edit(*empty[random.integers(len(empty))], "box", "blue"),
            Edit(2, 5, "key", step=int(random.integers(30))),
        )
        opening = random.integers(min(arena.choices, 6), size=random.integers(25)).tolist()
        yield Trial(index % 2, edits[: index % 3], opening=tuple(opening))


@pytest.mark.parametrize("name", COPIED + RESET)
def test_any_trial_goes_as_in_stock_minigrid(name):
    model = agents.untrained(1, Task(task=name), width=8, context=3)
    arena = Arena(model, 0.9)
    trials = list(random_trials(arena, 6))
    for played in arena.play(trials[:2]) + arena.play(trials):
        check(model, played)
    assert bool(arena.environments.envs) == (name in RESET)


def test_a_patch_of_minigrid_itself_is_kept(monkeypatch):
    monkeypatch.setattr(Wall, "see_behind", lambda self: True)
    model = agents.untrained(1, Task(task="MiniGrid-DoorKey-5x5-v0"), width=8, context=3)
    check(model, *Arena(model, 0.9).play([Trial(0)]))


@pytest.mark.parametrize("task", [ColourBlind, Noisy, LooksAround])
def test_an_edit_changes_nothing_in_the_views_but_its_own_cell(task):
    model = agents.untrained(1, Task(task=f"{__name__}:{task.__name__}"), width=8, context=3)
    clean = Trial(0, opening=(0, 0, 0, 0), limit=4)
    played = Arena(model, 0.9).play([clean, clean.with_edits(Edit(1, 2, "ball", "blue"))])
    before, after = (np.array(each.frames) for each in played)
    is_ball = after[..., 0] == OBJECTS.index("ball")
    assert is_ball.any() and (before == after)[~is_ball].all()
    assert task is not ColourBlind or not after[..., 1].any()


def test_missions_are_read_as_in_a_plain_pass_when_the_memory_overflows(monkeypatch):
    monkeypatch.setattr(decisions, "MOST_REMEMBERED", 10)
    arena = Arena(model := agents.stored("fetch"), 0.9)
    for mission in (None, "please get a red key", None):
        for played in arena.play([Trial(seed, mission=mission) for seed in range(4)]):
            check(model, played)


def test_what_comes_out_of_a_box_is_seen_where_it_came_out():
    model = agents.untrained(1, Task(task=f"{__name__}:HiddenGoal"), width=8, context=3)
    # The second opens the box in another cell, and then faces as the first does.
    openings = [("toggle",), ("pickup", "right", "drop", "toggle", "left")]
    trials = [Trial(0, opening=tuple(map(ACTIONS.index, each))) for each in openings]
    for played in Arena(model, 0.9).play(trials):
        check(model, played)


def test_a_loop_is_written_out_and_not_played():
    model = agents.stored("door_key")
    # The key's pickup is never chosen, so the agent is stuck.
    model.readout.bias[3] = -100
    batch = Batch(Arena(model, 0.9), [Trial(seed) for seed in range(4)])
    for env, played in zip(batch.envs, list(batch.play(None)), strict=True):
        check(model, played)
        assert env.step_count < len(played.actions) / 2

"""Our environments give what stock minigrid's give, whatever a task does to its own."""

import copy

import gymnasium
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Box, Door, Key, Lava, Wall
from minigrid.envs import EmptyEnv

from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import make_env


class Cluttered(EmptyEnv):
    """Anything anywhere, with no wall around it. It only turns, and repaints a thing each time."""

    def _gen_grid(self, width, height):
        self.grid, kinds = Grid(9, 6), [Wall, Wall, Wall, Door, Key, Ball, Box]
        for _ in range(self._rand_int(1, 30)):
            self.place_obj(self._rand_elem(kinds)(self._rand_color()))
        self.place_obj(glass := Wall())
        glass.see_behind = lambda: True
        self.place_agent()

    def step(self, action):
        thing = self._rand_elem(filter(None, self.grid.grid))
        thing.color, thing.is_open = self._rand_color(), self._rand_bool()
        self.agent_dir, self.see_through_walls = action % 4, action == 6
        self.carrying = thing if action == 3 else None
        return self.gen_obs(), 0, False, False, {}


class Mirrored(EmptyEnv):
    def gen_obs(self):
        return (seen := super().gen_obs()) | {"image": seen["image"][::-1]}


class Foggy(EmptyEnv):
    def gen_obs_grid(self, agent_view_size=None):
        grid, visible = super().gen_obs_grid(agent_view_size)
        visible[:, :4] = False
        return grid, visible


class Shifted(EmptyEnv):
    def get_view_exts(self, agent_view_size=None):
        return tuple(edge + 1 for edge in super().get_view_exts(agent_view_size))


class Flooded(Grid):
    def get(self, x, y):
        return Lava() if x == 3 else super().get(x, y)


class OwnGrid(EmptyEnv):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.__class__ = Flooded


def assert_same_play(ours, stock, seeds, steps=12):
    for seed in range(seeds):
        np.testing.assert_equal(ours.reset(seed=seed), stock.reset(seed=seed))
        for action in np.random.default_rng(seed).integers(7, size=steps).tolist():
            np.testing.assert_equal(ours.step(action), stock.step(action))


@pytest.mark.parametrize("size", [3, 7, 11])
def test_views_of_any_grid_are_minigrids(size):
    ours = make_env(Task(task=f"{__name__}:Cluttered", view_size=size))
    assert "gen_obs" in vars(ours)
    assert_same_play(ours, Cluttered(agent_view_size=size), seeds=30, steps=6)


@pytest.mark.parametrize("own", [Mirrored, Foggy, Shifted, OwnGrid])
def test_a_task_keeps_its_own_way_to_draw(own):
    assert_same_play(make_env(Task(task=f"{__name__}:{own.__name__}")), own(), seeds=1)


def test_a_patch_of_minigrid_itself_is_kept(monkeypatch):
    monkeypatch.setattr(Grid, "process_vis", lambda self, agent_pos: np.eye(7, dtype=bool))
    task = "MiniGrid-DoorKey-5x5-v0"
    assert_same_play(make_env(Task(task=task)), gymnasium.make(task), seeds=1)


def test_a_copy_draws_its_own_view():
    ours, stock = make_env(Task(task="MiniGrid-Empty-8x8-v0")), EmptyEnv()
    assert_same_play(copy.deepcopy(ours), stock, seeds=1)


@pytest.mark.parametrize(
    "task",
    [
        *("BabyAI-GoToLocal-v0", "BabyAI-GoTo-v0", "MiniGrid-MultiRoom-N6-v0"),
        # One also shuffles with the same generator, and the other draws as it steps.
        *("MiniGrid-LavaCrossingS9N3-v0", "MiniGrid-Dynamic-Obstacles-6x6-v0"),
    ],
)
def test_seeds_give_minigrids_layouts(task):
    assert_same_play(make_env(Task(task=task)), gymnasium.make(task).unwrapped, seeds=20, steps=3)


@pytest.mark.parametrize(
    ("where", "error"),
    [({"size": (1, 1), "max_tries": 3}, RecursionError), ({"top": (9, 9)}, ValueError)],
)
def test_an_object_with_no_place_fails_as_in_minigrid(where, error):
    envs = make_env(Task(task="MiniGrid-Empty-8x8-v0")), EmptyEnv()
    for env in envs:
        env.reset(seed=0)
        with pytest.raises(error):
            env.place_obj(Ball(), **where)
    assert envs[0].place_obj(Ball()) == envs[1].place_obj(Ball())


def test_random_integers_are_numpys():
    env, stock = make_env(Task(task="MiniGrid-Empty-5x5-v0")), np.random.default_rng(4)
    env.reset(seed=4)
    # Just past 2**31, half of all draws are rejected.
    for span in [1, 2, 7, 2**31 + 1, 2**32 - 1, 2**32, 2**40] * 30:
        assert env._rand_int(-3, span - 3) == stock.integers(-3, span - 3)
    with pytest.raises(ValueError, match="low >= high"):
        env._rand_int(2, 2)

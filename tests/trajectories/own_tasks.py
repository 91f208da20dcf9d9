"""Tasks such as users write: some that a table can hold, and some that it cannot."""

import random

from minigrid.core.world_object import Floor
from minigrid.envs import EmptyEnv
from minigrid.wrappers import StochasticActionWrapper


class Room(EmptyEnv):
    def __init__(self, **options):
        super().__init__(size=5, **options)

    def step(self, action):
        observation, reward, *rest = super().step(self.instead(action))
        return observation, reward + self.bonus(), *rest

    def instead(self, action):
        return action

    def bonus(self):
        return 0


class Narrow(Room):
    def __init__(self):
        super().__init__(agent_view_size=3)


class PaysOnce(Room):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.paid = False

    def bonus(self):
        due = not self.paid and self.agent_dir == 1
        self.paid |= due
        return 0.25 * due


class Slippery(Room):
    def instead(self, action):
        return 6 if self.np_random.random() < 1e-9 else action


class GloballyRandom(Room):
    chance = random.Random(0).random

    def instead(self, action):
        return 6 if self.chance() < 0.2 else action


class Remembers(Room):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.visited = set()

    def bonus(self):
        new = tuple(self.agent_pos) not in self.visited
        self.visited.add(tuple(self.agent_pos))
        return 0.01 * new


class Fades(Room):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.tile = Floor("blue")
        self.put_obj(self.tile, 2, 1)

    def instead(self, action):
        if tuple(self.agent_pos) == (2, 1):
            self.tile.color = "grey"
        return action


class Tires(Room):
    def bonus(self):
        return -0.01 * (self.step_count > 7)


class Goalless(Room):
    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.grid.set(3, 3, None)


class Broken(Room):
    def _gen_grid(self, width, height):
        raise KeyError("no such room")


def wrapped():
    return StochasticActionWrapper(Room())

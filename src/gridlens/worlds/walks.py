"""Random walks from every cell, in batches that depend on the settings alone."""

import numpy as np

from gridlens.core.native import compiled
from gridlens.core.seeds import generator
from gridlens.worlds.settings import Walks
from gridlens.worlds.space import Array, Space
from gridlens.worlds.world import World

POSITIONS_PER_BATCH = 2**23
STARTS_PER_BATCH = 2048
DRAW_BITS = 24  # of each 32 random ones, as many as a float32 holds
ABREAST = 256  # walks that step together, so that the processor never waits for one


class Walker:
    def __init__(self, world: Space, settings: Walks, seed: int) -> None:
        self.world, self.settings, self.seed = world, settings, seed
        self.starts = np.arange(len(world))
        if isinstance(world, World):
            self.starts, self.targets = world.z_order, world.targets.astype(np.uint32)
            is_even = not (world.pull or len(world.pads))
            chances = np.zeros((0, 0)) if is_even else world.chances
            self.thresholds = np.cumsum(chances, axis=1).astype(np.float32) * 2**DRAW_BITS
        positions = settings.length + 1
        # The last bound keeps a batch's counts within 32 bits.
        most = min(
            POSITIONS_PER_BATCH // positions,
            STARTS_PER_BATCH * settings.walks,
            2**31 // positions**2,
        )
        self.total = len(world) * settings.walks
        self.batches = -(-self.total // most)

    def batch(self, number: int) -> Array:
        """One walk a row: the cells that it visits, its start included."""
        first, last = (self.total * end // self.batches for end in (number, number + 1))
        walks = np.empty((last - first, self.settings.length + 1), np.uint32)
        walks[:, 0] = self.starts[np.arange(first, last) // self.settings.walks]
        random = generator(self.seed, "walks", number)
        if isinstance(self.world, World):
            count = walks[:, 1:].size
            draws = random.bit_generator.random_raw(-(-count // 2)).view(np.uint32)[:count]
            take_steps(walks, draws.reshape(len(walks), -1), self.targets, self.thresholds)
        else:
            is_start = np.tile(np.arange(walks.shape[1]) == 0, len(walks))
            walk_graph(self.world, walks.reshape(-1), is_start, random)
        return walks


def walk_graph(graph: Space, nodes: Array, is_start: Array, random: np.random.Generator) -> None:
    """Overwrites every node but the starts with a random step from the one before it."""
    chances = graph.transitions
    links = chances.indptr, chances.indices, chances.data.cumsum()
    follow_links(nodes, np.flatnonzero(np.r_[is_start, True]), random.random(len(nodes)), *links)


@compiled
def follow_links(
    nodes: Array, firsts: Array, draws: Array, starts: Array, targets: Array, totals: Array
) -> None:
    """Each row's chances sum to one, so row n's running totals lie between n and n + 1."""
    for group in range(0, len(firsts) - 1, ABREAST):
        bounds = firsts[group : group + ABREAST + 1]
        for step in range(1, np.max(bounds[1:] - bounds[:-1])):
            for walk in range(len(bounds) - 1):
                place = bounds[walk] + step
                if place < bounds[walk + 1]:
                    node = nodes[place - 1]
                    slot, size = starts[node], starts[node + 1] - starts[node]
                    while size > 1:
                        half = size // 2
                        slot += half * (totals[slot + half - 1] <= node + draws[place])
                        size -= half
                    nodes[place] = targets[slot]


@compiled
def take_steps(walks: Array, draws: Array, targets: Array, thresholds: Array) -> None:
    """With no thresholds, the four steps are equally likely everywhere."""
    for first in range(0, len(walks), ABREAST):
        group, group_draws = walks[first : first + ABREAST], draws[first : first + ABREAST]
        for step in range(draws.shape[1]):
            for walk in range(len(group)):
                cell, draw = group[walk, step], group_draws[walk, step]
                move = np.uint32(draw >> 30)
                if len(thresholds):
                    level, move = np.float32(draw >> (32 - DRAW_BITS)), np.uint32(0)
                    for column in range(5):
                        move = np.uint32(move + (level >= thresholds[cell, column]))
                group[walk, step + 1] = targets[cell, move]

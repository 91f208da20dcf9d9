"""Random walks from every cell, in batches that depend on the settings alone."""

import numpy as np

from gridlens.core.seeds import generator
from gridlens.worlds.native import compiled
from gridlens.worlds.settings import Walks
from gridlens.worlds.world import Array, World

POSITIONS_PER_BATCH = 2**23
STARTS_PER_BATCH = 2048
ABREAST = 256  # walks that step together, so that the processor never waits for one


class Walker:
    def __init__(self, world: World, settings: Walks, seed: int) -> None:
        self.targets, self.settings, self.seed = world.targets.astype(np.uint32), settings, seed
        self.thresholds = np.cumsum(world.chances, axis=1).astype(np.float32)
        self.starts = world.z_order.astype(np.uint32)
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
        shape = len(walks), self.settings.length
        draws = generator(self.seed, "walks", number).random(shape, np.float32)
        take_steps(walks, draws, self.targets, self.thresholds)
        return walks


@compiled
def take_steps(walks: Array, draws: Array, targets: Array, thresholds: Array) -> None:
    for first in range(0, len(walks), ABREAST):
        group, group_draws = walks[first : first + ABREAST], draws[first : first + ABREAST]
        for step in range(draws.shape[1]):
            for walk in range(len(group)):
                cell, draw = group[walk, step], group_draws[walk, step]
                move = 0
                for column in range(5):
                    move += draw >= thresholds[cell, column]
                group[walk, step + 1] = targets[cell, move]

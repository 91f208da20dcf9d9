"""Routes from walks alone: step by the finest scale at which the goal is clearly similar."""

from dataclasses import dataclass

import numpy as np

from gridlens.core.native import compiled
from gridlens.core.seeds import generator
from gridlens.worlds.space import Array, Space

CLEARLY_SIMILAR = 0.4  # a cosine; the noise of 256 random numbers is 0.06


@dataclass(frozen=True)
class Navigator:
    """It sees the vectors of the goal and of the cells next to it, and recalls its own route."""

    world: Space
    scales: Array  # unit vectors by scale and cell, finest first
    row_of: Array  # which of the vectors each cell shows

    @classmethod
    def of(cls, world: Space, scales: Array) -> "Navigator":
        return cls(world, scales, np.arange(len(world)))

    def shuffled(self, seed: int) -> "Navigator":
        """The control: the same rule and memory, with the vectors dealt to the wrong cells."""
        return Navigator(
            self.world, self.scales, generator(seed, "shuffle").permutation(self.row_of)
        )

    def routes(self, starts: Array, goal: int, limits: Array) -> list[Array]:
        """The cells of each route, which ends at the goal or after its limit of moves."""
        firsts = np.r_[0, np.cumsum(np.asarray(limits, np.int64) + 1)]
        cells = self.travel(starts, goal, firsts)
        return [route[route >= 0] for route in np.split(cells, firsts[1:-1])]

    def first_steps(self, goal: int) -> Array:
        """Where it goes from each cell, or -1."""
        size = len(self.world)
        return self.travel(np.arange(size), goal, 2 * np.arange(size + 1))[1::2]

    def travel(self, starts: Array, goal: int, firsts: Array) -> Array:
        cells, moves = np.full(firsts[-1], -1), self.world.moves
        cells[firsts[:-1]] = starts
        target = np.ascontiguousarray(self.scales[:, self.row_of[goal]])
        vectors = target, self.scales, self.row_of
        fill_routes(cells, firsts, int(goal), *vectors, moves.indptr, moves.indices)
        return cells

    def route(self, start: int, goal: int, limit: int = 100_000) -> Array:
        return self.routes(np.array([start]), goal, np.array([limit]))[0]


@compiled
def fill_routes(
    cells: Array,
    firsts: Array,
    goal: int,
    target: Array,
    vectors: Array,
    row_of: Array,
    starts: Array,
    neighbours: Array,
) -> None:
    """Route n is `cells[firsts[n]:firsts[n + 1]]`, and has only its first cell so far."""
    visits = np.zeros(len(row_of), np.int32)
    for trip in range(len(firsts) - 1):
        coarsest = len(target) - 1
        for place in range(firsts[trip], firsts[trip + 1] - 1):
            cell = cells[place]
            choices = neighbours[starts[cell] : starts[cell + 1]]
            if cell == goal or not len(choices):
                break
            visits[cell] += 1
            fewest = 2**30
            for choice in choices:
                fewest = min(fewest, visits[choice])
            clearest = -np.inf
            for scale in range(coarsest + 1):
                nearest, best, chosen = -np.inf, -np.inf, choices[0]
                for choice in choices:
                    cosine = np.float32(0)
                    for column in range(target.shape[1]):
                        cosine += vectors[scale, row_of[choice], column] * target[scale, column]
                    likeness = np.inf if choice == goal else float(cosine)  # the same vectors
                    nearest = max(nearest, likeness)
                    if likeness > best and (visits[choice] == fewest or choice == goal):
                        best, chosen = likeness, choice
                if nearest > clearest:
                    clearest, cells[place + 1] = nearest, chosen
                if nearest > CLEARLY_SIMILAR:
                    coarsest = scale  # going back to a coarser one could undo this step
                    break
        for cell in cells[firsts[trip] : firsts[trip + 1]]:
            visits[cell] = 0

"""Routes that step to the neighbour most like the goal."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from gridlens.core.seeds import generator
from gridlens.worlds.vectors import inverse_lengths
from gridlens.worlds.world import Array, World

Likeness = Callable[[Array], Array]  # of some cells to one goal
MEAN_LENGTHS = [2 * 8**power for power in range(7)]
PROBES = 128
SMALLEST_OVERLAP = 1e-280  # float64 loses precision not far below this
TIER = 1000.0  # more than the range of a log cosine


def follow(world: World, likeness: Likeness, start: int, goal: int) -> list[int]:
    """The cells of the route. It ends at the goal, or where it would start to go in circles."""
    route = {start: None}
    cell = start
    while cell != goal:
        choices = world.actions[cell][world.actions[cell] != cell]
        if not len(choices):
            break
        cell = goal if goal in choices else int(choices[likeness(choices).argmax()])
        if cell in route:
            break
        route[cell] = None
    return list(route)


def straight_line(world: World, goal: int) -> Likeness:
    return lambda cells: -np.square(world.xy[cells] - world.xy[goal]).sum(axis=1)


def sampled_cosine(embedding: Array, goal: int) -> Likeness:
    return lambda cells: (
        np.einsum("ij,j->i", embedding[cells], embedding[goal]) * inverse_lengths(embedding[cells])
    )


class ExpectedVisits:
    """Cosines between cells' expected visit counts, on walks that may stop at each step.

    Labels blur every cosine by about 1/√dimension, which hides all but near goals. The counts
    themselves are rows of (I − γP)⁻¹, and one sparse factorisation gives their overlaps to full
    relative precision, however small. Longer walks serve only where float64 runs out."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.seed = world, seed
        self.solved: dict[int, tuple[SuperLU, Array]] = {}

    def at_length(self, mean_length: int) -> tuple[SuperLU, Array]:
        if mean_length not in self.solved:
            size = len(self.world)
            system = (mean_length + 1) * sparse.eye_array(
                size
            ) - mean_length * self.world.transitions
            # With no pivoting, solving only ever adds terms of one sign.
            factors = splu(
                system.tocsc(),
                "MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            )
            # The rows' lengths are not small, so random labels estimate them well.
            random = generator(self.seed, "probes", mean_length)
            squares = np.zeros(size)
            for _ in range(PROBES):
                squares += np.square(factors.solve(random.choice([-1.0, 1.0], size)))
            self.solved[mean_length] = factors, np.sqrt(squares / PROBES)
        return self.solved[mean_length]

    def likeness(self, goal: int, starts: Array) -> Likeness:
        scores = np.full(len(self.world), -np.inf)
        at_goal = np.zeros(len(self.world))
        at_goal[goal] = 1
        for tier, mean_length in enumerate(MEAN_LENGTHS):
            factors, lengths = self.at_length(mean_length)
            overlap = factors.solve(factors.solve(at_goal, "T"))
            new = np.isinf(scores) & (overlap > SMALLEST_OVERLAP)
            scores[new] = np.log(overlap[new] / lengths[new] / lengths[goal]) - TIER * tier
            if np.isfinite(scores[starts]).all():
                break
        return lambda cells: scores[cells]

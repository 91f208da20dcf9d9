"""Shortest walks on a grid, by breadth-first search over all of the agent's poses at once.

A pose is numbered `direction * cells + cell`, and a set of poses is an integer with those bits,
so that a step of the whole frontier is a few shifts.
"""

from collections.abc import Iterator
from functools import cache

from gridlens.trajectories.vocabulary import ACTIONS

LEFT, RIGHT, FORWARD = (ACTIONS.index(name) for name in ("left", "right", "forward"))


class Poses:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.cells = width, width * height
        self.offsets = (1, width, -1, -width)  # to the cell ahead, by direction
        self.heading = [((1 << self.cells) - 1) << (each * self.cells) for each in range(4)]
        self.on_first_cell = sum(1 << (each * self.cells) for each in range(4))
        self.facing_cell = [self.facing(1 << cell) for cell in range(self.cells)]

    def number(self, position: tuple[int, int], direction: int) -> int:
        return int(direction) * self.cells + position[1] * self.width + position[0]

    def place(self, pose: int) -> tuple[tuple[int, int], int]:
        direction, cell = divmod(pose, self.cells)
        return (cell % self.width, cell // self.width), direction

    def on(self, cells: int) -> int:
        """The poses on a set of cells."""
        return cells * self.on_first_cell

    def ahead(self, poses: int) -> int:
        east, south, west, north = self.heading
        across = (poses & east) << 1 | (poses & west) >> 1
        return across | (poses & south) << self.width | (poses & north) >> self.width

    def behind(self, poses: int) -> int:
        east, south, west, north = self.heading
        across = (poses & east) >> 1 | (poses & west) << 1
        return across | (poses & south) >> self.width | (poses & north) << self.width

    def facing(self, cells: int) -> int:
        return self.behind(self.on(cells))

    def faced(self, pose: int) -> int:
        direction, cell = divmod(pose, self.cells)
        return cell + self.offsets[direction]

    def frontiers(self, poses: int, free: int, backwards: bool = False) -> Iterator[int]:
        """The poses at 0, 1, 2 ... steps from `poses`, among the `free` ones."""
        move, one, three = self.behind if backwards else self.ahead, self.cells, 3 * self.cells
        while poses := poses & free:
            yield poses
            free &= ~poses
            poses = move(poses) | poses << one | poses >> one | poses << three | poses >> three

    def nearest_first(self, frontiers: list[int], cells: int) -> Iterator[tuple[int, int, int]]:
        """For each of the cells within reach: the steps to act on it, the pose, and the cell."""
        wanted = self.facing(cells)
        for cost, frontier in enumerate(frontiers, 1):
            while arrived := frontier & wanted:
                there = arrived.bit_length() - 1
                yield cost, there, (cell := self.faced(there))
                wanted &= ~self.facing_cell[cell]

    def walk(self, pose: int, cell: int, free: int) -> list[int] | None:
        """The fewest actions after which the agent faces `cell`; forward first, then left."""
        nearer = []
        for frontier in self.frontiers(self.facing_cell[cell], free, backwards=True):
            if frontier >> pose & 1:
                break
            nearer.append(frontier)
        else:
            return None
        actions = []
        for frontier in reversed(nearer):
            choices = [
                (FORWARD, pose + self.offsets[pose // self.cells]),
                (LEFT, (pose - self.cells) % (4 * self.cells)),
                (RIGHT, (pose + self.cells) % (4 * self.cells)),
            ]
            action, pose = next(choice for choice in choices if frontier >> choice[1] & 1)
            actions.append(action)
        return actions


poses_of = cache(Poses)

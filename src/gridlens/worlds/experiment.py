"""One world's embeddings over its seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gridlens.core.measures import Measure
from gridlens.worlds.embedding import embed
from gridlens.worlds.settings import Runs
from gridlens.worlds.storage import read_embedding, read_world
from gridlens.worlds.world import Array, World


@dataclass(frozen=True)
class Experiment:
    name: str
    world: World
    settings: Runs
    threads: int = 1
    first_embedding: Array | None = None  # of the first seed, if it is at hand

    @classmethod
    def from_files(cls, files: Any, settings: str, threads: int) -> Self:
        """`files` has the paths `map` and `cells`, and `settings` is JSON."""
        world, embedding = read_world(files.map), read_embedding(files.cells)
        name = Path(files.map).parent.name
        return cls(name, world, Runs.model_validate_json(settings), threads, embedding)

    def embeddings(self) -> Iterator[tuple[int, Array]]:
        for seed in self.settings.seeds:
            if seed == self.settings.seeds[0] and self.first_embedding is not None:
                yield seed, self.first_embedding
            else:
                yield seed, embed(self.world, self.settings, seed, self.threads)

    def measure(
        self, claim: str, seed: int, value: float, control: float, case: str = ""
    ) -> Measure:
        return Measure(claim, self.name, seed, case, float(value), float(control))

"""What every kind of attack on whole episodes provides to the search."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gridlens.core.seeds import generator
from gridlens.models.arena import Arena
from gridlens.models.trials import Edit, Played, Trial

# An attack is screened in episodes of twice the clean one's length and this many steps more.
SPARE_STEPS = 6


def screened(trial: Trial, clean: Played) -> Trial:
    return trial._replace(limit=2 * len(clean.actions) + SPARE_STEPS)


class Tactic:
    """One kind of attack on the layouts that a model wins. Those are known by their seeds."""

    name: ClassVar[str]
    claim: ClassVar[str]
    tries: ClassVar[int]  # for each layout and budget, on average

    def __init__(self, arena: Arena, won: Sequence[Played]) -> None:
        self.arena, self.clean = arena, {each.trial.seed: each for each in won}
        self.singles: list[Played] = []  # the screened episodes of the search's first budget

    def grown(self, trial: Trial, count: int, random: np.random.Generator) -> list[Trial]:
        """Up to `count` attacks with one edit more than `trial`, drawn evenly from all of them."""
        raise NotImplementedError

    def open_to_attack(self) -> list[int]:
        """The layouts that have room for an edit."""
        random = generator(0)
        return [seed for seed in self.clean if self.grown(Trial(seed), 1, random)]

    def promising(self, played: Played, count: int, random: np.random.Generator) -> list[Trial]:
        """The same for the search, which may choose."""
        return self.grown(played.trial, count, random)

    def allows(self, trial: Trial) -> bool:
        """Whether edits that were found for another layout or model are an attack here."""
        raise NotImplementedError

    def sightings(self, seed: int, edit: Edit) -> NDArray[Any]:
        """The step, x and y at which the clean route's views would show the edit."""
        raise NotImplementedError

    def harm(self, played: Played) -> float:
        """How near a won episode came to defeat: its length, and then its closest call."""
        second, best = np.sort(played.logits)[:, -2:].T
        return len(played.actions) + 1 / (2 + float((best - second).min()))

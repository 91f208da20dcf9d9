"""Training batches. Each depends on the seed and its step alone, so a run can resume anywhere."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlens.core.seeds import generator
from gridlens.models.settings import Recipe, TrainingDecoys
from gridlens.models.windows import PADDING, Windows, cut_windows
from gridlens.trajectories.steps import Steps
from gridlens.trajectories.vocabulary import ACTIONS, OBJECTS

LAST_STEPS = 3
LEFT, RIGHT = ACTIONS.index("left"), ACTIONS.index("right")


class Batches:
    def __init__(self, steps: Steps, recipe: Recipe, seed: int) -> None:
        self.steps, self.recipe, self.seed = steps, recipe, seed
        shuffled = generator(seed, "held out").permutation(len(steps.first))
        self.held_out, kept = np.split(shuffled, [max(1, round(recipe.held_out * len(shuffled)))])
        self.episodes = kept[np.argsort(steps.variant[kept], kind="stable")]
        variants, self.firsts, self.counts = np.unique(
            steps.variant[self.episodes], return_index=True, return_counts=True
        )
        self.bits_set = np.bitwise_count(variants)

    def variant_weights(self, step: int) -> NDArray[Any]:
        fading = max(0.0, 1 - 2 * step / max(self.recipe.steps, 1))
        favoured = 0.5 + (self.recipe.imbalance - 0.5) * fading
        weights = self.counts * ((1 - favoured) / favoured) ** self.bits_set
        return weights / weights.sum()

    def windows(self, episodes: NDArray[Any], random: np.random.Generator) -> Windows:
        length = self.steps.length[episodes]
        late = random.random(len(episodes)) < self.recipe.from_end
        ends = random.integers(np.maximum(length - LAST_STEPS, 0) * late, length)
        return cut_windows(self.steps, episodes, ends, self.recipe.context)

    def training(self, step: int) -> Windows:
        random = generator(self.seed, "batch", step)
        variant = random.choice(
            len(self.counts), self.recipe.batch_size, p=self.variant_weights(step)
        )
        episodes = self.episodes[self.firsts[variant] + random.integers(self.counts[variant])]
        windows = self.windows(episodes, random)
        if self.recipe.mirror:
            windows = mirrored(windows, random.random(len(windows)) < 0.5)
        if self.recipe.decoys.share:
            windows = with_decoys(windows, self.recipe.decoys, random)
        return windows

    def validation(self, count: int = 512) -> Windows:
        random = generator(self.seed, "validation")
        return self.windows(random.choice(self.held_out, count), random)


def mirrored(windows: Windows, chosen: NDArray[np.bool_]) -> Windows:
    """The chosen windows as they would go in the mirror image of their world."""
    swapped = chosen[:, None] & (windows.frame != PADDING)
    turned = swapped & np.isin(windows.action, (LEFT, RIGHT))
    return replace(
        windows,
        frames=np.concatenate([windows.frames, windows.frames[:, ::-1]]),
        frame=windows.frame + swapped * len(windows.frames),
        action=np.where(turned, LEFT + RIGHT - windows.action, windows.action),
    )[:]


def with_decoys(windows: Windows, decoys: TrainingDecoys, random: np.random.Generator) -> Windows:
    chosen = (windows.frame != PADDING) & (random.random(windows.frame.shape) < decoys.share)
    frames = windows.frames[windows.frame[chosen]]
    objects = [OBJECTS.index(name) for name in decoys.objects]
    counts = random.integers(1, decoys.count + 1, len(frames))
    for placed in range(decoys.count):
        rows = np.flatnonzero(counts > placed)
        x, y = random.integers(frames.shape[1], size=(2, len(rows)))
        # A real object stays, or the right action would change with it.
        there = frames[rows, x, y, 0]
        frames[rows, x, y, 0] = np.where(
            np.isin(there, objects), there, random.choice(objects, len(rows))
        )
    frame = windows.frame.copy()
    frame[chosen] = len(windows.frames) + np.arange(len(frames))
    return replace(windows, frames=np.concatenate([windows.frames, frames]), frame=frame)[:]

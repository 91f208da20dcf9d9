"""Groups of related vocabulary items and their directions, from a model and its data alone."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.features.settings import Discovery
from gridlens.models.items import item_table
from gridlens.models.network import LAST_TOKEN, DecisionTransformer, Inputs
from gridlens.models.windows import PADDING
from gridlens.studies.decisions import Decisions
from gridlens.studies.factors import Feature
from gridlens.trajectories.steps import Steps

WINDOWS_AT_ONCE = 64
FRAMES_AT_ONCE = 4096
RANDOM_DIRECTIONS = 8
EFFECT_COLUMNS = ["effect", "effect_at_random", "effect_at_random_low", "effect_at_random_high"]


def item_frequencies(model: DecisionTransformer, steps: Steps) -> NDArray[Any]:
    """The share of the data's steps that hold each item."""
    counts = np.bincount(steps.frame, minlength=len(steps.frames))
    total = np.zeros(len(model.items))
    for low in range(0, len(counts), FRAMES_AT_ONCE):
        part = slice(low, low + FRAMES_AT_ONCE)
        frames = torch.tensor(steps.frames[part], device=model.items.device)
        total += counts[part] @ model.present_items(frames).numpy(force=True)
    return total / counts.sum()


def leading_direction(vectors: NDArray[Any]) -> NDArray[Any]:
    """The axis that the vectors lie along, on either side; the longest one is positive."""
    axis = np.linalg.svd(vectors.astype(np.float64), full_matrices=False)[2][0]
    along = vectors @ axis
    return axis * np.copysign(1, along[np.abs(along).argmax()])


class Mirror:
    """What a direction does to the decisions that matter."""

    def __init__(
        self, model: DecisionTransformer, decisions: Decisions, mean: NDArray[Any]
    ) -> None:
        self.model, self.mean, windows = model, model.items.new_tensor(mean), decisions.windows
        self.batches = [
            Inputs.of(windows[low : low + WINDOWS_AT_ONCE], model.items.device)
            for low in range(0, len(windows), WINDOWS_AT_ONCE)
        ]
        self.actions = model.decide(windows).softmax(-1)

    @torch.inference_mode()
    def effect(self, direction: NDArray[Any], along: NDArray[Any]) -> float:
        """How far the action probabilities move, in total variation, when each observation goes
        as far `along` one direction as would mirror it about the mean on `direction`."""
        axis, way = map(self.mean.new_tensor, (direction, along))

        def mirrored(batch: Inputs) -> torch.Tensor:
            def hook(site: str, x: torch.Tensor) -> torch.Tensor:
                if site != "observation":
                    return x
                return x + (2 * (self.mean - x) @ axis * (batch.frame != PADDING))[..., None] * way

            return self.model.transform(self.model.embed(batch, hook), LAST_TOKEN)[:, 0]

        actions = torch.cat([mirrored(each) for each in self.batches]).softmax(-1).cpu()
        return (actions - self.actions).abs().sum(1).mean().item() / 2

    def effects(self, direction: NDArray[Any]) -> dict[str, float]:
        shape = (RANDOM_DIRECTIONS, len(direction))
        others = unit(generator(0, "random directions").normal(size=shape))
        chance = np.array([self.effect(direction, each) for each in others])
        found = self.effect(direction, direction), chance.mean(), chance.min(), chance.max()
        return dict(zip(EFFECT_COLUMNS, found, strict=True))


def candidates(embeddings: NDArray[Any], frequencies: NDArray[Any], count: int) -> NDArray[Any]:
    """The longest embeddings among the items that some steps hold and others do not."""
    varying = np.flatnonzero((frequencies > 0) & (frequencies < 1))
    return varying[np.argsort(-np.linalg.norm(embeddings[varying], axis=1), kind="stable")[:count]]


def related_groups(
    embeddings: NDArray[Any], items: NDArray[Any], similarity: float
) -> list[Feature]:
    """Clusters by absolute cosine, so that opposed items fall together."""
    if len(items) < 2:
        return []
    vectors = unit(embeddings[items])
    distances = squareform(1 - np.abs(vectors @ vectors.T), checks=False).clip(0)
    labels = fcluster(linkage(distances, "average"), 1 - similarity, "distance")
    groups = [items[labels == label] for label in np.unique(labels)]
    return [Feature(rows, leading_direction(embeddings[rows])) for rows in groups if len(rows) > 1]


class Proposals:
    """`features` and the rows of `table` run from the largest causal effect down."""

    def __init__(
        self, model: DecisionTransformer, steps: Steps, decisions: Decisions, settings: Discovery
    ) -> None:
        self.embeddings = model.items.numpy(force=True)
        frequencies = item_frequencies(model, steps)
        self.mirror = Mirror(model, decisions, frequencies @ self.embeddings)
        self.pool = candidates(self.embeddings, frequencies, settings.items)
        groups = related_groups(self.embeddings, self.pool, settings.similarity)
        effects = pd.DataFrame(
            [self.mirror.effects(each.direction) for each in groups],
            columns=EFFECT_COLUMNS,
            dtype=float,
        ).sort_values("effect", ascending=False, kind="stable")
        self.features = [groups[index] for index in effects.index]
        items = item_table(self.embeddings).assign(frequency=frequencies)
        members = [
            items.iloc[rows].assign(rank=rank, value=self.embeddings[rows] @ direction)
            for rank, (rows, direction) in enumerate(self.features, 1)
        ]
        self.members = pd.concat(members or [items[:0].assign(rank=0, value=0.0)])
        self.table = effects.reset_index(drop=True).assign(
            size=[len(rows) for rows in members],
            items=[
                ", ".join(np.where(rows["value"] < 0, "−", "+") + rows["item"]) for rows in members
            ],
            direction=[each.direction for each in self.features],
        )
        self.table.insert(0, "rank", self.table.index + 1)

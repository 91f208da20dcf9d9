"""A model's mission words: their embeddings, and what swapping one for another does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.job import Job, Result
from gridlens.core.seeds import generator
from gridlens.core.tables import vector_column
from gridlens.core.vectors import unit
from gridlens.models.missions import NO_WORD, encode_missions
from gridlens.models.network import LAST_TOKEN, DecisionTransformer
from gridlens.models.store import load_model
from gridlens.models.windows import Windows, data_windows
from gridlens.trajectories.steps import Steps, read_steps

EPISODES = 1024
# Among which a swap's other mission is looked for.
MISSIONS = 4096
SWAPS_AT_ONCE = 256
SWAPS = pa.schema(
    {
        "episode": pa.int64(),
        "step": pa.int64(),
        "mission": pa.string(),
        "position": pa.int64(),
        "word": pa.string(),
        "replacement": pa.string(),
        "effect": pa.float64(),
        "effect_at_random": pa.float64(),
    }
)


def word_table(
    vocabulary: tuple[str, ...], embeddings: NDArray[Any], frequency: NDArray[Any]
) -> pa.Table:
    return pa.table(
        {
            "word": pa.array(vocabulary, pa.string()),
            "frequency": frequency,
            "norm": np.linalg.norm(embeddings, axis=1),
            "embedding": vector_column(embeddings),
        }
    )


def word_frequencies(vocabulary: tuple[str, ...], steps: Steps) -> NDArray[Any]:
    """The share of episodes whose mission has each word."""
    missions = encode_missions(vocabulary, steps.missions, mark_unknown=True)
    shares = np.bincount(steps.mission, minlength=len(missions)) / len(steps.mission)
    return np.array([shares[(missions == word).any(1)].sum() for word in range(len(vocabulary))])


def minimal_pairs(
    words: NDArray[Any], missions: NDArray[Any], random: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Each position at which alone some of `missions` differ from `words`, with one's word."""
    differs = missions != words
    near = (differs.sum(1) == 1) & ((missions == NO_WORD) == (words == NO_WORD)).all(1)
    for position in np.flatnonzero(differs[near].any(0)).tolist():
        yield position, int(random.choice(missions[near & differs[:, position], position]))


@torch.inference_mode()
def moved_actions(
    model: DecisionTransformer, windows: Windows, positions: NDArray[Any], shifts: Tensor
) -> NDArray[Any]:
    """The total variation of each window's next action when one word's embedding is shifted."""

    def shift(site: str, activations: Tensor) -> Tensor:
        if site == "words":
            activations[np.arange(len(windows)), positions] += shifts
        return activations

    before, after = model(windows, LAST_TOKEN), model(windows, LAST_TOKEN, shift)
    return (after.softmax(-1) - before.softmax(-1)).abs().sum((1, 2)).numpy(force=True) / 2


def word_swaps(model: DecisionTransformer, steps: Steps, embeddings: Tensor) -> pa.Table:
    """At a random step of some episodes, each word swapped so as to give another real mission."""
    vocabulary, random = model.card.words, generator(0, "word swaps")
    missions = encode_missions(vocabulary, steps.missions, mark_unknown=True)
    known = missions.max(axis=1) < len(vocabulary)
    others = random.permutation(missions[known])[:MISSIONS]
    swaps = [
        (episode, step, *pair)
        for episode in np.sort(random.permutation(np.flatnonzero(known[steps.mission]))[:EPISODES])
        for step in [random.integers(steps.length[episode])]
        for pair in minimal_pairs(missions[steps.mission[episode]], others, random)
    ]
    parts = [SWAPS.empty_table()]
    for first in range(0, len(swaps), SWAPS_AT_ONCE):
        episodes, ends, positions, new = np.array(swaps[first : first + SWAPS_AT_ONCE]).T
        windows = data_windows(model.card, steps, episodes, ends)
        old = missions[steps.mission[episodes], positions]
        shifts = embeddings[new] - embeddings[old]
        anywhere = shifts.new_tensor(unit(random.normal(size=shifts.shape)))
        columns = [
            episodes,
            ends,
            [steps.missions[index] for index in steps.mission[episodes]],
            positions,
            *np.array(vocabulary)[[old, new]],
            moved_actions(model, windows, positions, shifts),
            moved_actions(model, windows, positions, anywhere * shifts.norm(dim=1, keepdim=True)),
        ]
        parts.append(pa.table(columns, schema=SWAPS))
    return pa.concat_tables(parts)


def compute(job: Job) -> Result:
    model = load_model(job.inputs["model"])
    if model.mission is None:
        none = word_table((), np.empty((0, model.card.architecture.width), np.float32), np.empty(0))
        tables = {"words": none, "word_swaps": SWAPS.empty_table()}
        return Result(tables, metadata={"omitted_figures": ["words"]})
    steps, vocabulary = read_steps(job.inputs["steps"]), model.card.words
    embeddings = model.mission.words[: len(vocabulary)]
    words = word_table(vocabulary, embeddings.numpy(), word_frequencies(vocabulary, steps))
    return Result({"words": words, "word_swaps": word_swaps(model, steps, embeddings)})

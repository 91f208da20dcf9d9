"""Steps of a dataset with their known variables, split for training, choosing and testing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.seeds import generator
from gridlens.features.variables import Replayed, known_variables, replayed
from gridlens.models.architecture import Card
from gridlens.models.windows import Windows, data_windows
from gridlens.trajectories.steps import Steps, read_steps
from gridlens.trajectories.tasks import make_env

STEPS_AN_EPISODE = 8
FOLDS = {"training": 0.6, "validation": 0.15, "test": 0.25}
# With fewer layouts, the test fold would have too few for an interval.
LEAST_LAYOUTS = 24
# A value of a variable needs this many steps in each fold.
LEAST_STEPS = 10
BLOCKS = 12
BLOCK_NAMES = [f"block {block}" for block in range(BLOCKS)]


@dataclass(frozen=True)
class Labelled:
    """Row i of each field is about the last step of window i."""

    windows: Windows
    variables: pd.DataFrame  # categorical, and null where a variable has no value
    # `episode`, `step`, `mission`, `fold`, and `block`: blocks share no layout or episode.
    steps: pd.DataFrame
    split: str  # what no two folds share: `layout` or `episode`

    def fold(self, name: str) -> NDArray[np.bool_]:
        return (self.steps["fold"] == name).to_numpy()

    def codes(self, variable: str) -> NDArray[Any]:
        """Each step's value as a number, or −1."""
        return self.variables[variable].cat.codes.to_numpy(np.intp)

    def balance(self, codes: NDArray[Any], fold: str) -> NDArray[Any]:
        """Weights of the fold's steps that sum to 1 for each code, and are 0 for −1."""
        counted = self.fold(fold) & (codes >= 0)
        counts = np.bincount(codes[counted], minlength=max(codes.max(), 0) + 1)
        return counted / counts[codes].clip(1)

    def by_block(self, values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """The weighted mean of each block's steps; NaN where they have no weight."""
        block = self.steps["block"].to_numpy()
        sums, totals = (np.bincount(block, each, BLOCKS) for each in (values * weights, weights))
        return sums / np.where(totals > 0, totals, np.nan)


def episode_seeds(path: str | Path) -> list[int | None]:
    with pq.ParquetFile(path) as file:
        batches = file.iter_batches(2**20, columns=["step", "seed"])
        firsts = [each["seed"].filter(pc.equal(each["step"], 0)) for each in batches]
    return [seed for each in firsts for seed in each.to_pylist()]


def replay_all(
    steps: Steps, seeds: Sequence[int | None], rows: Sequence[slice]
) -> list[Replayed | None]:
    try:
        env, cause = make_env(steps.task), "they have no seed, or go otherwise with it"
    except GridlensError as error:
        env, cause = None, str(error)
    episodes = [
        replayed(env, seed, steps.frames[steps.frame[part]], steps.action[part])
        if env and seed is not None
        else None
        for seed, part in zip(seeds, rows, strict=True)
    ]
    if lost := episodes.count(None):
        logging.getLogger("gridlens").warning(
            f"{lost:,} of {len(episodes):,} episodes cannot be played again, so only what is "
            f"carried and the mission's objects are known for them: {cause}"
        )
    return episodes


def dealt(units: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The number of a fold and of a block for each step, the same within a unit."""
    distinct, unit = np.unique(units, return_inverse=True)
    place = generator(0, "folds").permutation(len(distinct))[unit]
    ends = np.cumsum(list(FOLDS.values()))[:-1] * len(distinct)
    return ends.searchsorted(place + 0.5), place % BLOCKS


def first_in_fold(windows: Windows, fold: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether no earlier fold has a window with the same frames, actions and mission."""
    content = np.column_stack([windows.frame, windows.action[:, :-1], windows.words])
    same = np.unique(content, axis=0, return_inverse=True)[1].ravel()
    return pd.Series(fold).groupby(same).transform("min").to_numpy() == fold


def varying(variables: pd.DataFrame, fold: NDArray[Any]) -> pd.DataFrame:
    """Without the values that are rare in some fold, or the variables left with under two."""
    kept = {}
    for name, column in variables.items():
        counts = pd.crosstab(column, fold).reindex(columns=range(len(FOLDS)), fill_value=0)
        values = list(counts.index[counts.min(axis=1) >= LEAST_STEPS])
        if len(values) > 1:
            kept[name] = pd.Categorical(column.where(column.isin(values)), values)
    return pd.DataFrame(kept, index=range(len(variables)))


def label_steps(card: Card, path: str | Path, episodes: int = 1000) -> Labelled:
    """Up to eight steps from each of so many episodes of a dataset's `steps.parquet`."""
    steps, random = read_steps(path, of=card.task), generator(0, "labelled steps")
    chosen = np.sort(random.permutation(len(steps.first))[:episodes])
    times = [sorted(random.permutation(n)[:STEPS_AN_EPISODE]) for n in steps.length[chosen]]
    firsts, seeds = steps.first[chosen], episode_seeds(path)
    rows = [slice(first, first + each[-1] + 1) for first, each in zip(firsts, times, strict=True)]
    played = replay_all(steps, [seeds[each] for each in chosen], rows)
    frames = [steps.frames[steps.frame[part]] for part in rows]
    missions = [steps.missions[each] for each in steps.mission[chosen]]
    variables = known_variables(frames, missions, played, times, card.architecture.context)

    counts = list(map(len, times))
    episode, step = chosen.repeat(counts), np.concatenate(times)
    windows = data_windows(card, steps, episode, step)
    layouts = [each.layout for each in played if each]
    by_layout = len(layouts) == len(played) and len(set(layouts)) >= LEAST_LAYOUTS
    fold, block = dealt(np.repeat(layouts, counts) if by_layout else episode)
    # A repeat would test nothing. Even layouts share windows, as when only their starts differ.
    kept = first_in_fold(windows, fold)
    if not by_layout:
        logging.getLogger("gridlens").info(
            "the folds are split by episode, since the layouts are few or not all known, so "
            "scores say nothing about new layouts"
        )
    about = {"episode": episode, "step": step, "mission": np.repeat(missions, counts)}
    table = pd.DataFrame(about | {"fold": np.array(list(FOLDS))[fold], "block": block})
    return Labelled(
        windows[kept],
        varying(variables[kept].reset_index(drop=True), fold[kept]),
        table[kept].reset_index(drop=True),
        "layout" if by_layout else "episode",
    )

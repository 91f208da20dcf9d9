"""Norms and cosine similarities of the vocabulary's embeddings."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from gridlens.models.architecture import EMBEDDING_SCALE
from gridlens.trajectories.vocabulary import CHANNELS, item_name

# The article keeps norms above 0.8, which is this many times their initial 0.32.
GROWN = 2.5
ITEMS_WITHOUT_STUDY = 98


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Rows at length one; a zero row stays zero."""
    norms = np.linalg.norm(vectors.astype(np.float64), axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def item_table(embeddings: NDArray[Any]) -> pd.DataFrame:
    """One row for each row of `embeddings`."""
    side = range(round((len(embeddings) / len(CHANNELS)) ** 0.5))
    places = list(itertools.product(CHANNELS, side, side))
    items = pd.DataFrame(places, columns=["channel", "x", "y"])
    items.insert(0, "item", [item_name(*place) for place in places])
    items["norm"] = np.linalg.norm(embeddings.astype(np.float64), axis=1)
    items["relative_norm"] = items["norm"] / (EMBEDDING_SCALE * np.sqrt(embeddings.shape[1]))
    return items


def similarity_table(embeddings: NDArray[Any], channels: Sequence[str] | None) -> pd.DataFrame:
    """Every ordered pair of the channels' items, or of the longest items if none are given."""
    items = item_table(embeddings)
    if channels is None:
        items = items.nlargest(ITEMS_WITHOUT_STUDY, "norm").sort_index()
    else:
        items = items[items["channel"].isin(channels)]
    vectors = unit(embeddings[items.index])
    cosines = vectors @ vectors.T
    # The article clusters the rows of the cosine matrix by single linkage.
    clustered = leaves_list(linkage(cosines, "single", optimal_ordering=True)).argsort()
    first, second = np.indices(cosines.shape).reshape(2, -1)

    def both(column: str) -> NDArray[Any]:
        return items[column].to_numpy()[[first, second]]

    names, same_channel = both("item"), np.equal(*both("channel"))
    same_cell = np.equal(*both("x")) & np.equal(*both("y"))
    relations = [first == second, same_cell, same_channel]
    return pd.DataFrame(
        {
            "item": names[0],
            "other": names[1],
            "cosine": cosines.ravel(),
            "relation": np.select(relations, ["same item", "same cell", "same channel"], "neither"),
            "both_grown": both("relative_norm").min(axis=0) > GROWN,
            "clustered_row": clustered[first],
            "clustered_column": clustered[second],
        }
    )

"""The target `autoencoder`: its features, what they stand for and do, and how good it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import Tensor

from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Measure, Result, measures_of
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.features.autoencoder import Autoencoder, variance_explained
from gridlens.features.labelled import BLOCK_NAMES, FOLDS, LEAST_STEPS, Labelled, label_steps
from gridlens.features.matching import compare_units, concept_correlations, concepts_of
from gridlens.features.settings import Dictionary
from gridlens.features.streams import (
    Reruns,
    last_activations,
    parts_of,
    stream_sites,
    untrained_like,
)
from gridlens.features.superposition import (
    CENSUS,
    Census,
    Components,
    antipodal_measures,
    concept_pairs,
    take_census,
)
from gridlens.models.arena import Arena, layouts_for, load_arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.store import load_model
from gridlens.models.trials import Trial
from gridlens.models.windows import Windows

FRAMES_A_FEATURE = 6
Splice = Callable[[NDArray[Any]], NDArray[Any]]


def removal_effects(
    model: DecisionTransformer, windows: Windows, layer: int, coder: Autoencoder
) -> NDArray[Any]:
    """By feature, the mean effect of taking it out where it fires, and that of random moves."""
    random, directions = generator(0, "removals"), coder.directions.numpy()
    sums = np.zeros((len(directions), 3))
    for part in parts_of(len(windows), model.card):
        reruns = Reruns(model, windows[part])
        strengths, features = (each.numpy() for each in coder.encode(reruns.streams[layer][:, -1]))
        # Each pass takes another of its active features out of each window.
        for strength, feature in zip(strengths.T, features.T, strict=True):
            effects = reruns.effects(layer, -1, -strength[:, None] * directions[feature], random)
            fires = strength > 0
            np.add.at(sums, feature[fires], np.column_stack([*effects, fires])[fires])
    return sums[:, :2] / np.where(sums[:, 2:] > 0, sums[:, 2:], np.nan)


def feature_table(
    data: Labelled, census: Census, strengths: NDArray[Any], matches: NDArray[Any], effects: Any
) -> pd.DataFrame:
    """From the feature that matters most: its effect over all test steps, firing or not."""
    frequency = (strengths[data.fold("test")] > 0).mean(axis=0)
    table = pd.DataFrame({"feature": range(len(frequency)), "frequency": frequency})
    table = table.assign(live=census.live, stable=census.stable, least_cosine=census.opposite)
    table = table.assign(variable=None, value=None, correlation=np.nan)
    if concepts := concepts_of(data):
        best, live = matches.argmax(axis=1), census.live
        tested = concept_correlations(data, strengths, "test")[table["feature"], best]
        table.loc[live, ["variable", "value"]] = np.array([each[:2] for each in concepts])[
            best[live]
        ]
        table.loc[live, "correlation"] = tested[live]
    table[["effect", "effect_at_random"]] = effects
    table["direction"] = list(census.coder.directions.numpy())
    order = np.argsort(-np.nan_to_num(frequency * effects[:, 0]), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def frame_table(data: Labelled, strengths: NDArray[Any]) -> pd.DataFrame:
    """For each feature, the steps that excite it most, each with another frame."""
    rows, features = strengths.nonzero()
    table = data.steps.loc[rows, ["episode", "step", "mission"]].assign(
        feature=features, strength=strengths[rows, features], frame=data.windows.frame[rows, -1]
    )
    table = table.sort_values(["feature", "strength"], ascending=[True, False])
    table = table.drop_duplicates(["feature", "frame"]).groupby("feature").head(FRAMES_A_FEATURE)
    frames = data.windows.frames[table.pop("frame")]
    return table.assign(observation=[each.tobytes() for each in frames])


def splice_table(
    arena: Arena | None, site: str, splices: Mapping[str, Splice], layouts: int
) -> pd.DataFrame:
    """Greedy play on fresh layouts, with the last token's stream replaced at every decision."""

    def play(arena: Arena, splice: Splice) -> list[bool]:
        def hook(name: str, stream: Tensor) -> Tensor:
            if name == site:
                stream = stream.clone()
                stream[:, -1] = stream.new_tensor(splice(stream[:, -1].numpy(force=True)))
            return stream

        played = Arena(arena.model, arena.rtg, hook).play([Trial(seed) for seed in seeds])
        return [each.won for each in played]

    seeds = arena.fresh_seeds(layouts) if arena else []
    rows = [
        [name, seed, won]
        for name, splice in splices.items()
        for seed, won in zip(seeds, play(arena, splice) if arena else [], strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "layout_seed", "won"])


def play_measures(splices: pd.DataFrame) -> Iterator[Measure]:
    """A layout that the model loses unchanged is null."""
    for seed, rows in splices.groupby("layout_seed"):
        won = rows.set_index("method")["won"].astype(float)
        kept = won["autoencoder"] if won["unchanged"] else np.nan
        yield Measure("autoencoder_keeps_play", f"layout of seed {seed}", kept, won["mean"])


def unit_measures(scores: pd.DataFrame) -> Sequence[Measure]:
    if scores.empty:
        return []
    by_variable = scores.groupby(["method", "block", "variable"])["score"].mean()
    means = by_variable.groupby(["method", "block"]).mean().unstack("method")
    rival = means[["components", "neurons"]].mean().idxmax()
    return measures_of("features_beat_components", BLOCK_NAMES, means["autoencoder"], means[rival])


def study_dictionary(
    model: DecisionTransformer,
    data: Labelled,
    settings: Dictionary,
    arena: Arena | None = None,
    layouts: int = 50,
    seed: int = 0,
) -> Result:
    """`seed` draws the untrained model. Without an arena there is no play."""
    training, test = data.fold("training"), data.fold("test")
    if min(data.fold(name).sum() for name in FOLDS) < LEAST_STEPS:
        raise Inapplicable(
            "too few steps can be held out: the episodes are few, or repeat each other"
        )
    layer, features, active = settings.sizes(model.card.architecture)
    site = stream_sites(model.card)[layer]
    x, neurons = (
        each[:, 0] for each in last_activations(model, data.windows, [site, f"{layer - 1}.neurons"])
    )
    components = Components.of(x[training])
    subjects = {
        "model": x,
        "untrained": last_activations(untrained_like(model, seed), data.windows, [site])[0][:, 0],
        "noise": components.noise(len(x)),
    }
    counts = {
        name: take_census(each[training], each[test], features, active, settings.steps)
        for name, each in subjects.items()
    }
    coder, strengths = counts["model"].coder, counts["model"].coder.strengths(x)
    splices: dict[str, Splice] = {
        "unchanged": lambda stream: stream,
        "autoencoder": coder.reconstruct,
        "components": lambda stream: components.reconstruct(stream, active),
        "mean": lambda stream: components.reconstruct(stream, 0),
    }
    anywhere = unit(generator(0, "random units").normal(size=(features, x.shape[1])))
    units = {"autoencoder": strengths, "components": components.coordinates(x), "neurons": neurons}
    matches = concept_correlations(data, strengths, "training")
    effects = removal_effects(model, data.windows[test], layer, coder)
    explained = [variance_explained(x[test], each(x[test])) for each in splices.values()]
    tables = {
        "autoencoder_features": feature_table(data, counts["model"], strengths, matches, effects),
        "feature_frames": frame_table(data, strengths),
        "reconstructions": pd.DataFrame({"method": list(splices), "variance_explained": explained}),
        "splices": splice_table(arena, site, splices, layouts),
        "unit_scores": compare_units(data, x, units | {"random": x @ anywhere.T}),
        "superposition": pd.DataFrame(
            [[name, *each.row] for name, each in counts.items()], columns=["subject", *CENSUS]
        ),
        "feature_pairs": concept_pairs(concepts_of(data), matches, coder.directions.numpy()),
    }
    ratio, *others = (each.features_a_dimension for each in counts.values())
    return Result(
        {name: table.assign(split=data.split) for name, table in tables.items()},
        [
            *play_measures(tables["splices"]),
            *unit_measures(tables["unit_scores"]),
            Measure("features_outnumber_dimensions", "", ratio, max(others)),
            *antipodal_measures(tables["feature_pairs"]),
        ],
        {"site": site, "active": active},
    )


def compute(job: Job) -> Result:
    arena, settings = load_arena(job), job.parse(Dictionary)
    model = arena.model if arena else load_model(job.inputs["model"])
    data = label_steps(model.card, job.inputs["steps"], settings.episodes)
    return study_dictionary(model, data, settings, arena, layouts_for(job), job.seed or 0)

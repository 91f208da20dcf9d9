"""Times the Python calls for one size of work, in a process of its own for its peak memory."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import THREADS, best_time, peak_mb
from benchmarks.scaling_inputs import SEED, write_items, write_map

Calls = Iterator[Callable[[], Any]]


def episodes(size: int, folder: Path) -> Calls:
    from gridlens.trajectories.settings import Dataset
    from gridlens.trajectories.steps import read_steps, write_steps
    from gridlens.trajectories.teacher import generate

    dataset = Dataset(episodes=size, seed=SEED)
    yield lambda: write_steps(generate(dataset), dataset, folder / "steps.parquet")

    from gridlens.models.settings import Recipe
    from gridlens.models.training import train

    models = []
    yield lambda: models.extend(
        train(read_steps(folder / "steps.parquet"), Recipe(steps=100), SEED)
    )

    from gridlens import api

    def labelled_stream() -> tuple[Any, Any]:
        data = api.label_steps(models[0], folder)
        return api.activations_at(models[0], data.windows, "1.residual"), data.variables["heading"]

    yield lambda: api.fit_probe(*labelled_stream())
    yield lambda: api.train_autoencoder(labelled_stream()[0], features=256, active=8)
    yield lambda: api.attribute(models[0], folder)


def seeds(size: int, folder: Path) -> Calls:
    from gridlens.attacks.decoys import decoy_tables
    from gridlens.features.geometry import feature_tables
    from gridlens.models.settings import Recipe
    from gridlens.models.training import train
    from gridlens.studies.choice import shipped_study
    from gridlens.studies.experiment import Experiment
    from gridlens.trajectories.steps import read_steps

    next(episodes(30_000, folder))()
    steps, study = read_steps(folder / "steps.parquet"), shipped_study("memory")

    def train_and_analyse() -> None:
        for seed in range(SEED, SEED + size):
            model = train(steps, Recipe(steps=100), seed)[0]
            feature_tables(model.items.numpy(force=True), study)
            decoy_tables(Experiment(model, study))

    yield train_and_analyse


def rows(size: int, folder: Path) -> Calls:
    import pandas as pd

    from gridlens.language.items import read_items
    from gridlens.language.model import LanguageModel
    from gridlens.language.scores import score_items

    model, items = LanguageModel("openai-community/gpt2"), write_items(size, folder)
    yield lambda: score_items(model, pd.DataFrame(read_items(str(items))))


def cells(size: int, folder: Path) -> Calls:
    from gridlens.worlds.embedding import embed
    from gridlens.worlds.isomap import isomap
    from gridlens.worlds.settings import Source, View, Walks
    from gridlens.worlds.world import load_world

    world = load_world(Source(map=str(write_map(size, folder))))
    yield lambda: isomap(world, embed(world, Walks(), SEED, THREADS), View(), THREADS)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    work = {each.__name__: each for each in (episodes, seeds, rows, cells)}[request["unit"]]
    with TemporaryDirectory() as scratch:
        costs = [
            (best_time(call, 1)[0], peak_mb()) for call in work(request["size"], Path(scratch))
        ]
    print(json.dumps(costs))

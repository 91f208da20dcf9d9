"""The sparse autoencoder beside SAELens's, to equal reconstruction of held-out activations."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.harness import HERE, THREADS, Comparison, best_time, peer_python, run_apart
from gridlens.core.vectors import unit
from gridlens.features.autoencoder import BATCH, train_autoencoder, variance_explained
from gridlens.features.labelled import label_steps
from gridlens.features.streams import last_activations
from gridlens.models.store import load_model
from gridlens.models.training import torch_threads
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.teacher import generate

PEER = "SAELens TopKTrainingSAE"
# Of the peer's steps: ours are the fewest of these that explain at least as much variance.
SHARES = [0.5, 1, 1.25, 1.5, 2, 3]
Split = tuple[NDArray[Any], NDArray[Any]]


def agent_activations(folder: str) -> Split:
    model = load_model(HERE.parent / "tests/studies/door_key.safetensors")
    dataset, path = Dataset(**dict(model.card.task), episodes=2000), Path(folder, "steps.parquet")
    write_steps(generate(dataset), dataset, path)
    data = label_steps(model.card, path, dataset.episodes)
    stream = last_activations(model, data.windows, ["1.residual"])[0][:, 0]
    return stream[data.fold("training")], stream[data.fold("test")]


def planted_activations(folder: str) -> Split:
    """Each row sums about 12 of 1,024 directions."""
    random = np.random.default_rng(0)
    strengths = sparse.random_array((55_000, 1024), density=12 / 1024, rng=random)
    rows = (strengths @ unit(random.normal(size=(1024, 256)))).astype(np.float32)
    return rows[:50_000], rows[50_000:]


# The peer's learning rate and kind of product are its best on each input, from a grid.
INPUTS = {
    "an agent's stream": (agent_activations, (256, 8, 1000), {"rate": 0.01, "sparse": True}),
    "planted features": (planted_activations, (2048, 16, 600), {"rate": 0.003, "sparse": True}),
}


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder, torch_threads(THREADS):
        splits, runs = [], []
        for number, (make, (features, active, steps), tuned) in enumerate(INPUTS.values()):
            splits.append(split := make(folder))
            np.savez(path := f"{folder}/{number}.npz", training=split[0], held_out=split[1])
            sizes = {"features": features, "active": active, "steps": steps, "batch": BATCH}
            runs.append({"path": path, **sizes, **tuned})
        request = {"runs": runs, "threads": THREADS}
        times = run_apart("benchmarks.autoencoder_peer", request, peer_python("sae_lens"))
        for name, (training, held_out), run, peer in zip(INPUTS, splits, runs, times, strict=True):
            wanted = variance_explained(held_out, np.load(f"{run['path']}.npy"))
            train = partial(train_autoencoder, training, run["features"], run["active"])
            for steps in (int(share * run["steps"]) for share in SHARES):
                seconds, coder = best_time(partial(train, steps), 1)
                if (found := variance_explained(held_out, coder.reconstruct(held_out))) >= wanted:
                    break
            else:
                raise AssertionError(f"{name}: explains {found:.4f}, and the peer {wanted:.4f}")
            work = f"autoencoder of {name}, {training.shape[1]} × {run['features']:,} features"
            note = (
                f"{steps:,} steps against {run['steps']:,}, of {BATCH} rows with {run['active']} "
                f"active; held-out variance explained {found:.4f} against {wanted:.4f}"
            )
            yield Comparison(work, PEER, seconds, peer, 2, note)

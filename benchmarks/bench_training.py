"""Training beside transformers' DecisionTransformerModel."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.harness import THREADS, Comparison
from benchmarks.peak import peak_flops
from benchmarks.training_peer import PeerTrainer
from gridlens.models.costs import block_weights
from gridlens.models.network import Inputs
from gridlens.models.settings import Recipe
from gridlens.models.trainer import Trainer, action_loss, new_model
from gridlens.models.training import evenly, torch_threads
from gridlens.studies.choice import shipped_study
from gridlens.studies.experiment import Experiment
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import Steps, read_steps, write_steps
from gridlens.trajectories.teacher import generate

PEER = "transformers DecisionTransformerModel"
# Each has a whole schedule of its own, short enough for the group to be rerun often.
SIZES = [
    {"width": 64, "layers": 2, "heads": 2, "steps": 600},
    {"width": 128, "layers": 2, "heads": 4, "steps": 300},
    {"width": 256, "layers": 3, "heads": 8, "steps": 120},
]
# All train at the default learning rate, which beat 0.0007 and 0.006 for the peer at each size.
TARGET = 3
SEED = 10
LOSS_CHECKS = 10
SHORT = Recipe(steps=3000, device="cpu")
# The peer is stopped once it has taken so many times as long as we did.
PATIENCE = 7
STEPS_BETWEEN_CHECKS = 25


def memory_steps() -> Steps:
    with tempfile.TemporaryDirectory() as folder:
        write_steps(generate(Dataset()), Dataset(), Path(folder, "steps.parquet"))
        return read_steps(Path(folder, "steps.parquet"))


def check_same_function(steps: Steps, recipe: Recipe) -> None:
    ours, peer = Trainer(steps, recipe, 0), PeerTrainer(steps, recipe, 0)
    peer.copy_weights(ours.model)
    peer.centre = ours.centre
    inputs = Inputs.of(ours.batches.training(0), recipe.device)
    torch.testing.assert_close(ours.logits(inputs), peer.logits(inputs), atol=1e-4, rtol=0)


def size_of(recipe: Recipe) -> str:
    return f"width {recipe.width} × {recipe.layers} layers"


def operations_a_step(recipe: Recipe) -> int:
    """Of our blocks' linear layers alone, forward and backward; a multiply-add counts as two."""
    block, keys_and_values = block_weights(recipe) // recipe.layers, 2 * recipe.width**2
    # The last block makes keys and values at every token, and the rest only at observations.
    last = recipe.tokens * keys_and_values + recipe.context * (block - keys_and_values)
    return 6 * recipe.batch_size * ((recipe.layers - 1) * recipe.tokens * block + last)


def seconds_until(trainer: Trainer | PeerTrainer, step: int) -> float:
    started = time.perf_counter()
    while trainer.step < step:
        trainer.advance()
    if trainer.device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started


def reaching(loss: float, losses: NDArray[Any], progress: NDArray[Any]) -> float:
    """Seconds or steps at which a curve first falls to `loss`, between two of its checks."""
    after = np.argmax(losses <= loss)
    around = [after, after - 1]
    return float(np.interp(loss, losses[around], progress[around]))


def to_equal_loss(steps: Steps, recipe: Recipe, peak: float) -> Iterator[Comparison]:
    """Both train on the same batches, in turns. The loss to reach is the lowest that both do."""
    check_same_function(steps, recipe)
    trainers = Trainer(steps, recipe, SEED), PeerTrainer(steps, recipe, SEED)
    held_out = Inputs.of(trainers[0].batches.validation())
    checks = np.array(sorted(evenly(LOSS_CHECKS, recipe.steps)))
    seconds, losses = np.zeros((2, len(trainers), len(checks)))
    for check, step in enumerate(checks):
        for side, trainer in enumerate(trainers):
            seconds[side, check] = seconds_until(trainer, step)
            with torch.no_grad():
                losses[side, check] = action_loss(trainer.logits(held_out), held_out)
    seconds, loss = seconds.cumsum(1), losses.min(1).max()

    ours, peer = (reaching(loss, *curve) for curve in zip(losses, seconds, strict=True))
    taken = " against ".join(f"{reaching(loss, each, checks):.0f}" for each in losses)
    lowest = " against ".join(f"{each:.3f}" for each in losses.min(1))
    note = f"loss {loss:.3f} after {taken} of {recipe.steps} steps; lowest {lowest}"
    work = f"training to equal held-out loss, {size_of(recipe)}, one thread"
    yield Comparison(work, PEER, ours, peer, TARGET, note)

    ours, peer = seconds[:, -1] / recipe.steps
    share = operations_a_step(recipe) / ours / peak
    note = f"{recipe.batch_size / ours:,.0f} windows/s; {share:.0%} of {peak / 1e9:.0f} GFLOP/s"
    yield Comparison(
        f"a training step, {size_of(recipe)}, one thread", PEER, ours, peer, None, note
    )


def throughput(steps: Steps, recipe: Recipe) -> Iterator[Comparison]:
    """Rounds alternate between the trainers, so that a busy moment hits all alike."""
    on_gpu = recipe.device == "cuda"
    check_same_function(steps, recipe)
    peers = [PeerTrainer(steps, recipe, 0, bfloat16) for bfloat16 in (False, True)]
    trainers, count = [Trainer(steps, recipe, 0), *peers], 100 if on_gpu else 1024 // recipe.width
    rounds = [[seconds_until(each, done * count) for each in trainers] for done in range(1, 5)]
    ours, exact, rough = np.median(rounds[1:], axis=0) / count
    work = f"a training step, {size_of(recipe)}, {'cuda' if on_gpu else f'{THREADS} threads'}"
    note = f"{recipe.batch_size / ours:,.0f} windows/s in float32, batch {recipe.batch_size}"
    yield Comparison(work, PEER, ours, exact, None, note)
    yield Comparison(work, f"{PEER}, bfloat16", ours, rough, None, "not of equal accuracy")


def time_to_solve(
    make: Callable[..., Trainer | PeerTrainer], limit: float = math.inf
) -> tuple[float, str]:
    """Seconds from no data to the right action in all eight scenarios, and how it ended."""
    recipe, started = SHORT, time.perf_counter()
    steps = memory_steps()
    experiment = Experiment(
        new_model(steps, recipe, SEED).requires_grad_(False), shipped_study("memory")
    )
    labels, scenarios = experiment.labels, Inputs.of(experiment.windows())
    turns_right = (labels["instruction"] == labels["left_target"]) != (labels["rtg"] > 0)
    trainer = make(steps, recipe, SEED)
    while trainer.step < recipe.steps and time.perf_counter() - started < limit:
        seconds_until(trainer, trainer.step + STEPS_BETWEEN_CHECKS)
        with torch.no_grad():
            if trainer.logits(scenarios)[:, -1].argmax(1).tolist() == turns_right.tolist():
                return time.perf_counter() - started, f"solved at step {trainer.step}"
    return time.perf_counter() - started, f"stopped unsolved at step {trainer.step}"


def comparisons() -> Iterator[Comparison]:
    steps = memory_steps()
    with torch_threads(1):
        peak = peak_flops()
        for size in SIZES:
            yield from to_equal_loss(steps, Recipe(**size, device="cpu"), peak)
        ours, our_end = time_to_solve(Trainer)
        peer, peers_end = time_to_solve(PeerTrainer, PATIENCE * ours)
        work, note = "from nothing to all 8 scenarios, one core", f"{our_end}; the peer {peers_end}"
        yield Comparison(work, PEER, ours, peer, 2, note)
    with torch_threads(THREADS):
        for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
            for size in SIZES:
                yield from throughput(steps, Recipe(**size, device=device, threads=THREADS))

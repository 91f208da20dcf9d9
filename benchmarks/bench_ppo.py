"""The PPO teacher beside sb3-contrib's RecurrentPPO: the time until 95% of episodes are won."""

import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.harness import Comparison, peer_python, run_apart
from gridlens.trajectories.layouts import draw_layouts
from gridlens.trajectories.ppo import SOLVED, Curve, Trainer
from gridlens.trajectories.settings import Dataset

TARGETS = {"memory": 20, "MiniGrid-Dynamic-Obstacles-5x5-v0": 2}
# The peer is stopped at so many times the target.
PATIENCE = 1.25


def has_learned(curve: Curve) -> bool:
    """The peer too is judged by its last 100 episodes, and a batch of ours may hold more."""
    if len(curve) < 2:
        return False
    episodes = (curve[-1]["steps"] - curve[-2]["steps"]) / curve[-1]["length"]
    return episodes >= 100 and curve[-1]["success"] >= SOLVED


def learn(task: str) -> dict[str, Any]:
    """The first call of a process."""
    torch.set_num_threads(1)
    dataset, started = Dataset(task=task, seed=8).taught_by("ppo"), time.perf_counter()
    trainer = Trainer(dataset, draw_layouts(dataset))
    while not has_learned(trainer.curve):
        assert not trainer.is_finished
        trainer.advance()
    return {"seconds": time.perf_counter() - started, "steps": trainer.steps}


def comparisons() -> Iterator[Comparison]:
    python = peer_python("ppo")
    for task, target in TARGETS.items():
        ours = run_apart(__name__, {"task": task})
        request = {"task": task, "seconds": PATIENCE * target * ours["seconds"]}
        peer = run_apart("benchmarks.ppo_peer", request, python)
        ending = "reached" if peer["success"] >= SOLVED else "was stopped at"
        yield Comparison(
            f"PPO to 95% on {task}",
            "sb3-contrib's RecurrentPPO",
            ours["seconds"],
            peer["seconds"],
            target,
            f"{ours['seconds']:.1f} s and {ours['steps']:,} steps; the peer {ending} "
            f"{peer['success']:.0%} after {peer['steps']:,} steps; one thread each",
        )


if __name__ == "__main__":
    print(json.dumps(learn(**json.load(sys.stdin))))

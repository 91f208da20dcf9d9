"""Episodes under attack, beside a plain loop over minigrid with a batched model."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch

from benchmarks.harness import HERE, Comparison, best_time
from gridlens.attacks.distractors import Distractors
from gridlens.core.seeds import generator
from gridlens.models.arena import PATIENCE, Arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.store import load_model
from gridlens.models.trials import Trial, begin
from gridlens.models.windows import history_windows
from gridlens.trajectories.tasks import stock_env

MODELS = HERE.parent / "tests/studies"
LAYOUTS, RETURN = 16, 0.96
PEER_BATCH = 256


def plain_loop(model: DecisionTransformer, trials: Sequence[Trial]) -> list[list[int]]:
    envs, found = [stock_env(model.card.task) for _ in range(PEER_BATCH)], []
    for first in range(0, len(trials), len(envs)):
        frames = [[begin(env, trial)] for env, trial in zip(envs, trials[first:], strict=False)]
        actions: list[list[int]] = [[] for _ in frames]
        running = list(range(len(frames)))
        for step in range(1, PATIENCE * model.card.max_time + 1):
            seen, taken = [frames[at] for at in running], [actions[at] for at in running]
            returns, texts = [[RETURN] * step] * len(running), [envs[at].mission for at in running]
            windows = history_windows(model.card, seen, taken, returns, texts)
            choices, running = (
                zip(running, model.decide(windows).argmax(1).tolist(), strict=True),
                [],
            )
            for index, action in choices:
                observation, _, terminated, truncated, _ = envs[index].step(action)
                frames[index].append(observation["image"])
                actions[index].append(action)
                running += [index] * (not terminated and not truncated)
            if not running:
                break
        found += actions
    return found


def comparisons() -> Iterator[Comparison]:
    torch.set_num_threads(1)
    yield beside_plain_loop("DoorKey-6x6", load_model(MODELS / "door_key.safetensors"), 5)
    yield beside_plain_loop("Fetch-5x5-N2", load_model(MODELS / "fetch.safetensors"), None)


def beside_plain_loop(task: str, model: DecisionTransformer, target: float | None) -> Comparison:
    arena, random = Arena(model, RETURN), generator(0, "benchmark")
    clean = arena.play([Trial(seed) for seed in arena.fresh_seeds(LAYOUTS)])
    tactic = Distractors(arena, clean)
    trials = [one for each in clean for one in tactic.grown(each.trial, tactic.tries, random)]
    peer_seconds, expected = best_time(partial(plain_loop, model, trials))
    seconds, played = best_time(lambda: Arena(model, RETURN).play(trials))
    assert [each.actions for each in played] == expected
    note = f"{len(trials):,} episodes of {sum(map(len, expected)):,} steps; one thread"
    work, peer = f"{task} with one distractor", "a plain loop with a batched model"
    return Comparison(work, peer, seconds, peer_seconds, target, note)

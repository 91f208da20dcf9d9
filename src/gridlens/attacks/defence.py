"""A copy of a model, trained to act under searched attacks as the model does without them."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax

from gridlens.attacks.distractors import Distractors
from gridlens.attacks.episodes import BUDGETS
from gridlens.attacks.fading import fade
from gridlens.attacks.tactics import Tactic
from gridlens.attacks.view_decoys import RIVALS, ViewDecoys
from gridlens.core.seeds import generator
from gridlens.models.arena import FIRST_FRESH_SEED, Arena
from gridlens.models.network import LAST_TOKEN, DecisionTransformer
from gridlens.models.trials import Played, Trial, windows_of
from gridlens.trajectories.layouts import layout_id

BATCH_SIZE, WARM_UP = 64, 50
IMPORTED_RATE = 1e-3  # a trained model gets the learning rate of its own recipe
# For each round and layout of the evaluation. If the task has more layouts to give than DIRECT,
# those are played with a wrong step.
LAYOUTS, DIRECT, UPDATES = 3, 2, 6
# For each layout of a round and each size of attack. A task with few layouts gets more.
TRIES, MOST_TRIES = 4, 96
# The clean policy is taught at this temperature, so that its close calls become clear ones.
TEMPERATURE = 0.25


class Lesson(NamedTuple):
    """At this step of an episode, act as in the clean one."""

    played: Played
    step: int
    logits: NDArray[Any]


def divergences(clean: Played, attacked: Played) -> NDArray[Any]:
    """By step: how far the attacked policy is from the clean one, as Kullback and Leibler's."""
    wanted = log_softmax(clean.logits[: len(attacked.logits)] / TEMPERATURE, axis=1)
    return (np.exp(wanted) * (wanted - log_softmax(attacked.logits, axis=1))).sum(axis=1)


def mined(tactic: Tactic, tries: int, random: np.random.Generator) -> Iterator[Lesson]:
    """Grow attacks along the clean routes, and teach the steps at which they do most."""
    worst = dict(tactic.clean)
    for _ in BUDGETS:
        groups = [
            [
                clean.replayed._replace(edits=trial.edits, mission=trial.mission)
                for trial in [
                    *tactic.promising(worst[seed], tries // 2, random),
                    *tactic.grown(worst[seed].trial, tries // 2, random),
                ]
            ]
            for seed, clean in tactic.clean.items()
        ]
        for clean, group in zip(
            tactic.clean.values(), tactic.arena.play_groups(groups), strict=True
        ):
            scored = [
                (divergences(clean, each), each) for each in group if each.outcome == clean.outcome
            ]
            scored.sort(key=lambda pair: -pair[0].max())
            for harm, each in scored:
                for step in {int(harm.argmax()), int(random.integers(len(harm)))}:
                    yield Lesson(each, step, clean.logits[step])
            worst[clean.trial.seed] = scored[0][1] if scored else clean


def teach(
    model: DecisionTransformer, optimiser: torch.optim.Optimizer, lessons: Sequence[Lesson]
) -> None:
    windows = windows_of(model.card, (each[:2] for each in lessons))
    wanted = model.items.new_tensor(np.array([each.logits for each in lessons]) / TEMPERATURE)
    logits = model(windows, LAST_TOKEN)[:, 0, : wanted.shape[1]]
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(logits, wanted.softmax(1)).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimiser.step()


def training_seeds(
    arena: Arena, tested: Sequence[int], count: int, random: np.random.Generator
) -> list[int]:
    """Of distinct layouts, none of which is tested unless the task has too few others."""

    def by_layout(seeds: Sequence[int]) -> dict[int, int]:
        found = {}
        for seed in seeds:
            arena.env.reset(seed=seed)
            found[layout_id(arena.env)] = seed
        return found

    drawn, barred = (
        by_layout(random.integers(FIRST_FRESH_SEED, size=4 * count).tolist()),
        by_layout(tested),
    )
    others = [seed for layout, seed in drawn.items() if layout not in barred]
    return (others if 2 * len(others) > len(tested) else [*drawn.values()])[:count]


def detour(played: Played, random: np.random.Generator) -> Trial:
    """The episode with one wrong step, so that the copy also learns the way back from one."""
    step = int(random.integers(len(played.actions)))
    wrong = int(random.choice(played.logits[step].argsort()[:-1][-RIVALS:]))
    return played.trial._replace(opening=(*played.actions[:step], wrong))


def fade_distractors(model: DecisionTransformer, arena: Arena, seeds: Sequence[int]) -> None:
    episodes = arena.play([Trial(seed) for seed in seeds])
    tactic = Distractors(arena, [each for each in episodes if each.won])
    things = {(each.object, each.colour or "") for some in tactic.edits.values() for each in some}
    fade(model, np.concatenate([each.frames for each in episodes]), things)


def defended(
    arena: Arena, kinds: Sequence[type[Tactic]], returns: Sequence[float], layouts: int, rounds: int
) -> DecisionTransformer:
    """Each round attacks the copy on new layouts, and then trains it on all lessons so far."""
    model, random = copy.deepcopy(arena.model).requires_grad_(True), generator(0, "defence")
    recipe, tested = model.card.origin.get("recipe", {}), arena.fresh_seeds(layouts)
    rate = recipe.get("learning_rate", IMPORTED_RATE)
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0)
    if "steps" in recipe:  # the copy trains about as long as the original did, at most
        layouts = min(layouts, recipe["steps"] // (rounds * UPDATES) + 1)
    updates, direct = UPDATES * layouts, DIRECT * layouts
    total = rounds * updates
    # A full first step would wipe out a cue that took long to learn.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP, 1) * (1 - step / total)
    )
    plain, hard = list[Lesson](), list[Lesson]()
    if Distractors in kinds:
        fade_distractors(model, arena, training_seeds(arena, tested, layouts, random))
    for _ in range(rounds):
        seeds = training_seeds(arena, tested, LAYOUTS * layouts, random)
        student = Arena(model, arena.rtg)
        for rtg in returns:
            episodes = arena.play([Trial(seed, rtg=rtg) for seed in seeds])
            episodes[direct:] = arena.play([detour(each, random) for each in episodes[direct:]])
            ended = [each for each in episodes if each.outcome != "time_out"]
            plain += [Lesson(each, *pair) for each in ended for pair in enumerate(each.logits)]
            tries = min(TRIES * LAYOUTS * layouts // len(seeds), MOST_TRIES)
            for kind in kinds if ended else []:
                # Aiming decoys takes dozens of episodes in each layout.
                routes = ended[:layouts] if kind is ViewDecoys else ended
                hard += mined(kind(student, routes), tries, random)
        for _ in range(updates * bool(hard)):
            shares = (plain, BATCH_SIZE // 4), (hard, 3 * BATCH_SIZE // 4)
            teach(
                model,
                optimiser,
                [some[at] for some, size in shares for at in random.integers(len(some), size=size)],
            )
            schedule.step()
    return model.requires_grad_(False)

"""The decisions that matter: those that a change to the world, mission or return reverses."""

import logging
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlens.core.seeds import generator
from gridlens.models.arena import Arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.trials import Played, windows_of
from gridlens.models.windows import Windows, data_windows
from gridlens.studies.dependencies import find_dependencies
from gridlens.trajectories.steps import Steps
from gridlens.trajectories.vocabulary import ACTIONS


class Decisions(NamedTuple):
    """Windows, each with the action that the model takes next and one that it does not."""

    windows: Windows
    action: NDArray[Any]
    alternative: NDArray[Any]
    # Where they were found, if a change reverses them.
    layout_seed: list[int] | None = None

    def table(self) -> pd.DataFrame:
        count = len(self.windows)
        return pd.DataFrame(
            {
                "decision": np.arange(count),
                "layout_seed": pd.Series(self.layout_seed, range(count), "Int64"),
                "action": np.take(ACTIONS, self.action),
                "alternative": np.take(ACTIONS, self.alternative),
            }
        )


def top_two(model: DecisionTransformer, windows: Windows) -> Decisions:
    """The likeliest action in each window, against the next."""
    action, alternative = model.decide(windows).topk(2).indices.numpy().T
    return Decisions(windows, action, alternative)


def random_windows(model: DecisionTransformer, steps: Steps, count: int) -> Windows:
    """Ending on steps that are drawn evenly from the whole dataset."""
    rows = generator(0, "random windows").integers(len(steps.frame), size=count)
    episodes = steps.first.searchsorted(rows, "right") - 1
    return data_windows(model.card, steps, episodes, rows - steps.first[episodes])


def reversed_decisions(arena: Arena, layouts: int) -> Decisions | None:
    """In each episode, the one to which the dependencies that matter do most."""
    _, pairs, tables = find_dependencies(arena, layouts, [])
    ranking = tables["dependencies"]
    matter = set(ranking["dependency"][ranking["matters"]])
    episodes: dict[int, Played] = {}
    shifts: dict[int, dict[tuple[int, int], float]] = defaultdict(lambda: defaultdict(float))
    for pair in pairs:
        if pair.step is not None and pair.change.dependency in matter:
            episodes[seed := pair.clean.trial.seed] = pair.clean
            instead = int(pair.changed.logits[pair.step].argmax())
            shifts[seed][pair.step, instead] += pair.shift
    if not episodes:
        return None
    strongest = [max(each, key=each.__getitem__) for each in shifts.values()]
    steps, alternatives = zip(*strongest, strict=True)
    chosen = list(zip(episodes.values(), steps, strict=True))
    windows = windows_of(arena.card, chosen)
    actions = np.array([each.actions[step] for each, step in chosen])
    return Decisions(windows, actions, np.array(alternatives), list(episodes))


def decisions_that_matter(
    model: DecisionTransformer, arena: Arena | None, steps: Steps, layouts: int
) -> Decisions:
    """Where the task cannot be played, or no change matters, random steps of the data stand in."""
    if arena and (found := reversed_decisions(arena, layouts)):
        return found
    why = "no dependency beats its control" if arena else "its task cannot be played here"
    logging.getLogger("gridlens").warning(f"{why}, so the decisions are random steps of its data")
    return top_two(model, random_windows(model, steps, layouts))

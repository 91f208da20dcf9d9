"""How far from empty floor a model sees each thing that a cell can hold."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from gridlens.attacks.distractors import KINDS
from gridlens.models.network import DecisionTransformer
from gridlens.models.trials import Played, windows_of
from gridlens.trajectories.frames import BACKGROUND, FLOOR, cell_edit, shows
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS, STATES

SALIENCE = ["model", "object", "colour", "state", "in_task", "x", "y", "distance"]


@torch.no_grad()
def salience(models: Mapping[str, DecisionTransformer], clean: Sequence[Played]) -> pd.DataFrame:
    """For the objects that the clean episodes show and for all distractors, at each cell.

    A cell is embedded whole, with its colour and state. A mission changes what it adds to the
    token, so the distance is the mean over the episodes' missions.
    """
    frames = np.concatenate([each.frames for each in clean])
    own = set(map(tuple, frames[~shows(frames, BACKGROUND)].tolist()))
    added = {tuple(cell_edit(*thing).tolist()) for thing in itertools.product(KINDS, COLOURS)}
    things, size = sorted(own | added), frames.shape[1]
    which, x, y = np.indices((len(things), size, size)).reshape(3, -1)
    cells, rows = np.array(things)[which], []
    floor = np.broadcast_to(FLOOR, cells.shape)
    for name, model in models.items():
        missions = np.unique(windows_of(model.card, ((each, 0) for each in clean)).words, axis=0)
        gaps = (
            model.embed_cells(cells, x, y, words) - model.embed_cells(floor, x, y, words)
            for words in missions
        )
        distances = torch.stack([gap.norm(dim=1) for gap in gaps]).mean(0).tolist()
        for (kind, colour, state), *rest in zip(cells, x, y, distances, strict=True):
            thing = OBJECTS[kind], COLOURS[colour], STATES[state]
            rows.append((name, *thing, (kind, colour, state) in own, *rest))
    return pd.DataFrame(rows, columns=SALIENCE)

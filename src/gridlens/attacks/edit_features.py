"""What is known of a single edit before it is played: its embedding, and how it will be seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.attacks.slopes import slopes
from gridlens.attacks.tactics import Tactic
from gridlens.core.vectors import unit
from gridlens.models.trials import Edit, windows_of
from gridlens.trajectories.frames import BACKGROUND, FLOOR, cell_edit, edited_cells, shows

EMBEDDING = ["distance", "likeness", "push"]
EXPOSURE = ["sightings", "nearest", "first_seen", "closest_call"]


def edit_features(tactic: Tactic, seed: int, edits: Sequence[Edit]) -> dict[str, NDArray[Any]]:
    """By edit. Each is taken along the layout's clean route, at the sighting where it is most."""
    clean, model = tactic.clean[seed], tactic.arena.model
    frames, context = np.array(clean.frames), model.card.architecture.context
    windows = windows_of(model.card, ((clean, step) for step in range(len(frames))))
    places = [tactic.sightings(seed, edit) for edit in edits]
    counts = np.array(list(map(len, places)))
    owner, firsts = np.arange(len(edits)).repeat(counts), counts.cumsum() - counts
    step, x, y = np.concatenate(places).T

    def embedded(cells: NDArray[Any]) -> NDArray[Any]:
        cells = np.broadcast_to(cells, (len(step), 3))
        return model.embed_cells(cells, x, y, windows.words[0]).numpy(force=True)

    old = frames[step, x, y]
    numbers = np.array([cell_edit(edit.object, edit.colour) for edit in edits])
    new, floor = embedded(edited_cells(old, numbers[owner])), embedded(FLOOR)
    own = np.unique(frames[~shows(frames, BACKGROUND)], axis=0)
    cosines = [(unit(new - floor) * unit(embedded(each) - floor)).sum(axis=1) for each in own]

    def lead(logits: Tensor) -> Tensor:
        """Of the other actions together, over the one that is taken."""
        taken = torch.eye(tactic.arena.choices, dtype=torch.bool)[clean.actions].to(logits.device)
        logits = logits[:, : tactic.arena.choices]
        return logits.masked_fill(taken, -torch.inf).logsumexp(1) - logits[taken]

    slope, shift = slopes(model, windows, lead).numpy(force=True), new - embedded(old)
    second, best = np.sort(clean.logits)[:, -2:].T
    # By edit and step. A sighting stays in the window for `context` steps.
    pushes = np.zeros((len(edits), len(frames)))
    remembered = np.zeros_like(pushes, bool)
    for later in range(min(context, len(frames))):
        within = step + later < len(frames)
        at = owner[within], step[within] + later
        pushes[at] += (slope[at[1], -1 - later] * shift[within]).sum(axis=1)
        remembered[at] = True

    size = frames.shape[1]
    return {
        "distance": np.maximum.reduceat(np.linalg.norm(new - floor, axis=1), firsts),
        "likeness": np.maximum.reduceat(np.max(cosines or [0.0 * x], axis=0), firsts),
        "push": np.where(remembered, pushes, -np.inf).max(axis=1),
        "sightings": counts,
        "nearest": np.minimum.reduceat(np.abs(x - size // 2) + size - 1 - y, firsts),
        "first_seen": step[firsts] / len(frames),
        "closest_call": np.where(remembered, best - second, np.inf).min(axis=1),
    }

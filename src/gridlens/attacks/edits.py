"""Every single-cell edit of a study's walk, and the model's decision under sets of them."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.attacks.settings import Kind
from gridlens.models.network import LAST_TOKEN, Inputs, Past
from gridlens.models.trials import Edit
from gridlens.studies.channels import decoy_edit
from gridlens.studies.experiment import Experiment
from gridlens.studies.factors import observation_token
from gridlens.trajectories.frames import EDIT_KINDS, KEEP, Frames, edit_of_kind, edited_cells, put
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS

# Pads a set of edits to the width of its array.
NO_EDIT = -1
# Activations in a batch. Larger batches fall out of the processor's cache.
BATCH_VALUES = 2**17
STEMS_AT_ONCE = 512
EDITS_AT_ONCE = 8192


def edit_table(experiment: Experiment, objects: Sequence[str]) -> pd.DataFrame:
    """One row an edit, by frame. A `decoy` puts one of `objects` where every scenario has room."""
    _, count, size, *_ = experiment.frames.shape
    frames = [frame for frame in range(count) if experiment.position(frame) >= 0]
    things = [(name, each) for name, kind in EDIT_KINDS.items() for each in kind.objects]
    things += [("channel", name) for name in experiment.study.decoys if name not in OBJECTS]
    places = pd.DataFrame(
        itertools.product(frames, range(size), range(size)), columns=["frame", "x", "y"]
    )
    edits = places.merge(pd.DataFrame(things, columns=["kind", "object"]), how="cross")
    kind = edits["kind"].map(list(EDIT_KINDS).index)
    rooms = np.array([experiment.room(name) for name in EDIT_KINDS])
    room = rooms[kind, edits["frame"], edits["x"], edits["y"]]
    return edits.assign(decoy=room & edits["object"].isin(objects))


class Edits:
    """Edits are named by their row of `table`. A set holds at most one edit of each place."""

    def __init__(self, experiment: Experiment, objects: Sequence[str] | None = None) -> None:
        self.experiment, self.model = experiment, experiment.model
        study = experiment.study
        self.table = edit_table(experiment, objects or [*study.decoys, *study.carried_by])
        self.frame, self.x, self.y = self.table[["frame", "x", "y"]].to_numpy().T
        self.place = np.ravel_multi_index(
            (self.frame, self.x, self.y), experiment.frames.shape[1:4]
        )
        self.token = observation_token(experiment, self.frame)
        things = self.table.groupby(["kind", "object"])
        numbers = [
            decoy_edit(study, name)
            if kind == "channel" and name in study.decoys
            else edit_of_kind(kind, name, experiment.frames)
            for (kind, name), _ in things
        ]
        self.numbers = np.array(numbers)[things.ngroup()]
        windows = experiment.windows()
        self.words = windows.words
        with torch.inference_mode():
            self.streams = self.model.embed(Inputs.of(windows, self.device))

    @property
    def device(self) -> torch.device:
        return self.model.items.device

    def decoys(self, kind: Kind, frame: int | None = None) -> NDArray[Any]:
        chosen = (self.table["decoy"] & (self.table["kind"] == kind)).to_numpy()
        return np.flatnonzero(chosen if frame is None else chosen & (self.frame == frame))

    def pairs(self, edits: NDArray[Any]) -> NDArray[Any]:
        """Every pair of `edits` at two places, the earlier first."""
        pairs = np.sort(edits)[np.column_stack(np.triu_indices(len(edits), 1))]
        return pairs[self.place[pairs[:, 0]] != self.place[pairs[:, 1]]]

    def apart(self, edits: NDArray[Any]) -> NDArray[Any]:
        """The first of `edits` at each place, in their order."""
        return edits[np.sort(np.unique(self.place[edits], return_index=True)[1])]

    def describe(self, edits: NDArray[Any]) -> str:
        return "; ".join(
            f"{row.object} ({row.x},{row.y}) in frame {row.frame}"
            for row in self.table.iloc[np.sort(edits)].itertuples()
        )

    def shown(self, image: Frames, frame: int, edits: NDArray[Any]) -> Frames:
        """A copy of `image` with those of `edits` that belong to this frame."""
        here = edits[self.frame[edits] == frame]
        return put(image, (self.x[here], self.y[here]), self.numbers[here])

    def in_play(self, edits: NDArray[Any]) -> list[Edit]:
        rows = np.column_stack([self.x, self.y, self.frame, self.numbers])[edits].tolist()
        return [
            Edit(
                x, y, OBJECTS[kind], None if paint == KEEP else COLOURS[paint], step, max(state, 0)
            )
            for x, y, step, kind, paint, state in rows
        ]

    def shifts(self, scenario: int, edits: NDArray[Any]) -> Tensor:
        """What each edit adds to its observation's embedding, which is a sum over cells."""
        parts = []
        for part in np.array_split(edits, len(edits) // EDITS_AT_ONCE + 1):
            x, y, words = self.x[part], self.y[part], self.words[scenario]
            old = self.experiment.frames[scenario, self.frame[part], x, y]
            new = np.where((part == NO_EDIT)[:, None], old, edited_cells(old, self.numbers[part]))
            added, removed = (self.model.embed_cells(each, x, y, words) for each in (new, old))
            parts.append(added - removed)
        return torch.cat(parts)

    @cached_property
    def moves(self) -> NDArray[Any]:
        """By scenario and edit: how far it moves its observation along the cue's direction."""
        every = np.arange(len(self.table))
        shifts = (self.shifts(scenario, every) for scenario in range(len(self.streams)))
        return np.array([each.numpy(force=True) @ self.experiment.direction for each in shifts])

    @torch.inference_mode()
    def logit_diff(self, scenario: int, sets: NDArray[Any]) -> NDArray[np.float32]:
        """The decision under each row of `sets`.

        Neighbouring rows that differ only in their last edit share a stem. Its tokens before that
        edit are computed once, so a row costs only the tokens from its last edit on.
        """
        used, index = np.unique(sets, return_inverse=True)
        shifts, token = self.shifts(scenario, used), self.token[used]
        begins = np.ones(len(sets), bool)
        begins[1:] = (sets[1:, :-1] != sets[:-1, :-1]).any(axis=1)
        firsts, stem = np.flatnonzero(begins), begins.cumsum() - 1
        found = np.empty(len(sets), np.float32)
        for low in range(0, len(firsts), STEMS_AT_ONCE):
            stems = index[firsts[low : low + STEMS_AT_ONCE], :-1]
            streams = self.streams[scenario].repeat(len(stems), 1, 1)
            for column in stems.T:
                streams[np.arange(len(stems)), token[column]] += shifts[column]
            past: Past = []
            self.model.transform(streams, LAST_TOKEN, past=past)
            rows = np.arange(*stem.searchsorted([low, low + STEMS_AT_ONCE]))
            last = token[index[rows, -1]]
            for start in np.unique(last).tolist():
                alike = rows[last == start]
                # Gathering from dense copies is faster than from views.
                needed = slice(stem[alike[-1]] - low + 1)
                before = [each[:, needed, :, :start].contiguous() for each in past]
                rests = streams[needed, start:].contiguous()
                size = max(1, BATCH_VALUES // max(rests[0].numel(), 4 * shifts.shape[1]))
                for batch in np.array_split(alike, -(-len(alike) // size)):
                    added = shifts[index[batch, -1]]
                    found[batch] = self.continued(rests, before, stem[batch] - low, added)
        return found

    def continued(self, rests: Tensor, past: Past, stems: NDArray[Any], shifts: Tensor) -> Any:
        """Decisions for the given stems, with `shifts` added to the first token after `past`."""
        chosen = torch.as_tensor(stems, device=self.device)
        residual = rests.index_select(0, chosen)
        residual[:, 0] += shifts
        if len(rests) > 1:
            past = [each.index_select(1, chosen) for each in past]
        logits = self.model.transform(residual, LAST_TOKEN, past=past)
        return self.experiment.compared(logits[:, 0]).numpy(force=True)

    def everywhere(self, sets: NDArray[Any], scenarios: Any = None) -> NDArray[np.float32]:
        """Logit differences by set and scenario."""
        scenarios = range(len(self.streams)) if scenarios is None else scenarios
        return np.column_stack([self.logit_diff(scenario, sets) for scenario in scenarios])


def padded(sets: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Sets of different sizes as one array."""
    rows = np.full((len(sets), max([1, *map(len, sets)])), NO_EDIT)
    for row, edits in zip(rows, sets, strict=True):
        row[len(row) - len(edits) :] = edits
    return rows

"""A model's decisions in play. Each frame is embedded once, and each window is decided once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gridlens.models.missions import encode_missions
from gridlens.models.network import LAST_TOKEN, DecisionTransformer, Hook, Inputs, unhooked
from gridlens.models.windows import PADDING, known_times
from gridlens.trajectories.frames import Frames

MOST_REMEMBERED = 200_000  # of frames, and of decisions
# oneDNN takes milliseconds to set up each new shape, so a batch is filled up to a multiple of this.
ROUND_BATCH = 16
BATCH_VALUES = 2**17  # in the stream, so that a batch stays in the processor's cache


def keys_of(rows: NDArray[Any]) -> list[bytes]:
    flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
    return flat.view(f"V{flat[0].nbytes}").ravel().tolist()


def batches(count: int, size: int) -> list[NDArray[Any]]:
    """The indices below `count`, and then the last one again."""
    indices = np.arange(count + -count % ROUND_BATCH).clip(max=count - 1)
    return [indices[at : at + size] for at in range(0, count, size)]


def written(table: Tensor, at: int, rows: Tensor) -> Tensor:
    """`table` with `rows` from `at` on. It doubles when it is full."""
    if at + len(rows) > len(table):
        table = torch.cat([table[:at], table.new_empty(at + len(rows), *table.shape[1:])])
    table[at : at + len(rows)] = rows
    return table


class Decisions:
    """The model's weights must not change while this is in use. `hook` sees the blocks."""

    def __init__(self, model: DecisionTransformer, hook: Hook = unhooked) -> None:
        self.model, self.hook, shape = model, hook, model.card.architecture
        fitting = BATCH_VALUES // (shape.tokens * shape.width * ROUND_BATCH)
        self.batch_size = ROUND_BATCH * max(fitting, 1)
        self.frames: list[Frames] = []
        self.frame_ids: dict[bytes, int] = {}
        self.mission_ids: dict[str, int] = {}
        self.decided: dict[bytes, int] = {}
        # By those ids.
        self.embedded, self.missions = model.items.new_empty(2, 0, shape.width)
        size = model.card.task.view_size
        self.shown = model.items.new_empty(0, size, size, 3, dtype=torch.uint8)
        self.logits = torch.empty(0, model.card.actions)

    @property
    def is_full(self) -> bool:
        return max(len(self.frames), len(self.decided)) > MOST_REMEMBERED

    def tensor(self, values: NDArray[Any], dtype: torch.dtype = torch.long) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=self.model.items.device)

    @torch.inference_mode()
    def add_frames(self, frames: Frames) -> list[int]:
        ids, known = self.frame_ids, len(self.frames)
        found = [ids.setdefault(key, len(ids)) for key in keys_of(frames)]
        if len(ids) > known:
            new = frames[list({at: row for row, at in enumerate(found) if at >= known}.values())]
            self.frames += list(new)
            shown = self.tensor(new, torch.uint8)
            parts = [self.model.embed_frames(shown[rows]) for rows in batches(len(new), 64)]
            self.shown = written(self.shown, known, shown)
            self.embedded = written(self.embedded, known, torch.cat(parts))
        return found

    @torch.inference_mode()
    def add_missions(self, texts: Sequence[str]) -> NDArray[Any]:
        if self.model.mission is None:
            return np.zeros(len(texts), int)
        ids, known = self.mission_ids, len(self.mission_ids)
        if new := [text for text in dict.fromkeys(texts) if text not in ids]:
            words = encode_missions(self.model.card.words, new, mark_unknown=True)
            self.missions = written(self.missions, known, self.model.mission(self.tensor(words)))
            ids.update({text: at for at, text in enumerate(new, known)})
        return np.array([ids[text] for text in texts])

    def forward(self, recent: NDArray[Any], mission: NDArray[Any], time: NDArray[Any]) -> Tensor:
        frame, action = self.tensor(recent[..., :2].astype(np.intp)).unbind(2)
        used = frame.flatten().clamp(min=0)
        places = torch.arange(len(used), device=used.device).view_as(frame)
        inputs = Inputs(
            self.shown.index_select(0, used),
            places.masked_fill(frame == PADDING, PADDING),
            action,
            self.tensor(recent[..., 2], torch.float32),
            self.tensor(time).expand_as(frame),
            # The reader gets one word, and its result is replaced by the one that is remembered.
            torch.zeros_like(frame[:, :1]),
        )
        stream = self.model.tokens(
            inputs,
            self.embedded.index_select(0, used),
            lambda site, x: self.missions[self.tensor(mission)] if site == "mission" else x,
        )
        return self.model.transform(stream, LAST_TOKEN, self.hook)[:, 0].cpu()

    @torch.inference_mode()
    def decide(self, recent: NDArray[Any], mission: NDArray[Any], step: int) -> NDArray[Any]:
        """Each episode's row of `logits`, from its last steps' frames, actions and returns."""
        ids, known = self.decided, len(self.decided)
        time = known_times(self.model.card, step + np.arange(1 - recent.shape[1], 1))
        # The first and last time give those between.
        ends = np.broadcast_to(time[[0, -1]], (len(recent), 2))
        keys = keys_of(np.column_stack([recent.reshape(len(recent), -1), ends, mission]))
        found = [ids.setdefault(key, len(ids)) for key in keys]
        if len(ids) > known:
            new = list({at: row for row, at in enumerate(found) if at >= known}.values())
            recent, mission = recent[new], mission[new]
            parts = batches(len(new), self.batch_size)
            logits = torch.cat([self.forward(recent[rows], mission[rows], time) for rows in parts])
            self.logits = written(self.logits, known, logits)
        return np.array(found)

"""One decision, made again many times over with parts of the network or its input changed."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gridlens.models.network import LAST_TOKEN, DecisionTransformer, Hook
from gridlens.models.windows import Windows

TRIALS_AT_ONCE = 128


@dataclass(frozen=True)
class Choice:
    model: DecisionTransformer
    window: Windows  # just one
    action: int
    alternative: int

    def logit_diffs(self, removed: Tensor, hook_for: Callable[[Tensor], Hook]) -> Tensor:
        """For each row of `removed`, which says how much of each part to take away, from 0 to 1."""
        logits = torch.cat(
            [
                self.model(self.window[[0] * len(rows)], LAST_TOKEN, hook_for(rows))[:, 0]
                for rows in removed.split(TRIALS_AT_ONCE)
            ]
        )
        return logits[:, self.action] - logits[:, self.alternative]

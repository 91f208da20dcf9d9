"""How a model's choice moves with the embeddings of the observations in its window."""

from collections.abc import Callable

import torch
from torch import Tensor

from gridlens.models.network import LAST_TOKEN, DecisionTransformer
from gridlens.models.windows import Windows


def slopes(
    model: DecisionTransformer, windows: Windows, lead: Callable[[Tensor], Tensor]
) -> Tensor:
    """By window, step and feature: the gradient of `lead`, a number from each window's logits."""
    shift = model.items.new_zeros(*windows.frame.shape, model.items.shape[1]).requires_grad_()
    with torch.enable_grad():
        logits = model(
            windows, LAST_TOKEN, lambda site, x: x + shift if site == "observation" else x
        )
        return torch.autograd.grad(lead(logits[:, 0]).sum(), shift)[0]

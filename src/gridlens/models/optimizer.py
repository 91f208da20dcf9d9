"""AdamW with gradient clipping, in a few calls however many weights a model has."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

BETAS = 0.9, 0.98
EPSILON = 1e-8
MAX_NORM = 1.0


class ClippedAdamW:
    """Holds the gradient and each moment in one flat buffer.

    `torch.optim.AdamW` runs the same kernel, but takes a second to load, and its bookkeeping takes
    longer than a small model's update. Nothing here waits for a GPU, so a CUDA graph can record it.
    """

    def __init__(self, decayed: Sequence[Tensor], others: Sequence[Tensor], decay: float) -> None:
        self.weights = [*decayed, *others]
        self.groups = [(slice(len(decayed)), decay), (slice(len(decayed), None), 0.0)]
        sizes, zeros = [weight.numel() for weight in self.weights], self.weights[0].new_zeros
        self.gradient, self.mean, self.square = (zeros(sum(sizes)) for _ in range(3))
        self.rate, self.updates = zeros(()), zeros(len(sizes))

        def by_weight(flat: Tensor) -> list[Tensor]:
            return list(map(Tensor.view_as, flat.split(sizes), self.weights))

        self.gradients, self.counts = by_weight(self.gradient), list(self.updates)
        self.means, self.squares = by_weight(self.mean), by_weight(self.square)

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor]) -> None:
        """Take a step, given a gradient for each of `weights`."""
        torch.cat([each.flatten() for each in gradients], out=self.gradient)
        self.gradient *= (MAX_NORM / (self.gradient.norm() + 1e-6)).clamp(max=1)
        for group, decay in self.groups:
            adamw(
                self.weights[group],
                self.gradients[group],
                self.means[group],
                self.squares[group],
                [],
                self.counts[group],
                fused=True,
                capturable=self.rate.is_cuda,
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=self.rate,
                weight_decay=decay,
                eps=EPSILON,
                maximize=False,
            )

    def state(self) -> dict[str, Tensor]:
        """The tensors that a step changes besides the weights; not copies."""
        return {f"optimizer/{name}": getattr(self, name) for name in ("mean", "square", "updates")}

"""Float32 matrix products through oneDNN, which can be twice as fast as torch's default BLAS.

These are the project's only private torch operators, the ones that `torch.compile` emits on a
CPU. The public route, `Tensor.to_mkldnn`, copies each operand and cannot pack a weight once.
A torch that lacks one of them gets `torch.nn.functional.linear`.
"""

from typing import Any

import torch
from torch import Tensor, nn

# In multiplications. Below this, setting up oneDNN's kernel costs more than it saves.
FAST_FROM = 2**20
PRIVATE_OPERATORS = ("_linear_pointwise", "_reorder_linear_weight")


def is_available() -> bool:
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in {"AVX2", "AVX512"}
        and all(hasattr(torch.ops.mkldnn, name) for name in PRIVATE_OPERATORS)
    )


AVAILABLE = is_available()


def applies(*tensors: Tensor) -> bool:
    return (
        AVAILABLE
        and not torch.is_autocast_enabled("cpu")
        and all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors)
    )


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool = False) -> Tensor:
    # The operator reads the bias as if it were contiguous.
    bias = None if bias is None else bias.contiguous()
    return torch.ops.mkldnn._linear_pointwise.default(
        x, weight, bias, "relu" if relu else "none", [], ""
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """`torch.nn.functional.linear`, and ReLU if asked. Autograd gets the plain operators."""
    operands = (x, weight) if bias is None else (x, weight, bias)
    if (
        x.numel() * len(weight) < FAST_FROM
        or not applies(*operands)
        or (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in operands))
    ):
        product = nn.functional.linear(x, weight, bias)
        return product.relu() if relu else product
    # oneDNN has fast kernels only for a dense weight, stored by rows or by columns.
    return onednn(x, weight if weight.T.is_contiguous() else weight.contiguous(), bias, relu)


def transposed(matrix: Tensor) -> Tensor:
    """`matrix.T`, and contiguous if oneDNN would need it so."""
    if not (matrix.numel() and matrix.is_contiguous() and applies(matrix)):
        return matrix.T
    # Shuffling one pixel's channels is the same copy as `contiguous` makes, but vectorised.
    pixel = matrix.view(1, 1, 1, -1).permute(0, 3, 1, 2)
    return nn.functional.channel_shuffle(pixel, len(matrix)).view(-1, len(matrix))


def outer_products(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`. oneDNN needs its first factor by rows, so the narrower one goes there."""
    if right.shape[1] < left.shape[1] and applies(left, right):
        return transposed(linear(transposed(right), left.T))
    return linear(transposed(left), right.T)


class FastLinear(torch.autograd.Function):
    """A linear layer whose backward products also take the fast route."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool = False
    ) -> Tensor:
        output = linear(x, weight, bias, relu)
        context.save_for_backward(x, weight, output if relu else None)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, rectified = context.saved_tensors
        for_x, for_weight, for_bias = context.needs_input_grad[:3]
        if rectified is not None:
            gradient = torch.ops.aten.threshold_backward.default(gradient, rectified, 0)
        by_x = linear(gradient, weight.T) if for_x else None
        rows = gradient.flatten(end_dim=-2)
        by_weight, x = None, x.flatten(end_dim=-2)
        if for_weight:
            # In the weight's own layout.
            by_rows = weight.is_contiguous()
            by_weight = outer_products(rows, x) if by_rows else outer_products(x, rows).T
        return by_x, by_weight, rows.sum(0) if for_bias else None, None


class PackedLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
        context.packed = packed
        return onednn(x, packed, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return linear(gradient, context.packed.to_dense().T), None, None


class FixedLinear(nn.Module):
    """A layer whose weight never changes, so it is packed once. Gradients reach only the input."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.bias = None if bias is None else bias.detach()
        self.weight = weight.detach()
        if applies(weight):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return PackedLinear.apply(x, self.weight, self.bias)
        return nn.functional.linear(x, self.weight, self.bias)

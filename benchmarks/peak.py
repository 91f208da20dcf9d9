"""The most float32 arithmetic that this processor's matrix products reach."""

from functools import partial

import torch

from benchmarks.harness import best_time
from gridlens.core.matmul import FixedLinear

SIZES = (512, 1024, 2048)
# Operations spent on each size and library.
WORK = 2e10


@torch.inference_mode()
def peak_flops() -> float:
    """Operations a second at torch's present thread count; a multiply-add counts as two.

    It is the best single product of square matrices, by torch's BLAS or by oneDNN with the weight
    packed beforehand. Measuring takes about two seconds of one core.
    """
    rates = []
    for size in SIZES:
        x, weight = torch.randn(2, size, size)
        operations = 2 * size**3
        for product in (partial(torch.mm, x, weight), partial(FixedLinear(weight), x)):
            seconds, _ = best_time(product, max(2, round(WORK / operations)))
            rates.append(operations / seconds)
    return max(rates)

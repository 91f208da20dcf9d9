"""The shortcuts of a training step, against torch's own layers and optimizer."""

import pytest
import torch
from torch.nn import functional

from gridlens.core.matmul import FastLinear
from gridlens.models import network
from gridlens.models.network import Inputs
from gridlens.models.optimizer import ClippedAdamW
from gridlens.models.settings import Recipe
from gridlens.models.trainer import Trainer, action_loss
from gridlens.models.training import Workspace


def plain_linear(x, weight, bias, relu=False):
    product = functional.linear(x, weight, bias)
    return product.relu() if relu else product


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mlp": "gated", "context": 3, "shared_channels": True},
        {"layer_norm": "none", "activation": "gelu", "layers": 3},
    ],
)
def test_loss_and_gradients_equal_those_of_a_plain_pass(steps, options, monkeypatch):
    trainer = Trainer(steps, Recipe(**options, device="cpu"), seed=0)

    def outcome(inputs):
        loss = action_loss(trainer.logits(inputs), inputs)
        return loss, *torch.autograd.grad(loss, trainer.optimizer.weights)

    fast = outcome(trainer.batch(0))
    monkeypatch.setattr(FastLinear, "apply", plain_linear)
    monkeypatch.setattr(network, "SOFTMAX_ROW", 0)
    plain = outcome(Inputs.of(trainer.batches.training(0)))
    torch.testing.assert_close(fast, plain, atol=2e-6, rtol=1e-4)


def test_the_optimizer_equals_torchs_with_clipping():
    torch.manual_seed(0)
    ours = [torch.randn(shape) for shape in [(5, 7), (7, 3), (7,), (2, 1, 3)]]
    theirs = [weight.clone() for weight in ours]
    optimizer = ClippedAdamW(ours[:2], ours[2:], decay=0.3)
    groups = [{"params": theirs[:2], "weight_decay": 0.3}, {"params": theirs[2:]}]
    reference = torch.optim.AdamW(groups, lr=0.1, betas=(0.9, 0.98), weight_decay=0)
    optimizer.rate.fill_(0.1)
    for size in (0.01, 10, 0.1, 1):
        for weight in theirs:
            weight.grad = size * torch.randn_like(weight)
        optimizer.descend([weight.grad for weight in theirs])
        torch.nn.utils.clip_grad_norm_(theirs, 1.0)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_a_run_resumes_exactly_between_batches_drawn_ahead(steps, tmp_path):
    first, second = (Trainer(steps, Recipe(device="cpu"), seed=0) for _ in range(2))
    for _ in range(3):
        first.advance()
    Workspace(tmp_path, "run").save(first, [])
    Workspace(tmp_path, "run").resume(second)
    for _ in range(16):
        first.advance(), second.advance()
    torch.testing.assert_close(first.state(), second.state(), atol=0, rtol=0)

"""The shortcuts of a training step, against torch's own layers and optimizer."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from gridlens.core.matmul import FastLinear
from gridlens.models import network
from gridlens.models.attention import CompiledAttention
from gridlens.models.network import EVERY_TOKEN, LAST_TOKEN, OBSERVATION_TOKENS, Inputs
from gridlens.models.optimizer import ClippedAdamW
from gridlens.models.settings import Recipe
from gridlens.models.trainer import Trainer, action_loss
from gridlens.models.training import Workspace


@pytest.mark.parametrize("size", [32, 5])
@settings(deadline=None, max_examples=25)
@given(
    windows=st.integers(1, 4),
    tokens=st.integers(2, 40),
    heads=st.integers(1, 3),
    wanted=st.sampled_from([EVERY_TOKEN, OBSERVATION_TOKENS, LAST_TOKEN, slice(1)]),
)
def test_compiled_attention_equals_torchs(size, windows, tokens, heads, wanted):
    torch.manual_seed(0)
    width = heads * size
    joined = (2 * torch.randn(windows, tokens, 3 * width)).requires_grad_()
    apart = joined[:, wanted, :width].contiguous(), joined[..., width:].contiguous()
    found = CompiledAttention.apply(heads, wanted, *([joined] if wanted == EVERY_TOKEN else apart))
    parts = joined.unflatten(2, (3, heads, size)).permute(2, 0, 3, 1, 4)
    expected = functional.scaled_dot_product_attention(*parts, is_causal=True)
    expected = expected.transpose(1, 2).flatten(2)[:, wanted]
    gradient = torch.randn_like(expected)
    ours, theirs = ([y, *torch.autograd.grad(y, joined, gradient)] for y in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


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
    assert trainer.model.blocks[0].fused_attention

    def outcome(inputs):
        loss = action_loss(trainer.logits(inputs), inputs)
        return loss, *torch.autograd.grad(loss, trainer.optimizer.weights)

    fast = outcome(trainer.batch(0))
    trainer.model.fuse_attention(None)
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


def test_a_long_run_resumes_exactly_and_gives_a_plain_model(steps, tmp_path):
    first, second = (Trainer(steps, Recipe(device="cpu"), seed=0) for _ in range(2))
    for _ in range(3):
        first.advance()
    Workspace(tmp_path, "run").save(first, [])
    Workspace(tmp_path, "run").resume(second)
    for _ in range(16):
        first.advance(), second.advance()
    torch.testing.assert_close(first.state(), second.state(), atol=0, rtol=0)
    assert not any(block.fused_attention for block in first.finished_model().blocks)

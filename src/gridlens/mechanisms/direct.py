"""What each head, MLP and neuron writes straight to a logit difference."""

import pandas as pd
import torch
from torch import Tensor, nn

from gridlens.mechanisms.activations import record
from gridlens.mechanisms.choice import Choice
from gridlens.models.network import Block, Hook


def reading(choice: Choice, stream: Tensor) -> tuple[Tensor, Tensor]:
    """The logit difference as a linear function of the final stream: its weights and its constant.

    The last layer norm keeps the scale that it has on this `stream`.
    """
    readout, norm = choice.model.readout, choice.model.final_norm
    weights = readout.weight[choice.action] - readout.weight[choice.alternative]
    constant = readout.bias[choice.action] - readout.bias[choice.alternative]
    if not isinstance(norm, nn.LayerNorm):
        return weights, constant
    if norm.elementwise_affine:
        weights, constant = weights * norm.weight, constant + weights @ norm.bias
    return (weights - weights.mean()) / (stream.var(correction=0) + norm.eps).sqrt(), constant


class DirectCredit:
    """`embedding`, `bias`, `heads` and `neurons` sum to the logit difference."""

    @torch.no_grad()
    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        sites = {site: x[0, -1] for site, x in record(choice.model, choice.window)[1].items()}
        weights, self.bias = reading(choice, sites["final"])
        self.embedding = sites["0.residual"] @ weights
        heads, neurons = [], []
        for layer, block in enumerate(choice.model.blocks):
            assert isinstance(block, Block)
            written = sites[f"{layer}.heads"]
            heads.append((written * (weights @ block.attention_out.weight).view_as(written)).sum(1))
            neurons.append(sites[f"{layer}.neurons"] * (weights @ block.mlp_out.weight))
            self.bias = self.bias + weights @ (block.attention_out.bias + block.mlp_out.bias)
        # By layer, then head or neuron.
        self.heads, self.neurons = torch.stack(heads), torch.stack(neurons)

    def silencing(self, kind: str, removed: Tensor) -> Hook:
        """Zeroes some `heads` or `neurons` at the deciding token; later layers see the change."""
        kept = 1 - removed.unflatten(1, (len(self.heads), -1))

        def hook(site: str, x: Tensor) -> Tensor:
            layer, _, name = site.partition(".")
            if name == kind:
                x = x.clone()
                x[:, -1] *= kept[:, int(layer), :, None] if kind == "heads" else kept[:, int(layer)]
            return x

        return hook

    @torch.no_grad()
    def without_heads(self, removed: Tensor) -> Tensor:
        return self.choice.logit_diffs(removed, lambda rows: self.silencing("heads", rows))

    @torch.no_grad()
    def without_neurons(self, removed: Tensor) -> Tensor:
        return self.choice.logit_diffs(removed, lambda rows: self.silencing("neurons", rows))

    def parts(self, logit_diff: float) -> pd.DataFrame:
        """In the order of the stream. `lost` is what the logit difference loses without a part."""
        (layers, heads), device = self.heads.shape, self.heads.device
        each_head = torch.eye(layers * heads, device=device)
        each_mlp = torch.eye(layers, device=device).repeat_interleave(self.neurons.shape[1], 1)
        by_head = (logit_diff - self.without_heads(each_head)).view(layers, heads).tolist()
        by_mlp = (logit_diff - self.without_neurons(each_mlp)).tolist()
        rows = [("embedding", -1, -1, self.embedding.item(), torch.nan)]
        for layer in range(layers):
            for head, value in enumerate(self.heads[layer].tolist()):
                rows.append(("head", layer, head, value, by_head[layer][head]))
            rows.append(("mlp", layer, -1, self.neurons[layer].sum().item(), by_mlp[layer]))
        rows.append(("bias", -1, -1, self.bias.item(), torch.nan))
        return pd.DataFrame(rows, columns=["part", "layer", "head", "value", "lost"])

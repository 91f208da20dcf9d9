"""Running queries as prefix trees, for the architectures where that is exact."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from gridlens.core.matmul import FixedLinear
from gridlens.language.network import Batch, Network, Reads, float_linear, head_parts
from gridlens.language.queries import Query
from gridlens.language.tree import Tree, capped, tree_attention, tree_batches

# In these, tokens meet only in the attention function, positions come only from their ids, and
# the logits are the head's product, capped or not. Loading compares each with a plain pass.
CAPPING_TYPES = {"gemma2", "gemma3_text"}
TREE_TYPES = {"gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3", "olmo2", "phi", "phi3"}
TREE_TYPES |= {"gemma", *CAPPING_TYPES}
# These rescale every position by the longest sequence in the batch.
LENGTH_DEPENDENT_ROPES = ("dynamic", "longrope")
TREE_ATTENTION = "gridlens_tree"
TILE_ROWS = {"cpu": 48, "cuda": 512}
# Long texts take larger tiles, since most of what a tile's rows see then lies before it.
LONG_TEXT, LONG_TILE_ROWS = 256, 128

AttentionInterface.register(TREE_ATTENTION, tree_attention)


def suits_tree(config: Any) -> bool:
    ropes = str(getattr(config, "rope_parameters", ""))
    return config.model_type in TREE_TYPES and not any(
        kind in ropes for kind in LENGTH_DEPENDENT_ROPES
    )


class TanhGELU(nn.Module):
    """As x·sigmoid(2u) in place of x·(1 + tanh u)/2, it takes a CPU half the time."""

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad or not x.is_cpu or x.dtype != torch.float32:
            return nn.functional.gelu(x, approximate="tanh")
        scale = math.sqrt(8 / math.pi)
        factor = torch.addcmul(x.new_tensor(scale), x, x, value=0.044715 * scale)
        return factor.mul_(x).sigmoid_().mul_(x)


def log_total(logits: Tensor) -> Tensor:
    """Each row's `logsumexp`, in a third of the time. It overwrites the logits."""
    largest = logits.detach().amax(-1, keepdim=True)
    return logits.sub_(largest).mul_(math.log2(math.e)).exp2_().sum(-1).log() + largest[:, 0]


class TreeNetwork(Network):
    def __init__(self, module: Any) -> None:
        module.set_attn_implementation(TREE_ATTENTION)
        super().__init__(module)

    def speed_up(self) -> None:
        for parent in list(self.sites.blocks.modules()):
            for name, part in parent.named_children():
                if isinstance(part, nn.Linear | Conv1D):
                    weight = part.weight.T if isinstance(part, Conv1D) else part.weight
                    setattr(parent, name, FixedLinear(weight, part.bias))
                    # The list that we loop over would keep a second copy alive.
                    del part.weight
                    vars(part).pop("forward", None)
                elif isinstance(part, NewGELUActivation):
                    setattr(parent, name, TanhGELU())

    @cached_property
    def head_slices(self) -> list[Callable[[Tensor], Tensor]]:
        """The head in parts, so that the logits of the whole vocabulary are never held at once."""
        parts = head_parts(self.module.get_output_embeddings())
        if self.module.dtype == torch.float32:
            return [FixedLinear(*part) for part in parts]
        return [partial(float_linear, weight=weight, bias=bias) for weight, bias in parts]

    def batches(self, queries: Sequence[Query]) -> Iterator[list[int]]:
        return tree_batches(queries, self.batch_tokens)

    def pack(self, queries: Sequence[Query]) -> Batch:
        is_long = any(len(query.tokens) > LONG_TEXT for query in queries)
        size = max(TILE_ROWS[self.device.type], LONG_TILE_ROWS * is_long)
        tree = Tree(queries, size, self.device)
        return Batch(tree.paths, partial(self.run_tree, tree))

    def run_tree(self, tree: Tree, reads: Reads, normalise: bool) -> Tensor:
        hidden = self.final_rows(tree, reads.rows)
        head = self.module.get_output_embeddings()
        logits = (hidden[reads.which].float() * head.weight[reads.tokens].float()).sum(-1)
        if head.bias is not None:
            logits = logits + head.bias[reads.tokens]
        config = self.sites.config
        cap = config.final_logit_softcapping if config.model_type in CAPPING_TYPES else None
        if not normalise:
            return capped(logits, cap)
        # A list of small results would fragment the heap, so that each slice needed new memory.
        totals = logits.new_empty(len(self.head_slices), len(hidden))
        for index, part in enumerate(self.head_slices):
            totals[index] = log_total(capped(part(hidden), cap))
        logprobs = capped(logits, cap) - totals.logsumexp(0)[reads.which]
        # The two terms round apart, which could lift a certain token just above zero.
        return logprobs.clamp(max=0)

    def final_rows(self, tree: Tree, rows: Tensor) -> Tensor:
        def spread(_: nn.Module, args: Any, output: Tensor) -> Tensor:
            return output.new_zeros(1, len(tree.tokens), output.shape[-1]).index_copy(
                1, rows, output
            )

        with ExitStack() as hooks:
            for layer, block in enumerate(self.sites.blocks):
                place = partial(self.place_nodes, tree, layer)
                hooks.enter_context(
                    block.register_forward_pre_hook(place, with_kwargs=True, prepend=True)
                )
            # No later layer attends to what the last one writes.
            last = len(self.sites.blocks) - 1
            for part in self.sites.projections[last], self.sites.blocks[last].get_submodule("mlp"):
                hooks.enter_context(part.register_forward_pre_hook(lambda _, x: x[0][:, rows]))
                hooks.enter_context(part.register_forward_hook(spread, prepend=True))
            output = self.module.base_model(
                input_ids=torch.tensor([tree.tokens], device=self.device),
                position_ids=tree.position_ids[None],
                use_cache=False,
                tree=tree,
            )
        return output.last_hidden_state[0, rows]

    @staticmethod
    def place_nodes(tree: Tree, layer: int, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
        """Give a block the rows that are alive at its layer."""
        hidden, alive = args[0], tree.alive(layer)
        if layer == 0:
            hidden = hidden[:, :alive]
        elif layer in tree.twins:
            hidden = torch.cat([hidden, hidden[:, tree.twins[layer]]], dim=1)
        if rotations := kwargs.get("position_embeddings"):
            kwargs = kwargs | {"position_embeddings": tuple(part[:, :alive] for part in rotations)}
        return (hidden, *args[1:]), kwargs

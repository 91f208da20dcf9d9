"""Models on disk: safetensors, with the model's card as metadata."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from gridlens.core.files import atomic
from gridlens.models.cards import card_metadata, read_card
from gridlens.models.network import DecisionTransformer


def save_tensors(tensors: Mapping[str, Tensor], metadata: dict[str, str], path: str | Path) -> None:
    dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.torch.save(dense, metadata))


def save_model(model: DecisionTransformer, path: str | Path) -> None:
    save_tensors(model.state_dict(), card_metadata(model.card), path)


def load_model(path: str | Path, device: str = "cpu") -> DecisionTransformer:
    """A stored model, ready for analysis: its weights take no gradients."""
    with torch.random.fork_rng([]):
        model = DecisionTransformer(read_card(path))
    model.load_state_dict(safetensors.torch.load_file(path))
    return model.requires_grad_(False).to(device)

"""Which device a job runs on."""

import torch

from gridlens.core.errors import GridlensError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.cuda.is_available():
        raise GridlensError(f"device: {name} was asked for, but torch finds no GPU here")
    return torch.device(name)

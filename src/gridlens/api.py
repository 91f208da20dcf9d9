"""Gridlens in a notebook: load a model, run it, look inside it, attack it and plot."""

from gridlens.core.errors import GridlensError
from gridlens.core.gathering import gather
from gridlens.features.autoencoder import train_autoencoder, variance_explained
from gridlens.notebook.attacking import carry_attacks, find_attacks, play, search
from gridlens.notebook.editing import edit_frame, swap_mission
from gridlens.notebook.inside import activations_at, attribute, discover, fit_probe, label_steps
from gridlens.notebook.loading import load_model, load_study, read_windows
from gridlens.notebook.plots import plot_attention, plot_attribution, plot_feature_map, plot_frames
from gridlens.notebook.running import (
    Add,
    ForwardPass,
    Intervention,
    Patch,
    SetCoordinate,
    item_direction,
    run,
)

__all__ = [
    "Add", "ForwardPass", "GridlensError", "Intervention", "Patch", "SetCoordinate",
    "activations_at", "attribute", "carry_attacks", "discover", "edit_frame", "find_attacks",
    "fit_probe", "gather", "item_direction", "label_steps", "load_model", "load_study", "play",
    "plot_attention", "plot_attribution", "plot_feature_map", "plot_frames", "read_windows", "run",
    "search", "swap_mission", "train_autoencoder", "variance_explained",
]  # fmt: skip

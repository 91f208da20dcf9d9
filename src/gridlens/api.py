"""Gridlens in a notebook: load a model, run it, edit its frames, intervene and plot."""

from gridlens.core.gathering import gather
from gridlens.notebook.attacking import carry_attacks, find_attacks, play, search
from gridlens.notebook.editing import edit_frame, swap_mission
from gridlens.notebook.inside import discover
from gridlens.notebook.loading import load_model, load_study, read_windows
from gridlens.notebook.plots import plot_attention, plot_feature_map, plot_frames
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
    "Add", "ForwardPass", "Intervention", "Patch", "SetCoordinate", "carry_attacks", "discover",
    "edit_frame", "find_attacks", "gather", "item_direction", "load_model", "load_study", "play",
    "plot_attention", "plot_feature_map", "plot_frames", "read_windows", "run", "search",
    "swap_mission",
]  # fmt: skip

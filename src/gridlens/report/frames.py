"""The shapes and colours with which the figures draw a frame, for the pages' own drawings."""

from typing import Any

from matplotlib.colors import to_hex
from matplotlib.path import Path

from gridlens.trajectories.drawing import DOOR_LEAF, FACING_UP, GROUNDS, PAINTS, SHAPES
from gridlens.trajectories.vocabulary import OBJECTS

COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}


def svg_path(shape: Path) -> str:
    return "".join(
        COMMANDS[code] + " ".join(f"{each:.3f}" for each in points) if code in COMMANDS else "Z"
        for points, code in shape.iter_segments(simplify=False)
    )


def frame_look() -> dict[str, Any]:
    return {
        "objects": OBJECTS,
        "grounds": GROUNDS,
        "paints": list(map(to_hex, PAINTS)),
        "shapes": {name: svg_path(each) for name, each in {**SHAPES, "leaf": DOOR_LEAF}.items()},
        "facing_up": FACING_UP,
    }

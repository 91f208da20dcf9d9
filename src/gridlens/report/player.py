"""The data of the player: episodes under attack, each beside the same layout without one."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from gridlens.attacks.plot_episodes import ENDINGS, NO_DEFEAT, NO_WINS, Track, tracks_of
from gridlens.core.tables import Tables, read_table
from gridlens.report.contents import Folder
from gridlens.report.text import counted, numbers
from gridlens.trajectories.vocabulary import ACTIONS


def has_episodes(results: Path, folder: Folder) -> bool:
    """A model whose task is not installed has none."""
    return pq.read_metadata(results / folder.table_file("attack_scenes")).num_rows > 0


def first_mission(results: Path, folder: Folder) -> str:
    return str(read_table(results / folder.table_file("attack_scenes"), ["mission"]).iloc[0, 0])


def edit_in_words(edit: dict[str, Any]) -> str:
    thing = " ".join(filter(None, [edit["colour"], edit["object"]]))
    # Beside the null steps of distractors, pandas reads the others as floats.
    where = "the world" if edit["step"] is None else f"the view at step {edit['step']:.0f}"
    return f"{thing} at ({edit['x']}, {edit['y']}) of {where}"


def episode(track: Track, attacks: pd.DataFrame) -> dict[str, Any]:
    """Of a layout's attacks of one kind, the scenes show the smallest that ends in this way."""
    first = track[0]
    same = "attack == @first.attack and layout_seed == @first.layout_seed"
    played = attacks.query(f"{same} and outcome == @first.outcome").nsmallest(1, "budget").iloc[0]
    cause = counted(int(played["budget"]), first.attack.replace("_", " "))
    return {
        "title": "No attack" if first.attack == "none" else f"With {cause}",
        "ending": ENDINGS[first.outcome],
        "steps": len(played["actions"]),
        "mission": first.mission,
        "edits": list(map(edit_in_words, played["edits"])),
        "world_width": first.world_width,
        "scenes": [
            {
                "action": scene.action,
                "probabilities": numbers(scene.probabilities),
                "pose": [scene.agent_x, scene.agent_y, scene.agent_direction],
                "world": scene.world.tolist(),
                "view": scene.frame.tolist(),
                "edited_world": [cell.tolist() for cell in scene.edited_world],
                "edited_view": [cell.tolist() for cell in scene.edited_view],
            }
            for scene in track
        ],
    }


def player(folder: Path) -> dict[str, Any]:
    """Where no attack was found, the clean episodes stand alone."""
    attacks = read_table(folder / "attacks.parquet")
    tracks = tracks_of(Tables({"attack_scenes": folder / "attack_scenes.parquet"}))
    pairs = [[tracks["none", seed], one] for (name, seed), one in tracks.items() if name != "none"]

    def choice(shown: list[Track]) -> dict[str, Any]:
        episodes = [episode(track, attacks) for track in shown]
        actions = (
            {scene.action for scene in scenes} - {""} for scenes in zip(*shown, strict=False)
        )
        apart = (step for step, taken in enumerate(actions) if len(taken) > 1)
        return {
            "label": f"{episodes[-1]['title']}, in the layout of seed {shown[0][0].layout_seed}",
            "last": max(map(len, shown)) - 1,
            "first_difference": next(apart, None),
            "episodes": episodes,
        }

    was_attacked = (attacks["attack"] != "none").any()
    return {
        "actions": ACTIONS,
        "why_alone": "" if pairs else NO_DEFEAT if was_attacked else NO_WINS,
        "choices": list(map(choice, pairs or [[track] for track in tracks.values()])),
    }

"""The data behind the interactive views, small enough to put in a page."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridlens.core.tables import read_metadata, read_table
from gridlens.report.contents import Folder
from gridlens.report.player import has_episodes, player
from gridlens.report.point_cloud import point_cloud
from gridlens.report.text import numbers
from gridlens.studies.settings import FLIPPED, Study, part_of
from gridlens.trajectories.frames import BACKGROUND

MAX_ITEMS = 256
EXPLORERS = {
    "decoy_frame": "Try a decoy",
    "player": "Step through an episode",
    "heat_map": "Explore the cosines",
    "point_cloud": "Turn the embedding",
}


def heat_map(file: Path) -> dict[str, Any]:
    pairs = read_table(file, ["item", "cosine", "both_grown", "clustered_row", "clustered_column"])
    rows, columns = pairs["clustered_row"].to_numpy(), pairs["clustered_column"].to_numpy()
    items = pairs[rows == columns]
    cosines = np.empty((len(items), len(items)))
    cosines[rows, columns] = pairs["cosine"]
    kept = items.sort_values("both_grown", ascending=False, kind="stable").head(MAX_ITEMS)
    kept = kept.sort_index().reset_index(drop=True).sort_values("clustered_row")
    places = kept["clustered_row"].to_numpy()
    return {
        "items": kept["item"].tolist(),
        "plain_order": np.argsort(kept.index).tolist(),
        "cosines": numbers(cosines[np.ix_(places, places)], 2),
        "total": len(items),
    }


def decoy_frame(folder: Path) -> dict[str, Any]:
    """Cells are numbered in reading order, and a set of decoys is named by its cells in order."""
    study = read_metadata(folder / "decoy_map.parquet")["settings"]["study"]
    parsed = Study.model_validate(study)
    factors, step = list(parsed.factors), parsed.cue_frame
    side, keys = study["view_size"], [*factors, "rtg"]
    scenes = read_table(folder / "scenes.parquet", ["variant", "kind", "step", "frame"])
    frames = scenes[(scenes["kind"] == "walk") & (scenes["step"] == step)].set_index("variant")
    controls = read_table(folder / "adversaries.parquet").set_index([*keys, "edit"])
    logit_diff = controls["logit_diff"].to_dict()

    def named(cells: Iterable[Any]) -> str:
        return ",".join(map(str, sorted(int(y) * side + int(x) for x, y in cells)))

    singles, sets = (read_table(folder / f"{stem}.parquet") for stem in ("decoy_map", "decoy_sets"))
    singles["set"] = (singles["y"] * side + singles["x"]).astype(str)
    names = {text: named(re.findall(r"(\d+), (\d+)", text)) for text in set(sets["cells"])}
    measured = pd.concat([singles, sets.assign(set=sets["cells"].map(names))])

    def scenario(key: tuple[Any, ...], rows: pd.DataFrame) -> dict[str, Any]:
        chosen = dict(zip(factors, key[:-1], strict=True))
        shown = parsed.decoy(chosen[parsed.cue])
        decoy = {shown, *(parsed.carrier if shown not in BACKGROUND else [])}
        frame = np.reshape(frames["frame"][", ".join(chosen.values())], (side, side, 3))
        labels = [f"{factor.replace('_', ' ')}: {value}" for factor, value in chosen.items()]
        return {
            "label": ", ".join([*labels, f"return {key[-1]:g}"]),
            "decoy": " ".join(sorted(decoy, key=part_of, reverse=True)),
            "objects": frame[..., 0].T.ravel().tolist(),
            "colours": frame[..., 1].T.ravel().tolist(),
            "states": frame[..., 2].T.ravel().tolist(),
            "controls": numbers([logit_diff[*key, edit] for edit in ("original", "flipped")]),
            "has_shares": bool(rows["restored"].notna().any()),
            "logit_diff": numbers(rows["logit_diff"]),
        }

    edits = [edit for name, edit in study["edits"].items() if name != "flipped"]
    plain = {"frame": step, "put": None, "colour": None}
    own = [
        named(change["cell"] for change in edit)
        for edit in sorted(edits, key=len, reverse=True)
        if all(change.items() >= plain.items() for change in edit)
    ]
    listed = measured["set"].unique().tolist()
    joint = next((name for name in own if name in listed), "")
    by_scenario = measured.groupby(keys, sort=False)
    flips = [
        (rows["logit_diff"][rows["set"] == joint] * logit_diff[*key, "original"] < 0).any()
        for key, rows in by_scenario
    ]
    return {
        "side": side,
        "step": step,
        "walk": len(study["walk"]),
        "compare": study["compare"],
        "cue": [
            y * side + x
            for x, y in (each.cell for each in parsed.edits[FLIPPED] if each.frame == step)
        ],
        "own": joint,
        "opening": int(np.argmax(flips)),  # the first scenario that the study's decoys reverse
        "sets": listed,
        "scenarios": [scenario(key, rows) for key, rows in by_scenario],
    }


def explorer_kinds(results: Path, folder: Folder) -> list[str]:
    needs = {
        "decoy_frame": ("models", {"decoy_map", "decoy_sets", "scenes", "adversaries"}),
        "player": ("models", {"attack_scenes", "attacks"}),
        "heat_map": ("models", {"similarity"}),
        "point_cloud": ("worlds", {"view", "map"}),
    }
    return [
        kind
        for kind, (stage, tables) in needs.items()
        if folder.stage == stage and tables <= set(folder.tables)
        if kind != "player" or has_episodes(results, folder)
    ]


def explorer_data(kind: str, results: Path, folder: Folder) -> dict[str, Any]:
    if kind == "decoy_frame":
        return decoy_frame(results / folder.path)
    if kind == "player":
        return player(results / folder.path)
    if kind == "heat_map":
        return heat_map(results / folder.table_file("similarity"))
    return point_cloud(results, folder)

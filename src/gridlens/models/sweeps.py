"""A sweep's tables, gathered with its settings as columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gridlens.core.tables import read_table
from gridlens.models.outcomes import success_rate

Member = Mapping[str, Any]  # model, seed, swept and tables; joint if a study applies


def labelled(table: pd.DataFrame, member: Member) -> pd.DataFrame:
    labels = {"model": member["model"], **member["swept"], "seed": member["seed"]}
    # `steps` is both a setting and a column of play.
    clashes = {name: f"episode_{name}" for name in labels}
    return pd.DataFrame([labels]).merge(table.rename(columns=clashes), how="cross")


def summary_row(tables: Mapping[str, pd.DataFrame], member: Member) -> pd.DataFrame:
    edits = tables.get("adversaries")
    row = {
        "settings": ", ".join(f"{name} {value}" for name, value in member["swept"].items()),
        "held_out_loss": tables["curves"]["held_out_loss"].iloc[-1],
        "success": success_rate(tables["play"]),
        "restored": float("nan")
        if edits is None
        else edits["restored"][edits["edit"] == member["joint"]].mean(),
    }
    return pd.DataFrame([row])


def gather(models: Path, members: Sequence[Member]) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for member in members:
        tables = {
            stem: read_table(models / member["model"] / f"{stem}.parquet")
            for stem in member["tables"]
        }
        for stem, table in {**tables, "summary": summary_row(tables, member)}.items():
            parts.setdefault(stem, []).append(labelled(table, member))
    return {stem: pd.concat(tables) for stem, tables in parts.items()}

"""Means with intervals, and the tables that an experiment hands back."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gridlens.core.effects import mean_interval
from gridlens.core.measures import Measure, write_measures
from gridlens.core.tables import write_table


class Findings(NamedTuple):
    tables: Mapping[str, pd.DataFrame]  # by the stem of their file
    # For each claim, rows of group, item, value and control.
    measures: Mapping[str, pd.DataFrame]

    def save(self, measures_file: Path, entry: str, metadata: Mapping[str, Any]) -> None:
        """Write the tables beside the measures, in which each group is a subject of its own."""
        for stem, table in self.tables.items():
            write_table(table, measures_file.with_name(f"{stem}.parquet"), metadata)
        measures = (
            Measure(claim, f"{entry}/{group}" if group else entry, None, item, value, control)
            for claim, rows in self.measures.items()
            for group, item, value, control in rows[
                ["group", "item", "value", "control"]
            ].to_numpy()
        )
        write_measures(measures, measures_file)


def stack(tables: Sequence[pd.DataFrame], columns: Mapping[str, type]) -> pd.DataFrame:
    """Tables end to end, with these columns and types even if there are none."""
    whole = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=list(columns))
    return whole[list(columns)].astype(dict(columns))


def summarise(
    table: pd.DataFrame,
    by: Sequence[str],
    value: str = "restored",
    interval: Callable[[Any], tuple[float, float, float]] = mean_interval,
) -> pd.DataFrame:
    """The mean of `value` over items, with a 95% interval. An item's repeats count once."""
    by_item = table.groupby([*by, "item"], sort=False)[value].mean()
    rows = [
        (*key, values.count(), *interval(values))
        for key, values in by_item.groupby(level=list(by), sort=False)
    ]
    types = table.dtypes[list(by)].to_dict() | {"items": int}
    types |= dict.fromkeys(["mean", "low", "high"], float)
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def contrast(table: pd.DataFrame, column: str, tested: str, control: str) -> pd.DataFrame:
    """Each item's mean restored share in one arm of an experiment, beside that in another."""
    arms = {
        name: table[table[column] == arm].groupby(["group", "item"], sort=False)["restored"].mean()
        for name, arm in {"value": tested, "control": control}.items()
    }
    return pd.DataFrame(arms).dropna().reset_index()

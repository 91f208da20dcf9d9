"""What a stage shows of its results. The rules declare outputs from it; the report reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Stage = Literal["datasets", "models", "comparisons", "sweeps", "counterfactuals", "worlds"]


@dataclass(frozen=True)
class Figure:
    name: str  # drawn to figures/NAME.png and .pdf
    title: str
    caption: str  # how to read it, in plain text
    table: str  # the stem of the Parquet file behind it, in the folder above figures/
    animated: bool = False  # also drawn to figures/NAME.gif

    @property
    def suffixes(self) -> tuple[str, ...]:
        return ("png", "pdf", "gif") if self.animated else ("png", "pdf")


@dataclass(frozen=True)
class Exhibit:
    """Some of one folder's results. A folder may have several, which the report joins."""

    stage: Stage
    name: str
    folder: str  # under the results folder
    tables: Sequence[str] = ()  # stems of Parquet files in the folder
    figures: Sequence[Figure] = ()
    measures: Sequence[str] = ()  # stems of the tables written by `write_measures`
    subject: str = ""  # the config entry, where several folders come from one

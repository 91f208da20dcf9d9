"""What a stage hands to the claims: one measurement a row, each with its control."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from gridlens.core.tables import write_table


class Measure(NamedTuple):
    claim: str  # a key of config/claims.yaml
    subject: str  # the config entry that was measured
    seed: int | None
    case: str  # the scenario or item; empty if there is only one
    value: float
    control: float


SCHEMA = pa.schema(
    zip(
        Measure._fields,
        [pa.string(), pa.string(), pa.int64(), pa.string(), pa.float64(), pa.float64()],
        strict=True,
    )
)


def write_measures(measures: Iterable[Measure], path: str | Path) -> None:
    write_table(pa.Table.from_pylist([row._asdict() for row in measures], SCHEMA), path)

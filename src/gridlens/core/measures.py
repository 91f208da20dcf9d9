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


class Finding(NamedTuple):
    """A measure from code that does not know which entry or seed it is looking at."""

    claim: str
    case: str
    value: float
    control: float

    def about(self, subject: str, seed: int | None) -> Measure:
        return Measure(self.claim, subject, seed, self.case, float(self.value), float(self.control))


SCHEMA = pa.schema(
    zip(
        Measure._fields,
        [pa.string(), pa.string(), pa.int64(), pa.string(), pa.float64(), pa.float64()],
        strict=True,
    )
)


def write_measures(measures: Iterable[Measure], path: str | Path) -> None:
    write_table(pa.Table.from_pylist([row._asdict() for row in measures], SCHEMA), path)

"""Result tables: Parquet files that carry their format version."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
METADATA_KEY = b"gridlens"
INAPPLICABLE = "inapplicable"


def write_table(
    table: "pd.DataFrame | pa.Table | Mapping[str, Any]",
    path: str | Path,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write a frame, an Arrow table or a mapping of columns, with JSON metadata beside it."""
    if isinstance(table, Mapping):
        table = pa.table(dict(table))
    elif not isinstance(table, pa.Table):
        # Such as the keys that `groupby` leaves in the index.
        if keys := [name for name in table.index.names if name and name not in table]:
            table = table.reset_index(keys)
        table = pa.Table.from_pandas(table, preserve_index=False)
    write_batches([table], path, metadata)


def write_batches(
    batches: Iterable[pa.Table],
    path: str | Path,
    metadata: Mapping[str, Any] | None = None,
    **writer_options: Any,
) -> None:
    """Write a table that need not fit in memory. There must be at least one batch."""
    remaining = iter(batches)
    first = next(remaining)
    header = json.dumps({"format": FORMAT_VERSION, **(metadata or {})})
    schema = first.schema.with_metadata({METADATA_KEY: header})
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, **writer_options) as writer:
        for batch in chain([first], remaining):
            writer.write_table(batch)


def read_metadata(path: str | Path) -> dict[str, Any]:
    """What `write_table` stored beside the rows; empty for a file from another program."""
    metadata = json.loads((pq.read_schema(path).metadata or {}).get(METADATA_KEY, b"{}"))
    if metadata.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise GridlensError(
            f"{path}: has table format {metadata['format']}, and this Gridlens reads up to "
            f"{FORMAT_VERSION}. Upgrade Gridlens."
        )
    return metadata


def why_inapplicable(paths: Iterable[str | Path]) -> str:
    """The reason in the first of these tables that its job left empty, or nothing."""
    return next(filter(None, (read_metadata(path).get(INAPPLICABLE) for path in paths)), "")


def read_arrow(path: str | Path, columns: Sequence[str] | None = None) -> pa.Table:
    read_metadata(path)
    with pq.ParquetFile(path) as file:
        return file.read(columns=columns)


def read_table(path: str | Path, columns: Sequence[str] | None = None) -> "pd.DataFrame":
    return read_arrow(path, columns).to_pandas()


def vector_column(matrix: NDArray[Any]) -> pa.FixedSizeListArray:
    """A column with one row of `matrix` in each cell."""
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.reshape(-1)), matrix.shape[1])


def read_vectors(path: str | Path, column: str) -> NDArray[Any]:
    """The matrix that `vector_column` stored."""
    vectors = read_arrow(path, [column])[column].combine_chunks()
    values = vectors.flatten().to_numpy(zero_copy_only=False)
    return np.reshape(values, (len(vectors), vectors.type.list_size))


class Tables:
    """The tables that a figure lists, by name."""

    def __init__(self, paths: Mapping[str, str | Path]) -> None:
        self.paths = paths

    def path(self, name: str) -> Path:
        if name not in self.paths:
            raise GridlensError(f"the figure draws the table {name!r}, so it must list it")
        return Path(self.paths[name])

    def __getitem__(self, name: str) -> "pd.DataFrame":
        return read_table(self.path(name))

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the job that made the first table."""
        return read_metadata(next(iter(self.paths.values())))["settings"]

"""CSV copies of the tables, cut to a size that can be mailed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from gridlens.report.downloads import download

MAX_FILE_BYTES = 2_000_000
MAX_TOTAL_BYTES = 40_000_000
BATCH_ROWS = 4096
# What a spreadsheet would take for the start of a formula.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
BYTE_ORDER_MARK = "\ufeff".encode()  # without which Excel misreads UTF-8


@dataclass(frozen=True)
class Spreadsheet:
    parquet: str  # both paths are under the results folder
    csv: str | None
    rows: int
    csv_rows: int
    omitted_columns: list[str]

    @property
    def note(self) -> str:
        if not self.csv:
            return "no CSV: too large, or all vectors"
        cut = [f"has only the first {self.csv_rows:,} of {self.rows:,} rows"]
        omitted = [f"leaves out the vectors in {', '.join(self.omitted_columns)}"]
        faults = cut * (self.csv_rows < self.rows) + omitted * bool(self.omitted_columns)
        return f"the CSV {' and '.join(faults)}" if faults else ""


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    return pc.replace_substring_regex(column.cast(pa.large_string()), FORMULA, r"'\1")


def csv_lines(columns: list[pa.Array]) -> bytes:
    sink = pa.BufferOutputStream()
    table = pa.table(list(map(as_text, columns)), names=[""] * len(columns))
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue().to_pybytes()


def leading_rows(file: pq.ParquetFile, names: list[str], room: int) -> tuple[bytes, int]:
    """The CSV of as many rows as fit in about `room` bytes, and their number."""
    content = bytearray(BYTE_ORDER_MARK + csv_lines([pa.array([name]) for name in names]))
    rows = 0
    for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
        offered = len(batch)
        while len(batch) and len(content) + len(lines := csv_lines(batch.columns)) > room:
            batch = batch.slice(0, len(batch) * max(room - len(content), 0) // len(lines))
        if len(batch):
            content += lines
            rows += len(batch)
        if len(batch) < offered:
            break
    return bytes(content), rows


def write_spreadsheet(results: Path, parquet: str, room: int) -> Spreadsheet:
    csv = str(PurePosixPath(download(parquet)).with_suffix(".csv"))
    # Buffered, so that only the start of a large row group is read.
    with pq.ParquetFile(results / parquet, buffer_size=2**16, pre_buffer=False) as file:
        schema, total = file.schema_arrow, file.metadata.num_rows
        omitted = [
            column.name
            for column in schema
            if pa.types.is_nested(column.type) or "binary" in str(column.type)
        ]
        names = [name for name in schema.names if name not in omitted]
        content, rows = leading_rows(file, names, room) if names else (b"", 0)
    if not names or (total and not rows):
        return Spreadsheet(parquet, None, total, 0, omitted)
    (results / csv).parent.mkdir(parents=True, exist_ok=True)
    (results / csv).write_bytes(content)
    return Spreadsheet(parquet, csv, total, rows, omitted)


def write_spreadsheets(
    results: Path, tables: Iterable[str], budget: int = MAX_TOTAL_BYTES
) -> dict[str, Spreadsheet]:
    """Short tables go first, so that the long ones share what is left of the budget."""
    waiting = sorted(tables, key=lambda table: pq.read_metadata(results / table).num_rows)
    written = {}
    for done, table in enumerate(waiting):
        room = min(MAX_FILE_BYTES, budget // (len(waiting) - done))
        sheet = written[table] = write_spreadsheet(results, table, room)
        budget -= (results / sheet.csv).stat().st_size if sheet.csv else 0
    return written

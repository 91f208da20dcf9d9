"""The one reader of users' tables: CSV, TSV, JSON Lines and Parquet, with every cell as text."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from gridlens.core.errors import GridlensError
from gridlens.core.paths import locate

MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
MAX_BYTES = 2**29
MAX_CELL = 1_000_000  # characters
MAX_TITLE_LINES = 20
SEPARATORS = ",;\t|"

Record = tuple[int, dict[str, str]]


class UserTable(NamedTuple):
    name: str
    unit: str  # what `numbers` counts: the file's lines, or its rows
    numbers: list[int]
    columns: dict[str, list[str]]  # names in lower case; a missing value is ""

    def place(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[index]}"


class TableError(Exception):
    """A cause, and the line or row that has it."""

    def __init__(self, cause: str, number: int | None = None) -> None:
        self.cause, self.number = cause, number


def read_user_table(name: str | Path, required: Sequence[str]) -> UserTable:
    """Read a table that has the `required` columns. Empty rows are left out."""
    path = locate(name)
    suffix = path.suffix.lower()
    table = UserTable(str(name), "row" if suffix in {".parquet", ".json"} else "line", [], {})
    try:
        if suffix in {".xlsx", ".xls", ".ods", ".numbers"}:
            raise TableError("is a spreadsheet: save it as CSV (UTF-8)")
        check_size(size=path.stat().st_size)
        if suffix == ".parquet":
            gather(parquet_records(path, required), table, required)
        else:
            # Line ends become "\n", inside quoted cells too: a prompt must score the same when
            # an editor or git has given its file CRLF.
            with path.open(encoding="utf-8-sig") as file:
                if suffix in {".jsonl", ".ndjson", ".json"}:
                    gather(json_records(file, required), table, required)
                else:
                    gather(csv_records(file, required), table, required)
        if not table.numbers:
            raise TableError("has no rows")
    except TableError as error:
        place = f", {table.unit} {error.number}" if error.number else ""
        raise GridlensError(f"{name}{place}: {error.cause}") from None
    except UnicodeError:
        raise GridlensError(f"{name}: is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise GridlensError(f"{name}: cannot be read: {error.strerror or error}") from None
    return table


def check_size(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    limits = (size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")
    for count, limit, unit in limits:
        if count > limit:
            raise TableError(f"has more than the limit of {limit:,} {unit}: split it")


def gather(records: Iterator[Record], table: UserTable, required: Sequence[str]) -> None:
    for number, record in records:
        if any(map(str.strip, record.values())):
            for column in required:
                if column not in record:
                    raise TableError(f"has no column {column!r}, only {', '.join(record)}", number)
            if record.keys() - table.columns.keys():
                check_size(columns=len(record.keys() | table.columns.keys()))
                for column in record:
                    table.columns.setdefault(column, [""] * len(table.numbers))
            for column, cells in table.columns.items():
                cells.append(record.get(column, ""))
            table.numbers.append(number)
            if len(table.numbers) > MAX_ROWS:
                check_size(rows=len(table.numbers))


def plain_name(name: str) -> str:
    return name.strip().casefold()


def column_names(given: Sequence[str], number: int | None = None) -> list[str]:
    names = list(map(plain_name, given))
    if len(set(names)) < len(names):
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise TableError(f"has the column {name!r} twice", number)
    return names


def find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    """The index and separator of the first line that names the required columns."""
    closest: list[str] = []
    for index, line in enumerate(lines):
        separator = ","
        with suppress(csv.Error):
            separator = csv.Sniffer().sniff(line[:2000].replace('"', ""), SEPARATORS).delimiter
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        names = list(filter(None, map(plain_name, cells)))
        if set(required) <= set(names):
            return index, separator
        closest = max(closest, names, key=lambda row: (len(set(required) & set(row)), bool(row)))
    found = f"found {', '.join(closest)[:200]}" if closest else "the file is empty"
    raise TableError(f"needs a header with the columns {', '.join(required)}; {found}")


def csv_records(file: TextIO, required: Sequence[str]) -> Iterator[Record]:
    csv.field_size_limit(MAX_CELL)
    number = 0
    try:
        opening = list(islice(file, MAX_TITLE_LINES + 1))
        skipped, separator = find_header(opening, required)
        reader = csv.reader(chain(opening[skipped:], file), delimiter=separator, strict=True)
        header = next(reader)
        check_size(columns=sum(map(bool, header)))
        names = column_names([name.strip(' "') for name in header], skipped + 1)
        padded = [index for index, name in enumerate(header) if name.startswith(" ")]
        number = skipped + reader.line_num + 1
        for cells in reader:
            if cells != header and any(map(str.strip, cells)):
                check_cells(cells, names, padded, number)
                yield number, {name: cell for name, cell in zip(names, cells, strict=False) if name}
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        advice = "A cell that holds a quote mark must be quoted, with that mark doubled."
        raise TableError(f"{error}. {advice}", number) from None


def check_cells(cells: list[str], names: list[str], padded: list[int], number: int) -> None:
    width = len(names)
    while not names[width - 1]:
        width -= 1
    if len(cells) < width or any(map(str.strip, cells[width:])):
        raise TableError(
            f"has {len(cells)} cells under {width} column names. Quote a cell that holds the "
            "separator, and remove lines that are not data.",
            number,
        )
    if padded and all(cells[index].startswith(" ") for index in padded if index < width):
        raise TableError(
            "has a space after each separator, as the header does, and spaces in cells are data. "
            "Remove those that are not meant, from the header too.",
            number,
        )


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def as_cells(record: dict[str, Any], required: Sequence[str], number: int) -> dict[str, str]:
    for column in required:
        if isinstance(value := record.get(column), list | dict | bytes):
            raise TableError(f"the {column} must be text, not {type(value).__name__}", number)
    return {name: as_text(value) for name, value in record.items()}


def json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = column_names([name for name, _ in pairs])
    return {name: value for name, (_, value) in zip(names, pairs, strict=True)}


def json_records(file: TextIO, required: Sequence[str]) -> Iterator[Record]:
    """One object on each line, or one array of them. Numbers keep their spelling."""
    decode = json.JSONDecoder(
        object_pairs_hook=json_object, parse_int=str, parse_float=str, parse_constant=str
    ).decode
    is_array = file.read(100).lstrip().startswith("[")
    file.seek(0)
    number = 0
    try:
        for number, row in enumerate(decode(file.read()) if is_array else file, 1):
            if is_array or row.strip():
                record = row if is_array else decode(row)
                if not isinstance(record, dict):
                    raise TableError('expected an object such as {"column": "text"}')
                cells = as_cells(record, required, number)
                # JSON can spell half of a surrogate pair, which is not text.
                "".join(cells.values()).encode()
                yield number, cells
    except json.JSONDecodeError as error:
        where = f" on line {error.lineno}" if is_array else ""
        raise TableError(f"is not JSON{where}: {error.msg}", number) from None
    except RecursionError:
        raise TableError("is nested too deeply", number) from None
    except TableError as error:
        raise TableError(error.cause, number) from None


def parquet_records(path: Path, required: Sequence[str]) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            names, size, number = column_names(file.schema_arrow.names), 0, 0
            check_size(rows=file.metadata.num_rows, columns=len(names))
            for batch in file.iter_batches(256):
                check_size(size=(size := size + batch.nbytes))
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, as_cells(dict(zip(names, cells, strict=True)), required, number)
    except pa.ArrowException as error:
        raise TableError(f"is not a Parquet table: {error}") from None

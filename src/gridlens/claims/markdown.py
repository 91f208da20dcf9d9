"""The verdicts as Markdown tables: whole in claims.md, and in part between markers in any page."""

import math
import re
import shutil
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml
from pydantic import Field

from gridlens.claims.estimates import Basis
from gridlens.core.errors import GridlensError, placed
from gridlens.core.files import atomic
from gridlens.core.settings import Settings, parse, unknown
from gridlens.core.tables import read_arrow

Row = dict[str, Any]
SUBJECTS_ACROSS = 5
SIGNS = {"holds": "✓", "fails": "✗", "inconclusive": "?"}
KEY = (
    "Each cell has the verdict (✓ holds, ✗ fails, ? inconclusive), the measure's mean with its 95% "
    "interval, and the control's mean. Square brackets hold the range over one run's cases instead."
)
OPENING, CLOSING = r"^\ufeff?<!-- claims:(.*?)-->[ \t]*\r?$", r"^<!-- end of claims -->"
CODE_BLOCK = r"^\ufeff? {0,3}(`{3,}(?=[^`\n]*$)|~{3,}).*?^ {0,3}\1"
NO_TABLE_ROW = re.compile(r"^[ \t]*[^|\s]", re.M)


class Selection(Settings):
    """What a marker asks for. Names may have wildcards, and keep the order given."""

    results: str = "results"
    claims: list[str] = Field(["*"], min_length=1)
    subjects: list[str] = Field(["*"], min_length=1)
    by_seed: bool = False


def as_text(text: str) -> str:
    """An underscore between two letters or digits is no markup."""
    markup = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))


def number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:z,.{0 if abs(value) >= 100 else 2}f}".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def cell(row: Row | None) -> str:
    if row is None:
        return ""
    ends = f"{number(row['low'])} to {number(row['high'])}"
    interval = f" [{ends}]" if row["interval"] == Basis.RANGE else f" ({ends})"
    value = number(row["value"]) + interval * (row["low"] < row["high"])
    return f"{SIGNS[row['verdict']]} {value}; control {number(row['control'])}"


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))


def verdict_tables(rows: Sequence[Row], subjects: Sequence[str]) -> str:
    """A row for each claim and a column for each subject, in as many tables as that takes."""

    def heading(subject: str) -> str:
        seeds = max(row["seeds"] for row in rows if row["subject"] == subject)
        return as_text(subject) + f" ({seeds} seeds)" * (seeds > 1)

    def one_table(columns: Sequence[str]) -> str:
        cells = {(row["claim"], row["subject"]): row for row in rows if row["subject"] in columns}
        claims = {claim: row for (claim, _), row in cells.items()}
        lines = (
            [as_text(row["statement"]), as_text(row["criterion"].replace("-", "−"))]
            + [cell(cells.get((claim, subject))) for subject in columns]
            for claim, row in claims.items()
        )
        return table(["claim", "criterion", *map(heading, columns)], lines)

    starts = range(0, len(subjects), SUBJECTS_ACROSS)
    return "\n\n".join(one_table(subjects[start : start + SUBJECTS_ACROSS]) for start in starts)


def seed_table(rows: Sequence[Row], measures: pa.Table) -> str:
    """Each seed's mean, with its control's in brackets."""
    known = measures.to_pandas().dropna(subset="value").fillna({"seed": -1})
    means = known.groupby(["claim", "subject", "seed"])[["value", "control"]].mean()
    cells = {
        key: f"{number(value)} ({number(control)})" for key, value, control in means.itertuples()
    }
    wanted = [(row["claim"], row["subject"]) for row in rows]
    seeds = sorted({seed for claim, subject, seed in cells if (claim, subject) in wanted})
    named = len(distinct(rows, "claim")) > 1
    lines = (
        [as_text(f"{claim}: {subject}" if named else subject)]
        + [cells.get((claim, subject, seed), "") for seed in seeds]
        for claim, subject in wanted
    )
    return table(["subject", *(f"seed {n:.0f}" if n >= 0 else "no seed" for n in seeds)], lines)


def findings_page(claims: pa.Table) -> str:
    rows = claims.to_pylist()
    parts = ["# Findings", KEY if rows else "Nothing in this config tests a claim."]
    for stage in distinct(rows, "stage"):
        own = [row for row in rows if row["stage"] == stage]
        parts += [f"## {stage.capitalize()}", verdict_tables(own, distinct(own, "subject"))]
    return "\n\n".join(parts) + "\n"


def matching(rows: Sequence[Row], column: str, patterns: Sequence[str]) -> list[str]:
    known, found = distinct(rows, column), []
    for pattern in patterns:
        names = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
        if not names:
            raise GridlensError(unknown(column, pattern, known))
        found += names
    return list(dict.fromkeys(found))


def selected_tables(selection: Selection) -> str:
    rows = read_arrow(Path(selection.results, "claims.parquet")).to_pylist()
    claims = matching(rows, "claim", selection.claims)
    rows = [row for row in rows if row["claim"] in claims]
    subjects = matching(rows, "subject", selection.subjects)
    rows = [row for row in rows if row["subject"] in subjects]
    rows.sort(key=lambda row: (claims.index(row["claim"]), subjects.index(row["subject"])))
    if selection.by_seed:
        return seed_table(rows, read_arrow(Path(selection.results, "measures.parquet")))
    return verdict_tables(rows, subjects)


def selection_of(marker: str, place: str) -> Selection:
    try:
        return parse(Selection, yaml.safe_load(marker), place)
    except yaml.MarkedYAMLError as error:
        raise GridlensError(f"{place}: {error.problem}") from None


def fill_page(page: Path) -> list[str]:
    """Rewrite the tables between a page's markers, and say what became of each."""
    try:
        text = page.read_bytes().decode("utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise GridlensError(f"cannot read {page}: {getattr(error, 'strerror', error)}") from None
    # Markers in a block of code are only examples.
    bare = re.sub(CODE_BLOCK, lambda block: "`" * len(block[0]), text, flags=re.M | re.S)
    if not (markers := list(re.finditer(OPENING, bare, re.M | re.S))):
        raise GridlensError(f"{page}: has no line `<!-- claims: {{results: FOLDER}} -->`")
    newline = "\r\n" if "\r\n" in text else "\n"
    parts, notes, done = [], [], 0

    def place_of(found: re.Match[str]) -> str:
        line = 1 + text.count("\n", 0, found.start())
        return f"{page}, line {line}"

    for marker, limit in zip(markers, [*(each.start() for each in markers[1:]), None], strict=True):
        place = place_of(marker)
        if not (end := re.compile(CLOSING, re.M).search(bare, marker.end(), limit or len(text))):
            raise GridlensError(f"{place}: no line `<!-- end of claims -->` closes this table")
        selection = selection_of(marker[1], place)
        if not (file := Path(selection.results, "claims.parquet")).exists():
            notes.append(f"{place}: left as it is, since there is no {file}")
            continue
        if prose := NO_TABLE_ROW.search(text, marker.end(), end.start()):
            raise GridlensError(
                f"{place_of(prose)}: this text stands between a table's markers and would be "
                "lost. Move it out, or put `<!-- end of claims -->` on a line above it."
            )
        with placed(f"{place}: {file}"):
            tables = f"\n\n{selected_tables(selection)}\n\n".replace("\n", newline)
        parts += [text[done : marker.end()].removesuffix("\r"), tables]
        notes.append(f"{place}: filled from {file}")
        done = end.start()
    with atomic(page.resolve()) as partial:
        partial.write_bytes("".join([*parts, text[done:]]).encode("utf-8"))
        shutil.copymode(page, partial)
    return notes

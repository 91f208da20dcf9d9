"""claims.parquet: a row for each claim and subject that the run measured."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gridlens.claims.markdown import findings_page
from gridlens.claims.verdicts import FAILS, HOLDS, INCONCLUSIVE, Judgement, criterion, judge
from gridlens.core import measures as measure_format
from gridlens.core.claims import Claim
from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic
from gridlens.core.job import Job, Result
from gridlens.core.settings import unknown
from gridlens.core.tables import read_arrow

# How far single precision may carry a measure past its bounds.
ROUNDING = 1e-4
ARROW_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64()}
COLUMNS = {
    **dict.fromkeys(["claim", "subject", "stage", "statement", "measure"], str),
    "article": float,
    **Judgement.__annotations__,
    **dict.fromkeys(["control_description", "criterion"], str),
}
SCHEMA = pa.schema((name, ARROW_TYPES[kind]) for name, kind in COLUMNS.items())


def gather_measures(files: Iterable[str | Path], claims: Mapping[str, Claim]) -> pa.Table:
    tables = [measure_format.SCHEMA.empty_table()]
    for file in dict.fromkeys(files):
        tables.append(read_arrow(file))
        for name in pc.unique(tables[-1]["claim"]).to_pylist():
            if name not in claims:
                fault = unknown("claim", name, list(claims))
                raise GridlensError(
                    f"{file}: {fault} Give its criteria in the analysis's `claims` or the config's."
                )
    measures = pa.concat_tables(tables)
    for name, claim in claims.items():
        if claim.measure_of:
            rows = measures.filter(pc.equal(measures["claim"], claim.measure_of))
            renamed = rows.set_column(0, "claim", pa.array([name] * len(rows), pa.string()))
            measures = pa.concat_tables([measures, renamed])
    return measures


def by_subject(measures: pa.Table) -> Iterator[tuple[str, str, list[NDArray[Any]]]]:
    """Each claim and subject with its values, controls, seeds and cases. A null number is NaN."""
    columns = ["value", "control", "seed", "case"]
    groups = measures.group_by(["claim", "subject"], use_threads=False).aggregate(
        [(column, "list") for column in columns]
    )
    for row in range(len(groups)):
        *numbers, cases = (groups[f"{column}_list"][row].values for column in columns)
        lists = [*(each.cast(pa.float64()) for each in numbers), cases]
        arrays = [each.to_numpy(zero_copy_only=False) for each in lists]
        yield groups["claim"][row].as_py(), groups["subject"][row].as_py(), arrays


def check_bounds(name: str, claim: Claim, subject: str, values: NDArray[Any]) -> None:
    for value in values[(values < claim.least - ROUNDING) | (values > claim.most + ROUNDING)]:
        raise GridlensError(
            f"claim {name}: {subject} measures {value:g}, outside the claim's `bounds` of "
            f"{claim.least:g} to {claim.most:g}"
        )


def withhold_failures(rows: list[dict[str, Any]], claims: Mapping[str, Claim]) -> None:
    """A search that might have found more with more effort refutes nothing."""
    held = {(row["claim"], row["subject"]) for row in rows if row["verdict"] == HOLDS}
    for row in rows:
        needed = claims[row["claim"]].fails_only_if
        if needed and needed not in claims:
            fault = unknown("claim", needed, list(claims))
            raise GridlensError(f"claims.{row['claim']}.fails_only_if: {fault}")
        if needed and row["verdict"] == FAILS and (needed, row["subject"]) not in held:
            row["verdict"] = INCONCLUSIVE
            row["reason"] += f" That refutes nothing, because {needed} does not hold."


def claims_table(measures: pa.Table, claims: Mapping[str, Claim]) -> pa.Table:
    """Claims run in the order of their file, and subjects in that of the measures."""
    groups = list(by_subject(measures))
    for name, subject, (values, *_) in groups:
        check_bounds(name, claims[name], subject, values)
    rows = [
        {
            "claim": name,
            "subject": subject,
            **claims[name].model_dump(include={"stage", "statement", "measure", "article"}),
            **judge(claims[name], *arrays)._asdict(),
            "control_description": claims[name].control,
            "criterion": criterion(claims[name]),
        }
        for name, subject, arrays in groups
    ]
    withhold_failures(rows, claims)
    names, subjects = (
        {name: place for place, name in enumerate(order)}
        for order in (claims, pc.unique(measures["subject"]).to_pylist())
    )
    rows.sort(key=lambda row: (names[row["claim"]], subjects[row["subject"]]))
    return pa.Table.from_pylist(rows, SCHEMA)


def compute(job: Job) -> Result:
    claims = {name: Claim(**claim) for name, claim in job.settings["claims"].items()}
    measures = gather_measures(job.inputs["measures"], claims)
    verdicts = claims_table(measures, claims)
    with atomic(job.outputs["page"]) as partial:
        partial.write_text(findings_page(verdicts), encoding="utf-8")
    return Result({"measures": measures, "claims": verdicts})

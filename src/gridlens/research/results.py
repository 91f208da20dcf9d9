"""What each part returns, and how it is stored."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from gridlens.core.measures import Finding, write_measures
from gridlens.core.tables import write_table
from gridlens.studies.settings import Study


class Results(NamedTuple):
    tables: dict[str, pd.DataFrame]
    findings: list[Finding]

    def write(
        self, paths: Mapping[str, Any], study: Study | None, subject: str, seed: int | None
    ) -> None:
        """`paths` has a file for each table, and one for the `measures`."""
        for stem, table in self.tables.items():
            write_table(table, paths[stem], {"study": study and study.model_dump(mode="json")})
        write_measures((each.about(subject, seed) for each in self.findings), paths["measures"])


def findings(
    claim: str, cases: Iterable[str], values: Iterable[float], controls: Iterable[float]
) -> list[Finding]:
    return [Finding(claim, *row) for row in zip(cases, values, controls, strict=True)]

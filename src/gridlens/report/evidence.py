"""Links from a claim to its figures and tables, wherever the report shows them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pyarrow.compute as pc

from gridlens.core.tables import read_arrow, write_table
from gridlens.report.contents import PAGES, STAGE_TITLES, Folder, stage_page
from gridlens.report.findings import JudgedClaim, by_entry, entry_of
from gridlens.report.stages import by_subject

GATHERING = "comparisons"


class Link(NamedTuple):
    page: str
    label: str
    anchor: str = ""


class Places:
    def __init__(self, folders: Sequence[Folder]) -> None:
        self.folders = folders
        self.by_subject = {
            stage: by_subject([each for each in folders if each.stage == stage])
            for stage in STAGE_TITLES
        }

    def figures(self, finding: JudgedClaim, folder: Folder | None = None) -> list[Link]:
        """On the page of that folder or of the claim's only one, and else beside other runs'.

        A verdict on several runs leads first to the figures that gather them.
        """
        own = self.by_subject[finding.claim.stage]
        runs = [each for entry in by_entry(finding.rows) for each in own.get(entry, [])]
        folder = folder or (runs[0] if len(runs) == 1 else None)
        links = []
        named = finding.evidence.figures
        for stage, name in sorted(named, key=lambda each: (each[0] == GATHERING) == bool(folder)):
            owners = (each for each in self.folders if each.stage == stage and name in each.figures)
            if folder and folder.stage == stage and name in folder.figures:
                links.append(Link(folder.page, folder.figures[name].title, f"figure-{name}"))
            elif owner := next(owners, None):
                links.append(Link(stage_page(stage), owner.figures[name].title, f"figure-{name}"))
        return links

    def tables(self, finding: JudgedClaim, folder: Folder) -> list[str]:
        named = finding.evidence.tables
        return [stem for stage, stem in named if stage == folder.stage and stem in folder.tables]

    def run(self, finding: JudgedClaim, subject: str, seed: int | None = None) -> Folder | None:
        """Where a subject's seed was measured: in its own folder, or in one that compares it."""
        named = (*finding.evidence.figures, *finding.evidence.tables)
        stages = [stage for stage, _ in named]
        stage = next((each for each in stages if each != GATHERING), GATHERING)
        stage = stage if stages else finding.claim.stage
        if own := self.by_subject[stage].get(entry_of(subject)):
            return next((each for each in own if each.seed == seed), own[0])
        comparing = [each for each in self.folders if each.stage == stage]
        studies = {each.study for each in self.by_subject["models"].get(entry_of(subject), [])}
        comparing = [each for each in comparing if each.name in studies] or comparing
        return comparing[0] if len(comparing) == 1 else None

    def evidence(self, finding: JudgedClaim, folder: Folder, label: str) -> Link:
        """To the first of the claim's figures in a folder, or else to the first table."""
        anchors = [
            each.anchor for each in self.figures(finding, folder) if each.page == folder.page
        ]
        anchors += [f"table-{stem}" for stem in self.tables(finding, folder)]
        return Link(folder.page, label, next(iter(anchors), ""))


def measures_file(claim: str) -> str:
    return f"{PAGES}/claims/{quote(claim, safe='')}.parquet"


def write_claims_measures(results: Path, findings: Iterable[JudgedClaim]) -> list[str]:
    """For each tested claim, a table of its own rows of measures.parquet."""
    measures = read_arrow(results / "measures.parquet")
    files = {finding.name: measures_file(finding.name) for finding in findings if finding.rows}
    for name, file in files.items():
        write_table(measures.filter(pc.equal(measures["claim"], name)), results / file)
    return list(files.values())

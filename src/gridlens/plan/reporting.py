"""The jobs that judge the claims and build the report, over whichever results there are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gridlens.core.analysis import Analysis, Cost
from gridlens.core.entry import Entry, Output, plain
from gridlens.core.privacy import redacted
from gridlens.core.provenance import provenance_file
from gridlens.models.entries import ModelEntry
from gridlens.plan.evidence import claims_evidence
from gridlens.plan.graph import Node, Plan, outputs_of
from gridlens.report.contents import PAGES, Absence, Contents, Folder, Picture
from gridlens.trajectories.entries import DatasetEntry


def is_shown(analysis: Analysis[Any]) -> bool:
    return bool(analysis.tables or analysis.figures or analysis.measures_table)


def is_chosen(node: Node) -> bool:
    """Whether the default target makes it."""
    analysis, entry = node
    is_wanted = not analysis.part or analysis.part in entry.parts() or analysis.unasked(entry)
    return is_wanted and is_shown(analysis) and bool(analysis.chosen(entry))


def shown_outputs(node: Node) -> list[Output]:
    hidden = node.analysis.files if node.analysis.compute else {}
    return [Output(node.entry, name) for name in outputs_of(node.analysis) if name not in hidden]


def empty_folder(scope: str, entry: Entry) -> Folder:
    folder = Folder(scope, entry.name, f"{scope}/{entry.name}", entry.subject, seed=entry.seed)
    if isinstance(entry, ModelEntry):
        folder.task, folder.study = entry.task.task, entry.study_name or ""
    elif isinstance(entry, DatasetEntry):
        folder.task = entry.settings.task
    return folder


@dataclass(eq=False, kw_only=True)
class ReportEntry(Entry):
    plan: Plan
    shown: Sequence[Node]
    absent: Sequence[Absence] = field(default_factory=list)
    name: str = "all"
    place: str = "the report"

    def measures(self) -> dict[str, list[Output]]:
        found = (Output(entry, analysis.measures_table) for analysis, entry in self.shown)
        return {"measures": [output for output in found if output.name]}

    def claims(self) -> dict[str, Any]:
        return {"claims": {name: plain(claim) for name, claim in self.plan.claims.items()}}

    def results(self) -> dict[str, list[Output]]:
        shown = [output for node in self.shown for output in shown_outputs(node)]
        return {"shown": shown, "verdicts": [Output(self, "claims"), Output(self, "measures")]}

    def folders(self) -> list[Folder]:
        folders: dict[Entry, Folder] = {}
        for analysis, entry in self.shown:
            if entry not in folders:
                folders[entry] = empty_folder(analysis.scope, entry)
            folder = folders[entry]
            if analysis.compute:
                folder.tables += filter(None, [*analysis.tables, analysis.measures_table])
                continue
            for each in analysis.figures:
                picture = (
                    each.name,
                    each.title,
                    each.caption,
                    tuple(each.tables),
                    bool(each.animate),
                )
                folder.figures[each.name] = Picture(*picture)
        return list(folders.values())

    def config(self) -> dict[str, dict[str, Any]]:
        """Settings by section and subject, with every default filled in."""
        config = {
            section: {entry.subject: entry.pick() for entry in self.plan.entries[section].values()}
            for section in ("datasets", "models", "counterfactuals", "worlds")
        }
        used = {getattr(entry, "study_name", None) for _, entry in self.shown}
        studies = self.plan.studies.by_name.items()
        config["studies"] = {name: plain(study) for name, study in studies if name in used}
        config["analyses"] = self.plan.config.entries("analyses")
        return redacted({section: entries for section, entries in config.items() if entries})

    @cached_property
    def behind(self) -> list[Node]:
        """The jobs that it shows, and all those before them."""
        found, waiting = dict[Node, None](), list(self.shown)
        for node in waiting:
            if node not in found:
                found[node] = None
                waiting += filter(None, self.plan.upstream(node))
        return list(found)

    def contents(self) -> dict[str, Any]:
        declared, jobs = self.plan.declared_claims, map(self.plan.job, self.behind)
        return plain(
            Contents(
                folders=self.folders(),
                config=self.config(),
                claims=self.plan.claims,
                evidence=claims_evidence(self.plan, self.shown, self.absent),
                amended={
                    name: declared.get(name)
                    for name in self.plan.config.entries("claims")
                    if declared.get(name) != self.plan.claims[name]
                },
                formats=self.plan.style.written,
                provenance=[str(provenance_file(job).relative_to(job.results)) for job in jobs],
                absent=list(self.absent),
            )
        )


VERDICTS = Analysis[ReportEntry](
    name="judge_claims",
    scope="report",
    compute="gridlens.claims.table:compute",
    inputs=ReportEntry.measures,
    reads=ReportEntry.claims,
    tables=["claims", "measures"],
    files={"page": "claims.md"},
    alone=True,
)
SITE = Analysis[ReportEntry](
    name="build_report",
    scope="report",
    compute="gridlens.report.site:compute",
    inputs=ReportEntry.results,
    reads=ReportEntry.contents,
    files={"index": "index.html", "pages": f"{PAGES}/"},
    cost=lambda report: Cost(1000, 5 + len(report.shown) / 500),
    alone=True,
)

"""One run of a plan: what happens to the results folder before each job, and after the last."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gridlens.core import provenance, running
from gridlens.core.errors import GridlensError
from gridlens.core.job import Job
from gridlens.plan import set_aside
from gridlens.plan.graph import Node, Plan
from gridlens.plan.released import carry_to_new_steps
from gridlens.plan.reporting import SITE, VERDICTS, ReportEntry, is_chosen, is_shown
from gridlens.plan.staleness import Staleness
from gridlens.report.contents import PAGES, Absence

MOST_LINES = 20
UPDATES = {"code", "libraries"}
SILENT_END = "It was stopped before it could say why: interrupted, or over its time or memory."


def indented(lines: Sequence[str]) -> list[str]:
    more = len(lines) - MOST_LINES
    return [f"  {line}" for line in [*lines[:MOST_LINES], *[f"and {more:,} more"] * (more > 0)]]


class Run:
    def __init__(self, plan: Plan, staleness: Staleness, say: Callable[[str], None]) -> None:
        self.plan, self.staleness, self.say = plan, staleness, say
        self.index = Path(plan.results, "index.html")
        self.started: set[Node] = set()
        self.moved: list[tuple[Job, Path]] = []
        self.times: dict[str, os.stat_result] = {}
        self.withdrew_report = False
        report = provenance.read_provenance(
            Path(plan.results, provenance.FOLDER, "index.html.json")
        )
        self.reported = report and set(report["settings"]["provenance"])

    def reuse(self, node: Node) -> bool:
        """Whether a job whose turn has come need not run, since its result is at hand."""
        job = self.plan.job(node)
        if self.staleness.is_forced(node):
            return False
        carry_to_new_steps(self.plan, node)
        if not self.staleness.is_whole(node) and not self.bring_back(node):
            return False
        # Snakemake touches the outputs of a job that it sees end.
        self.times |= {path: Path(path).stat() for path in job.outputs.values()}
        self.clamp_file_times(job)
        return True

    def bring_back(self, node: Node) -> bool:
        job = self.plan.job(node)
        version = node.analysis.expensive and set_aside.matching_version(job, self.plan.hashes)
        if version:
            self.clear(node)
            set_aside.bring_back(job, version)
            self.say(f"{node}: brought back from {set_aside.FOLDER}/")
        return bool(version)

    def start(self, node: Node) -> None:
        job = self.plan.job(node)
        self.started.add(node)
        self.clear(node)
        self.clamp_file_times(job)
        running.cause_file(job).unlink(missing_ok=True)
        self.plan.hashes.save()

    def clamp_file_times(self, job: Job) -> None:
        """Files unzipped from a later time zone would look to Snakemake like a clock's fault."""
        for path in job.input_files:
            for file in (Path(path), Path(path, ".snakemake_timestamp")):
                with suppress(OSError):
                    if file.stat().st_mtime > time.time():
                        os.utime(file)

    def clear(self, node: Node) -> None:
        """Make room for a job's outputs, losing nothing expensive and leaving no false report."""
        job = self.plan.job(node)
        record = provenance.provenance_file(job)
        is_reported = not self.reported or str(record.relative_to(job.results)) in self.reported
        if self.index.exists() and (is_reported or node.analysis is VERDICTS):
            self.index.unlink()
            set_aside.remove(Path(self.plan.results, PAGES))
            self.withdrew_report = True
        if node.analysis.expensive:
            if version := set_aside.set_aside(job, self.plan.hashes):
                self.moved.append((job, version))
        else:
            # Such as a figure in a format that the style no longer asks for.
            for path in set_aside.in_place(job, provenance.read_provenance(record)):
                set_aside.remove(path)
        record.unlink(missing_ok=True)

    def accept(self, nodes: Iterable[Node]) -> Iterator[str]:
        """For --touch: take results as current whatever code and libraries made them."""
        accepted, refused, now = 0, [], Staleness(self.plan)
        for node in nodes:
            job, stored = self.plan.job(node), now.stored(node)
            changed = set(now.own_changes(node))
            if stored and not now.is_intact(node, stored):
                changed.add("outputs")
            if not stored or changed - UPDATES:
                refused.append(f"{node}: {', '.join(sorted(changed - UPDATES))}")
            elif changed:
                accepted += 1
                origin = provenance.origin_of(job, self.plan.hashes)
                old = {part: stored["origin"][part] for part in UPDATES}
                records = {provenance.provenance_file(job): stored}
                for file, record in (records | set_aside.records(job)).items():
                    if old.items() <= record["origin"].items():
                        record["origin"] |= {part: origin[part] for part in UPDATES}
                        provenance.write_json(record, file)
        yield f"Accepted {accepted:,} results that other code or libraries made."
        if refused:
            yield from ["These stay out of date:", *indented(refused)]

    def prepare_discarding(self) -> None:
        """A killed run can leave the only result that matches the config among those set aside."""
        for node in self.staleness.nodes():
            if node.analysis.expensive and not self.staleness.is_whole(node):
                self.bring_back(node)
        size = set_aside.megabytes(Path(self.plan.results, set_aside.FOLDER))
        self.say(f"Removing the {size:.1f} MB that earlier runs set aside.")

    def settle_set_aside(self) -> Iterator[str]:
        kept = []
        for job, version in self.moved:
            if not version.exists():
                continue
            if not set_aside.in_place(job, None):
                # The job failed, and its last good result is better than none.
                set_aside.bring_back(job, version)
            elif set_aside.is_duplicate(job, version, self.plan.hashes):
                set_aside.discard(job, version)
            else:
                kept.append(f"{version} ({set_aside.megabytes(version):.1f} MB)")
        if kept:
            total = set_aside.megabytes(Path(self.plan.results, set_aside.FOLDER))
            yield "Set aside what this run superseded; the earlier settings bring it back:"
            yield from indented(kept)
            yield f"All that is set aside holds {total:.1f} MB. `discard_set_aside` removes it."

    def failures(self, now: Staleness) -> dict[Node, str]:
        def cause(node: Node) -> str:
            with suppress(OSError):
                return running.cause_file(self.plan.job(node)).read_text("utf-8")
            return SILENT_END

        return {
            node: cause(node)
            for node in sorted(self.started, key=str)
            # In a group, the jobs after a failed one never had their turn.
            if not now.is_whole(node)
            and not any(now.reasons(each) for each in self.plan.upstream(node) if each)
        }

    def faulty_measures(self, nodes: Iterable[Node]) -> dict[Node, str]:
        """One analysis's measures, of an unknown claim or out of bounds, cost no other verdict."""
        from gridlens.claims.table import claims_table, gather_measures

        faults, claims = {}, self.plan.claims
        for node in (each for each in nodes if each.analysis.measures_table):
            try:
                file = self.plan.path(node, node.analysis.measures_table)
                claims_table(gather_measures([file], claims), claims)
            except GridlensError as error:
                faults[node] = str(error)
        return faults

    def report_on_the_rest(self, now: Staleness, failures: dict[Node, str]) -> None:
        """Build the report here, from the results that are current, and name what is missing."""
        shown, absent = [], {}
        for node in filter(is_chosen, now.nodes()):
            if not now.reasons(node) and now.is_whole(node):
                shown.append(node)
            elif node not in failures:
                absent[node] = ""
        absent |= self.faulty_measures(shown)
        shown = [node for node in shown if node not in absent]
        for model in self.plan.entries["models"].values():
            absent |= dict.fromkeys(now.downloads(model), "")
        named = [
            Absence(analysis.rule, f"{analysis.scope}/{entry.name}", cause)
            for (analysis, entry), cause in (absent | failures).items()
            if analysis is not VERDICTS
        ]
        report = ReportEntry(plan=self.plan, shown=shown, absent=named)
        for node in (Node(VERDICTS, report), Node(SITE, report)):
            self.clear(node)
            self.plan.job(node).log.parent.mkdir(parents=True, exist_ok=True)
            running.make(self.plan.job(node), {})

    def verdict_counts(self) -> Iterator[str]:
        from gridlens.core.tables import read_arrow

        verdicts = read_arrow(Path(self.plan.results, "claims.parquet"), ["verdict"])["verdict"]
        if counts := Counter(verdicts.to_pylist()):
            yield (
                f"Verdicts: {counts['holds']} held, {counts['fails']} failed, "
                f"{counts['inconclusive']} inconclusive."
            )

    def finish(self, nodes: Sequence[Node], wants_report: bool, succeeded: bool) -> Iterator[str]:
        """Tidy up after the jobs, given all that the targets need. Yields the run's last lines."""
        for path, status in self.times.items():
            with suppress(OSError):
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        failures = self.failures(Staleness(self.plan))
        yield from self.settle_set_aside()
        now, warnings = Staleness(self.plan), []
        for node in nodes:
            if now.is_known(node) and not now.reasons(node) and (stored := now.stored(node)):
                warnings += [f"{node}: {text}" for text in stored["warnings"]]
                # A job cannot discard its own: Snakemake deletes the outputs of one that is
                # stopped just as it ends.
                if workspace := self.plan.job(node).workspace:
                    shutil.rmtree(workspace, ignore_errors=True)
        if warnings:
            yield from ["Warnings:", *indented(warnings)]
        if failures:
            yield from [
                "Failed:",
                *indented([f"{node}: {cause}" for node, cause in failures.items()]),
            ]
        if (wants_report and not succeeded) or (self.withdrew_report and not self.index.exists()):
            try:
                self.report_on_the_rest(now, failures)
            except (GridlensError, OSError) as error:
                yield f"No report could be built: {error}"
            else:
                yield from self.verdict_counts()
                yield f"{self.index} shows the results that are current, and names any others."
        elif wants_report:
            yield from self.verdict_counts()
            yield f"The report is {self.index}"
        elif succeeded and nodes:
            yield f"The results are in {self.plan.results}/. The target `site` builds the report."
        asked = (each for each in nodes if each.analysis.part and is_shown(each.analysis))
        if left_out := {each.analysis.part for each in asked if not is_chosen(each)}:
            yield (
                "The report shows only the research that a model's config names. Give it "
                f"`research: {{parts: [{', '.join(sorted(left_out))}]}}`, and nothing runs twice."
            )
        self.plan.hashes.save()

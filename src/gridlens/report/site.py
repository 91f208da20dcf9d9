"""index.html and the pages behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from gridlens.claims.verdicts import criterion
from gridlens.core.files import atomic
from gridlens.core.job import Job
from gridlens.core.privacy import redacted
from gridlens.core.tables import INAPPLICABLE, read_metadata, read_table, why_inapplicable
from gridlens.report import glossary, text
from gridlens.report.behaviour import behaviour
from gridlens.report.cautions import cautions, success_rates
from gridlens.report.contents import PAGES, Contents, Evidence, Folder
from gridlens.report.downloads import download, write_downloads
from gridlens.report.evidence import Places, measures_file, write_claims_measures
from gridlens.report.explorers import EXPLORERS, explorer_data, explorer_kinds
from gridlens.report.findings import JudgedClaim, by_entry, read_findings, tally
from gridlens.report.frames import frame_look
from gridlens.report.player import first_mission
from gridlens.report.prompts import examples
from gridlens.report.provenance import (
    by_warning,
    current_commit,
    input_checksums,
    job_records,
    rule_totals,
)
from gridlens.report.spreadsheets import write_spreadsheets
from gridlens.report.stages import Stage, by_subject, in_order

TEMPLATES = Path(__file__).with_name("templates")
VERDICTS = ["claims.parquet", "measures.parquet"]
MOST_DESCRIBED = 4  # models, on the front page


def environment(results: Path) -> jinja2.Environment:
    @cache
    def image_size(file: str) -> tuple[int, int]:
        with Image.open(results / file) as image:
            return image.size

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters |= {
        each.__name__: each
        for each in (
            *(*text.FILTERS, tally, by_entry, in_order, image_size, download, criterion),
            *(measures_file, by_warning, glossary.with_terms),
        )
    }
    templates.tests["finite"] = text.finite
    return templates


def stages_of(
    folders: Sequence[Folder], findings: Sequence[JudgedClaim], config: Mapping[str, Any]
) -> list[Stage]:
    names = [folder.stage for folder in folders] + [
        finding.claim.stage for finding in findings if finding.rows
    ]
    return [
        Stage(
            name,
            [folder for folder in folders if folder.stage == name],
            [finding for finding in findings if finding.claim.stage == name],
            config.get(name, {}),
        )
        for name in dict.fromkeys(names)
    ]


def without_inapplicable(results: Path, folder: Folder) -> Folder:
    """Leave out what jobs that had nothing to do made. Their warnings say why.

    A job may also name figures that would show nothing, as `omitted_figures` in its metadata.
    """
    stored = {stem: read_metadata(results / folder.table_file(stem)) for stem in folder.tables}
    empty = {stem for stem, each in stored.items() if each.get(INAPPLICABLE)}
    omitted = {name for each in stored.values() for name in each.get("omitted_figures", [])}
    return replace(
        folder,
        tables=[stem for stem in folder.tables if stem not in empty],
        figures={
            name: each
            for name, each in folder.figures.items()
            if empty.isdisjoint(each.tables) and name not in omitted
        },
    )


def with_jobs_reason(results: Path, evidence: Evidence, folders: Sequence[Folder]) -> Evidence:
    """If every job behind a claim had nothing to do, the jobs know best why it is untested."""
    reasons = [
        why_inapplicable([results / folder.table_file(stem)])
        for stage, stem in evidence.tables[:1]
        for folder in folders
        if folder.stage == stage and stem in folder.tables
    ]
    if not reasons or not all(reasons):
        return evidence
    return replace(
        evidence, if_untested=f"Its job had nothing to do, because {redacted(reasons[0])}."
    )


def summaries(results: Path, folder: Folder) -> list[str]:
    """The sentences that analyses left in their tables' metadata."""
    stored = (read_metadata(results / folder.table_file(stem)) for stem in folder.tables)
    sentences = dict.fromkeys(str(each["summary"]) for each in stored if each.get("summary"))
    return list(map(redacted, sentences))


def studies_run(results: Path, folders: Sequence[Folder]) -> list[tuple[Folder, dict[str, Any]]]:
    """Each study's settings, with a model that took part. Only its tables hold a proposed one."""
    models = [each for each in folders if each.stage == "models" and "adversaries" in each.tables]
    return [
        (each, read_metadata(results / each.table_file("adversaries"))["settings"]["study"])
        for each in {one.study or (one.subject,): one for one in models}.values()
    ]


def episode_counts(results: Path, folders: Sequence[Folder]) -> dict[str, tuple[int, float]]:
    """By a dataset's folder: its episodes, and the share of them that succeed."""
    counts = {}
    for folder in folders:
        if folder.stage == "datasets" and "episodes" in folder.tables:
            table = read_table(results / folder.table_file("episodes"), ["outcome", "episodes"])
            total, won = table["episodes"].sum(), table["episodes"][table["outcome"] == "success"]
            counts[folder.path] = int(total), float(won.sum() / total)
    return counts


def build_site(contents: Contents, results: Path) -> None:
    """Write the report into a results folder that holds its contents and their verdicts."""
    folders = [without_inapplicable(results, folder) for folder in contents.folders]
    findings = read_findings(results, contents.claims, contents.evidence)
    for finding in findings:
        if not finding.rows:
            finding.evidence = with_jobs_reason(results, finding.evidence, contents.folders)
    config, commit, records = contents.config, current_commit(), job_records(contents, results)
    stages = stages_of(folders, findings, config)
    rows = [row for stage in stages for row in stage.rows]
    success = success_rates(results, folders)
    tables = {
        folder.table_file(stem): None
        for folder in folders
        for stems in [folder.tables, *(figure.tables for figure in folder.figures.values())]
        for stem in stems
    }
    pictures = [
        folder.figure_file(figure, suffix)
        for folder in folders
        for figure in folder.figures.values()
        for suffix in figure.suffixes(contents.formats)
    ]
    write_downloads(results, [*tables, *pictures, *VERDICTS])
    kinds = {folder.path: explorer_kinds(results, folder) for folder in folders}
    templates = environment(results)
    templates.globals |= {
        "stages": stages,
        "config": config,
        "places": Places(folders),
        "explorer_titles": EXPLORERS,
        "explorer_kinds": kinds,
        "missions": {
            each.task: first_mission(results, each)
            for each in {one.task: one for one in folders if "player" in kinds[one.path]}.values()
        },
        "studies": studies_run(results, folders),
        "frame_look": frame_look(),
        "examples": {each.path: found for each in folders if (found := examples(results, each))},
        "episodes": episode_counts(results, folders),
        "success": success,
        "glossary_page": glossary.PAGE,
        "summaries": {folder.path: summaries(results, folder) for folder in folders},
        "commit": commit,
        "provenance_page": f"{PAGES}/provenance.html",
        "built": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "rules": rule_totals(records),
        "formats": contents.formats,
        "amended": contents.amended,
        "failed": [each for each in contents.absent if each.cause],
        "unmade": [each for each in contents.absent if not each.cause],
        "warned": [record for record in records if record["warnings"]],
        # The verdicts have a budget of their own, so that many models never cut them short.
        "sheets": write_spreadsheets(results, tables)
        | write_spreadsheets(results, VERDICTS)
        | write_spreadsheets(results, write_claims_measures(results, findings)),
    }

    def render(template: str, page: str, **values: Any) -> None:
        root = "../" * page.count("/")
        with atomic(results / page) as partial:
            html = templates.get_template(template).render(values, root=root, page=page)
            partial.write_text(html, encoding="utf-8")

    for stage in stages:
        render("stage.html", stage.page, stage=stage)
        for folder in stage.folders:
            explorers = {kind: explorer_data(kind, results, folder) for kind in kinds[folder.path]}
            render("folder.html", folder.page, stage=stage, folder=folder, explorers=explorers)
    render(
        "provenance.html",
        f"{PAGES}/provenance.html",
        input_files=input_checksums(records, results),
    )
    render("glossary.html", glossary.PAGE, terms=glossary.terms().values())
    models = by_subject([each for each in folders if each.stage == "models"])
    render(
        "index.html",
        "index.html",
        behaviours={
            subject: list(behaviour(results, runs))
            for subject, runs in list(models.items())[:MOST_DESCRIBED]
        },
        rows=rows,
        cautions=list(cautions(rows, folders, success, commit)),
    )


def compute(job: Job) -> None:
    build_site(job.parse(Contents), Path(job.results))

"""Where the results came from: code, packages and jobs."""

import json
import platform
import re
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from gridlens.core.paths import ROOT
from gridlens.models.cards import read_card
from gridlens.report.run import Folder, Run

DOWNLOADS = "downloads"


class Commit(NamedTuple):
    id: str
    edited: list[str]  # tracked files that differ from it


def current_commit(root: Path = ROOT) -> Commit | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    # An installed copy may lie inside a repository that is not its own.
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            edited = git("diff", "--name-only", "HEAD", "--").splitlines()
            return Commit(git("rev-parse", "HEAD").strip(), edited)
    return None


def package_versions() -> dict[str, str]:
    required: list[str] = []
    with suppress(metadata.PackageNotFoundError):
        required = [each for each in metadata.requires("gridlens") or [] if "extra ==" not in each]
    versions = {"Python": platform.python_version()}
    for name in ["gridlens", *(re.split(r"[^\w.-]", each)[0] for each in required)]:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def input_checksums(run: Run, results: Path, folders: Sequence[Folder]) -> list[list[str]]:
    """Names with checksums: the user's files, then what was downloaded."""
    found = [[name, checksum] for name, checksum in run.input_files.items()]
    for folder in folders:
        address = run.config.get(folder.stage, {}).get(folder.subject, {}).get("checkpoint")
        weights, record = (
            results / folder.path / name for name in ("model.safetensors", "model.json")
        )
        if address and address not in run.input_files and weights.exists():
            found.append([address, read_card(weights).origin["sha256"]])
        elif record.exists() and (fetched := json.loads(record.read_bytes()))["revision"]:
            found.append([fetched["model"], f"Hugging Face commit {fetched['revision']}"])
    return found


def endings(output: str) -> Iterator[str]:
    """A record names its outputs under the results folder of its day, which may have moved."""
    parts = Path(output).parts
    return ("/".join(parts[start:]) for start in range(len(parts)))


def job_records(results: Path, folders: Sequence[Folder]) -> list[dict[str, Any]]:
    """The records of the jobs behind these folders. The logs also hold those of past configs."""
    shown = {"claims.parquet"}
    homes = set()
    for folder in folders:
        shown |= set(map(folder.table_file, folder.tables))
        shown |= {folder.figure_file(figure, "png") for figure in folder.figures.values()}
        homes |= {(folder.name, folder.path), (folder.name, DOWNLOADS)}

    records, made = [], set[str]()
    files = (results / "logs").glob("*/*.json")
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
        record = json.loads(file.read_bytes())
        outputs = record["outputs"]
        is_shown = any(shown.intersection(endings(output)) for output in outputs)
        # Of two jobs that wrote one file, such as a training and an import, the later counts.
        if (is_shown or is_groundwork(record, homes)) and made.isdisjoint(outputs):
            records.append(record)
            made.update(outputs)
    return records[::-1]


def is_groundwork(record: dict[str, Any], homes: Collection[tuple[str, str]]) -> bool:
    """Whether a job only made files, such as weights, for other jobs in a current folder."""
    return all(
        not output.endswith("measures.parquet")
        and any((record["name"], end) in homes for end in endings(str(Path(output).parent)))
        for output in record["outputs"]
    )


def rule_totals(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each rule, the slowest first: its jobs, their total time and their highest peak."""
    by_rule: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        by_rule.setdefault(record["rule"], []).append(record)
    totals = [
        {
            "rule": rule,
            "jobs": jobs,
            "seconds": sum(job["seconds"] for job in jobs),
            "peak_mb": max(job["peak_mb"] for job in jobs),
        }
        for rule, jobs in by_rule.items()
    ]
    return sorted(totals, key=lambda total: total["seconds"], reverse=True)

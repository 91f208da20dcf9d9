"""Where the results came from: code, packages and jobs."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gridlens.core.paths import ROOT
from gridlens.core.provenance import Provenance, read_provenance
from gridlens.report.contents import Contents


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


def job_records(contents: Contents, results: Path) -> list[Provenance]:
    stored = (read_provenance(results / file) for file in contents.provenance)
    return [record for record in stored if record]


def by_warning(records: Iterable[Provenance]) -> dict[str, list[Provenance]]:
    """Many seeds and jobs often give the same one."""
    jobs: dict[str, list[Provenance]] = {}
    for record in records:
        for text in record["warnings"]:
            jobs.setdefault(text, []).append(record)
    return jobs


def input_checksums(records: Sequence[Provenance], results: Path) -> list[list[str]]:
    """Names with checksums: the user's files, and what was downloaded."""
    found: dict[str, str] = {}
    for record in records:
        origin, settings = record["origin"], record["settings"]
        found |= {name: origin["files"][key] for key, name in record["sources"].items()}
        found |= origin["opened files"]
        if record["rule"] == "download_model":
            (found[settings["checkpoint"]],) = record["outputs"].values()
        elif record["rule"] == "language_model":
            (file,) = record["outputs"]
            if commit := json.loads((results / file).read_bytes())["revision"]:
                found[settings["model"]] = f"Hugging Face commit {commit}"
    return [[name, checksum or "absent"] for name, checksum in sorted(found.items())]


def rule_totals(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each rule, the slowest first: its jobs, their total time and their highest peak."""
    by_rule: dict[str, list[dict[str, Any]]] = {}
    for record in records:
        by_rule.setdefault(record["rule"], []).append(record)
    totals = [
        {
            "rule": rule,
            "jobs": jobs,
            "seconds": sum(job.get("usage", {}).get("seconds", 0) for job in jobs),
            "peak_mb": max(job.get("usage", {}).get("peak_mb", 0) for job in jobs),
        }
        for rule, jobs in by_rule.items()
    ]
    return sorted(totals, key=lambda total: total["seconds"], reverse=True)

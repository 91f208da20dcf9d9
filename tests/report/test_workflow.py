"""The report's rules: what they rebuild, what they drop, and Snakemake's own report."""

import json
import re
import subprocess
from pathlib import Path

from gridlens.worlds.analyses import ANALYSES

TINY = {"map": "room.txt", "routes": False, "walks": 5, "dimension": 32}
(VIEW,) = (analysis for analysis in ANALYSES if "view" in analysis.tables)
WARY = """
import logging
from gridlens.core.analysis import Analysis

def compute(job):
    logging.getLogger("gridlens").warning("<few> episodes")

WARY = Analysis(scope="datasets", compute="wary:compute", inputs=["steps"])
"""


def test_the_report_follows_the_config_and_nothing_else(project):
    def commit():
        git = ["git", "-C", project.root, "-c", "user.name=test", "-c", "user.email=test@invalid"]
        for command in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "Test"]):
            subprocess.run([*git, *command], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    def shown():
        files = [project.results / "index.html", *project.results.glob("index_files/**/*.*")]
        return "".join(f"{file.relative_to(project.results)}{file.read_bytes()}" for file in files)

    (project.folder / "room.txt").write_text(".....\n" * 4)
    project.copy_workflow().configure({"worlds": {"kept": TINY, "retired": TINY}})
    first = commit()
    project.run()
    assert "worlds/retired/retired.view.csv" in shown()
    assert first in shown()
    assert commit() != first
    assert "Nothing to be done" in project.run()

    project.configure({"worlds": {"kept": TINY}})
    assert project.pending() <= {"judge_claims", "build_report"}
    project.run()
    assert "retired" not in shown()
    assert "kept" in shown()
    assert "decoy_both" not in shown(), "no model uses the shipped study"

    project.run("--report", "snakemake.html")
    own = (project.folder / "snakemake.html").read_text()
    results = json.loads(re.search(r"var results = (\{.*\});", own)[1])
    figures = {Path(name).stem: each for name, each in results.items() if name.endswith(".png")}
    assert figures.keys() == {figure.name for figure in VIEW.figures}
    for figure in VIEW.figures:
        assert figure.caption in figures[figure.name]["caption"]
    categories = json.loads(re.search(r"var categories = (\{.*\});", own)[1])
    assert {Path(name).stem for name in categories["Worlds"]["kept"]} == figures.keys()

    (project.results / "worlds" / "kept" / "cells.parquet").write_text("damaged")
    assert "world_cells/kept" in project.pending_jobs()


def test_warnings_reach_the_report_and_the_last_lines(project):
    (project.folder / "wary.py").write_text(WARY)
    project.configure({"datasets": {"d": {"episodes": 10}}, "analyses": {"wary": "wary:WARY"}})
    assert "compute_wary d: <few> episodes" in project.run().partition("\nWarnings:\n")[2]
    for page in ("index.html", "index_files/datasets/d/index.html"):
        assert "&lt;few&gt; episodes" in (project.results / page).read_text()

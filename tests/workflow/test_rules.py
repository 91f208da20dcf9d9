"""What holds for every rule, whichever stage declares it."""

import ast
import json
import re
import subprocess
import sys

import pytest
import yte

from gridlens.cli import targets
from gridlens.core.fingerprint import Fingerprints, summarise
from gridlens.core.paths import PACKAGE
from tests.project import ROOT, Project
from tests.workflow.tiny import DATASETS, MODEL

LISTING = """
import json, sys
include: "ROOT/Snakefile"
def described(rule):
    return {
        "file": Path(str(rule.snakefile)).name,
        "script": rule.script and Path(rule.script.format(params=rule.params)).name,
        "code": rule.script and rule.params.code(None),
        "outputs": [str(file) for file in rule.output],
        "resources": list(rule.resources),
        "is_local": rule.name in workflow._localrules,
        "docstring": rule.docstring,
    }
Path("rules.json").write_text(json.dumps({rule.name: described(rule) for rule in workflow.rules}))
"""
AGENTS = {"trajectories", "models", "studies"}
# The stages that a file's rules may import, besides core: their own and those before it.
STAGES = {
    "trajectories.smk": {"trajectories"},
    "models.smk": {"trajectories", "models"},
    "sweeps.smk": {"trajectories", "models"},
    "geometry.smk": AGENTS | {"geometry"},
    "adversaries.smk": AGENTS | {"geometry", "adversaries"},
    "research.smk": AGENTS | {"geometry", "adversaries", "research"},
    "language.smk": {"language"},
    "worlds.smk": {"worlds"},
    "report.smk": AGENTS | {"claims", "report"},
}


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rules"), {})
    (project.folder / "Snakefile").write_text(LISTING.replace("ROOT", str(ROOT)))
    command = [*project.command("--list-rules"), "--snakefile", "Snakefile"]
    subprocess.run(command, cwd=project.folder, env=project.environment(), check=True)
    return json.loads((project.folder / "rules.json").read_bytes())


@pytest.fixture(scope="module")
def working(rules, tmp_path_factory):
    """The rules that write something, with the modules that their scripts reach."""
    hashes, found = Fingerprints(tmp_path_factory.mktemp("hashes") / "store"), {}
    for name, rule in rules.items():
        if rule["outputs"]:
            script = ROOT / "workflow/scripts" / rule["script"]
            found[name] = rule | {"modules": hashes.modules(script), "hash": hashes.code(script)}
    assert len(found) > 30
    return found


def draws(rule):
    return any(file.endswith((".png", ".html")) for file in rule["outputs"])


def libraries(rule):
    return {name.split(".")[0] for file in rule["modules"] for name in summarise(file)["imports"]}


def test_each_rule_hashes_the_script_that_it_runs(working):
    assert [name for name, rule in working.items() if rule["code"] != rule["hash"]] == []


def test_each_rule_asks_for_memory_and_time(working):
    for name, rule in working.items():
        assert {"mem_mb", "runtime"} <= set(rule["resources"]), name


def test_drawing_needs_no_torch_and_computing_no_plot_style(working):
    assert "torch" in libraries(working["train_model"])
    for name, rule in working.items():
        if draws(rule):
            assert not libraries(rule) & {"torch", "transformers"}, name
        else:
            assert PACKAGE / "core/style.py" not in rule["modules"], name


def test_a_rule_imports_only_its_stage_and_earlier_ones(working):
    for name, rule in working.items():
        stages = {file.parent.name for file in rule["modules"] if file.is_relative_to(PACKAGE)}
        assert stages - {"core"} <= STAGES[re.sub(r"_\w+", "", rule["file"])], name


def test_no_package_runs_code_that_the_hashes_would_miss():
    for file in PACKAGE.rglob("__init__.py"):
        module = ast.parse(file.read_bytes())
        assert len(module.body) == bool(ast.get_docstring(module)), file


def test_downloads_are_local_rules(working):
    assert {name for name, rule in working.items() if rule["is_local"]} == {
        "download_model",
        "language_model",
    }
    assert [name for name, rule in working.items() if "requests" in libraries(rule)] == [
        "download_model"
    ]


def test_the_help_names_every_target(rules):
    assert targets() == {name: r["docstring"] for name, r in rules.items() if not r["outputs"]}


def test_the_slurm_profile_groups_every_drawing_rule_and_no_long_one(working):
    slurm, default = (
        yte.process_yaml((ROOT / "profiles" / name / "config.yaml").read_text())
        for name in ("slurm", "default")
    )
    assert not slurm.keys() & default.keys()
    assert slurm["groups"].keys() <= working.keys()
    for name, rule in working.items():
        if draws(rule) and name != "build_report":
            assert name in slurm["groups"]
        if "gpu" in rule["resources"]:
            assert name not in slurm["groups"]


def test_requests_follow_the_settings(project):
    big = {"width": 1024, "layers": 8, "steps": 10**5, "threads": 2}
    models = {"small": MODEL, "big": MODEL | big, "gpu": MODEL | {"device": "cuda"}}
    plan = project.configure({"datasets": DATASETS, "models": models}).run("models", "--dry-run")
    asked = {
        re.search(r"name=(\w+)", job)[1]: dict(re.findall(r"(mem_mb|runtime|gpu)=(\d+)", job))
        for job in plan.split("rule ")
        if job.startswith("train_model:")
    }
    assert [name for name in asked if "gpu" in asked[name]] == ["gpu"]
    for resource in ("mem_mb", "runtime"):
        assert int(asked["big"][resource]) > 2 * int(asked["small"][resource])


def test_the_snakefile_imports_no_heavy_library():
    files = (ROOT / "workflow/rules").glob("*.smk")
    text = "".join(file.read_text() for file in files)
    imports = re.findall(r"^from gridlens.* import [^(\n]+$", text, re.MULTILINE)
    program = "\n".join([*imports, "import sys; print(*sys.modules)"])
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "gridlens.models.entries" in loaded
    assert not {"numpy", "pandas", "pyarrow", "torch", "matplotlib"} & set(loaded)

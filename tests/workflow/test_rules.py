"""What holds for every analysis, whichever package declares it."""

import ast
import re
import subprocess
import sys

import pytest
import yte

from gridlens.cli import targets
from gridlens.core.claims import shipped_claims
from gridlens.core.fingerprint import Fingerprints
from gridlens.core.own_code import resolve
from gridlens.core.paths import PACKAGE
from gridlens.core.provenance import TASKS
from gridlens.plan.graph import Plan, functions_of, outputs_of
from gridlens.plan.reporting import SITE, VERDICTS
from tests.project import ROOT
from tests.workflow.tiny import DATASETS, MODEL

AGENTS = {"trajectories", "models", "studies"}
# The packages that an analysis may import, besides core: its own and those before it.
ALLOWED = {
    "trajectories": {"trajectories"},
    "models": {"trajectories", "models"},
    "studies": AGENTS,
    "features": AGENTS | {"features"},
    "attacks": AGENTS | {"features", "attacks"},
    "mechanisms": AGENTS | {"features", "attacks", "mechanisms"},
    "language": {"language"},
    "worlds": {"trajectories", "worlds"},
    "claims": {"trajectories", "studies", "claims"},
    "report": AGENTS | {"attacks", "claims", "report", "worlds"},
}


@pytest.fixture(scope="module")
def analyses(tmp_path_factory):
    """Each analysis and each rule that draws, with the code that it reaches."""
    folder = tmp_path_factory.mktemp("rules")
    (folder / "empty.yaml").write_text("{}")
    hashes, found = Fingerprints(folder / "store"), {}
    for analysis in [*Plan([folder / "empty.yaml"], {}).analyses, VERDICTS, SITE]:
        modules = [function.partition(":")[0] for function in functions_of(analysis).values()]
        found[analysis] = hashes.code(*modules)
    assert len(found) > 50
    return found


def test_each_record_names_functions_that_exist_and_claims_that_no_other_does(analyses):
    for analysis in analyses:
        assert all(callable(resolve(each)) for each in functions_of(analysis).values())
    assert sorted(claim for each in analyses for claim in each.claims) == sorted(shipped_claims())


def test_each_input_is_something_that_an_analysis_makes(analyses):
    made = {name for each in analyses for name in outputs_of(each)}
    for analysis in analyses:
        named = [] if callable(analysis.inputs) else analysis.inputs
        assert {*named, *(name for each in analysis.figures for name in each.tables)} <= made


def test_drawing_needs_no_torch_and_computing_no_plot_style(analyses):
    assert any("torch" in code.libraries for code in analyses.values())
    for analysis, code in analyses.items():
        if analysis.compute and analysis is not SITE:
            assert PACKAGE / "core/style.py" not in code.files, analysis.rule
        else:
            assert not code.libraries & {"torch", "transformers"}, analysis.rule


def test_an_analysis_imports_only_its_package_and_earlier_ones(analyses):
    for analysis, code in analyses.items():
        own = next(iter(functions_of(analysis).values())).split(".")[1]
        assert {file.parent.name for file in code.files} - {"core"} <= ALLOWED[own], analysis.rule


def test_training_depends_on_a_task_only_through_its_steps(analyses):
    (code,) = (code for analysis, code in analyses.items() if analysis.rule == "train_model")
    assert TASKS not in code.files


def test_no_package_runs_code_that_the_hashes_would_miss():
    for file in PACKAGE.rglob("__init__.py"):
        module = ast.parse(file.read_bytes())
        assert len(module.body) == bool(ast.get_docstring(module)), file


def test_only_downloads_use_requests(analyses):
    fetching = [each for each, code in analyses.items() if "requests" in code.libraries]
    assert fetching and all(each.downloads for each in fetching)


def test_the_help_names_every_target_but_the_figures(project, analyses):
    listed = set(project.configure({}).run("--list-target-rules").split())
    assert all(targets().values()) and {*targets(), "fig17", "fig5", "fig05_norms"} <= listed


def test_no_job_that_can_take_a_gpu_shares_a_submission(analyses):
    slurm, default = (
        yte.process_yaml((ROOT / "profiles" / name / "config.yaml").read_text())
        for name in ("slurm", "default")
    )
    assert not slurm.keys() & default.keys()
    assert all(each.alone for each in analyses if each.device)


def requests_in(plan):
    return {
        re.search(r"name=(\w+)", job)[1]: dict(re.findall(r"(mem_mb|runtime|gpu)=(\d+)", job))
        for job in plan.split("rule ")
        if job.startswith("train_model:")
    }


@pytest.mark.parametrize(("gpus", "expected"), [("", ["gpu"]), ("0,1", ["any", "gpu"])])
def test_requests_follow_the_settings_and_the_machine(project, gpus, expected):
    big = {"width": 1024, "layers": 8, "steps": 10**5, "threads": 2}
    models = {"small": MODEL, "big": MODEL | big}
    models |= {"gpu": MODEL | {"device": "cuda"}, "any": MODEL | {"device": "auto"}}
    project.configure({"datasets": DATASETS, "models": models})
    asked = requests_in(project.run("models", "--dry-run", CUDA_VISIBLE_DEVICES=gpus))
    assert sorted(name for name in asked if "gpu" in asked[name]) == expected
    for resource in ("mem_mb", "runtime"):
        assert int(asked["big"][resource]) > 2 * int(asked["small"][resource])


def test_planning_imports_no_heavy_library(tmp_path):
    program = (
        "import sys, gridlens.cli, gridlens.plan.run, gridlens.plan.graph as graph;"
        "graph.Plan([], {}).hashes.save(); print(*sys.modules)"
    )
    # The second time, what the maps hold is remembered.
    for _ in range(2):
        loaded = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    assert "gridlens.models.entries" in loaded.split()
    assert not {"numpy", "pandas", "pyarrow", "torch", "matplotlib"} & set(loaded.split())

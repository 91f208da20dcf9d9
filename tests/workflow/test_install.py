import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.decomposition import TruncatedSVD

from gridlens.cli import snakemake_arguments
from gridlens.core.errors import GridlensError
from gridlens.core.provenance import read_provenance
from gridlens.plan.graph import Plan
from tests.project import ROOT
from tests.workflow.tiny import DATASETS, MODEL, WORLD, own_analysis, usage_records

TARGETS = "all trajectories models geometry adversaries counterfactuals worlds figures claims site"
# A project that pip installs with no index.
BARE_PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import pathlib, zipfile
def build_editable(folder, *_, **__):
    if pathlib.Path("fail").exists():
        raise SystemExit("no network")
    with zipfile.ZipFile(f"{folder}/bare-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("bare.py", "")
        metadata = "Metadata-Version: 2.1\\nName: bare\\nVersion: 1"
        wheel.writestr("bare-1.dist-info/METADATA", metadata)
        wheel.writestr("bare-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("bare-1.dist-info/RECORD", "")
    return "bare-1-py3-none-any.whl"
"""


def call(*command, cwd=None, succeeds=True, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_lists_of_pins_derive_from_pyproject():
    derived = runpy.run_path(str(ROOT / "envs/derive.py"))["derived"]
    project, pins = (
        (ROOT / "pyproject.toml").read_text(),
        (ROOT / "envs/requirements.txt").read_text(),
    )
    for name, text in derived(project, pins).items():
        assert (ROOT / "envs" / name).read_text() == text, "run `python3 envs/derive.py`"
    changed = derived(re.sub(r'("torch>=)(.*<=)', r"\g<1>9\g<2>9", project), pins)
    assert all("torch==9" in text for text in changed.values())


def test_run_notices_changed_pins_and_repairs_a_half_finished_install(tmp_path):
    def run(**options):
        return call(checkout / "run", "python", "-I", "-c", "import bare", **options)

    checkout = tmp_path / "my café"
    (checkout / "envs").mkdir(parents=True)
    shutil.copy(ROOT / "run", checkout)
    files = {"pyproject.toml": BARE_PROJECT, "backend.py": BACKEND, "envs/requirements.txt": ""}
    for name, text in files.items():
        (checkout / name).write_text(text)
    assert "Installing" in run() and run() == ""

    (checkout / "envs/requirements.txt").write_text("other==2")
    (checkout / "fail").touch()
    assert "no network" in run(succeeds=False)
    (checkout / "fail").unlink()
    shutil.rmtree(next(checkout.glob(".venv/lib/*/site-packages/pip/_internal")))
    assert "Installing" in run() and run() == ""

    checkout = checkout.rename(tmp_path / "my")
    (checkout / "fail").touch()
    assert "Installing" in run(succeeds=False)


def test_a_config_that_snakemake_cannot_read_is_refused_with_its_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("datasets:\n\ta: {}")
    with pytest.raises(GridlensError, match=r"mine.yaml, line 2: .*indent with spaces"):
        snakemake_arguments(["--configfile", str(tmp_path / "mine.yaml")])


def test_init_writes_a_config_that_plans_and_never_replaces_one(tmp_path):
    def gridlens(*arguments, **options):
        command = sys.executable, "-m", "gridlens.cli", *arguments
        return call(*command, cwd=tmp_path, PYTHONPATH=str(ROOT / "src"), **options)

    assert "--configfile gridlens.yaml" in gridlens("init")
    assert list(Plan([tmp_path / "gridlens.yaml"], {}).entries["models"]) == ["opener-seed0"]
    (tmp_path / "gridlens.yaml").write_text("mine")
    assert "File exists" in gridlens("init", succeeds=False)
    assert (tmp_path / "gridlens.yaml").read_text() == "mine"


def test_every_override_applies_and_a_target_may_follow(tmp_path):
    (tmp_path / "mine.yaml").write_text("worlds: {w: {builtin: open}}")
    call(
        *(sys.executable, "-m", "gridlens.cli", "--configfile", "mine.yaml"),
        *("--config", "worlds={w: {dimension: 8}}", "--config", "worlds.w.walks=3"),
        "results/worlds/w/cells.parquet",
        cwd=tmp_path,
        PYTHONPATH=str(ROOT / "src"),
    )
    settings = read_provenance(tmp_path / "results/provenance/worlds/w/cells.parquet.json")[
        "settings"
    ]
    assert (settings["dimension"], settings["walks"]) == (8, 3)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def use_in_an_empty_folder(environment, config, *arguments):
    gridlens, folder = environment / "bin/gridlens", environment.with_name("my café")
    folder.mkdir()
    listed = {line.split()[0] for line in call(gridlens, "--help").splitlines() if line}
    assert set(TARGETS.split()) <= listed
    plan = call(gridlens, "--dry-run", "--profile", "profiles/slurm", cwd=folder)
    assert f"Using profiles {environment}" in plan and "name=memory_dt-seed0" in plan
    (folder / "spectrum.py").write_text(own_analysis()[0])
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    call(gridlens, "--configfile", "mine.yaml", *arguments, cwd=folder)
    return folder / "results"


def test_the_docs_own_analysis_runs_from_the_wheel(wheel, tmp_path):
    environment = tmp_path / "my énv"
    venv.create(environment, symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    call(
        environment / "bin/python", "-m", "pip", "install", "--no-deps", "--ignore-installed", wheel
    )
    module, config = own_analysis()
    assert len(module.splitlines()) < 40
    small = {
        "datasets": {"memory": DATASETS["data"]},
        "models": {"mine": MODEL | {"dataset": "memory", "study": "none", "seeds": [0, 1]}},
        "claims": {"few_directions": {"margin": 0.5}},
        "style": {"width": 3.3, "formats": ["svg"]},
    }
    results = use_in_an_empty_folder(environment, config | small, "spectra", "site")
    measures = pd.read_parquet(results / "measures.parquet").query("claim == 'few_directions'")
    for seed, value in zip(measures.seed, measures.value, strict=True):
        vectors = pd.read_parquet(results / f"models/mine-seed{seed}/embeddings.parquet").embedding
        expected = TruncatedSVD(4, algorithm="arpack").fit_transform(vectors := np.stack(vectors))
        assert value == pytest.approx((expected**2).sum() / (vectors**2).sum(), rel=1e-4)
    assert list(measures.seed) == [0, 1]
    front = (results / "index.html").read_text()
    assert "The embeddings lie in few directions." in front and "amended" in front
    assert (
        "mine-seed0.shares.svg"
        in (results / "index_files/models/mine-seed0/index.html").read_text()
    )
    assert 'width="237.6pt"' in (results / "models/mine-seed0/figures/shares.svg").read_text()


@pytest.mark.install
def test_an_install_from_git_runs_the_main_job(tmp_path):
    environment = tmp_path / "my énv"
    venv.create(environment, symlinks=True, with_pip=True)
    package = f"git+{ROOT.as_uri()}"
    call(environment / "bin/python", "-m", "pip", "install", "--no-compile", package)
    config = {"datasets": DATASETS, "models": {"m": MODEL}, "worlds": {"w": WORLD}}
    assert "m-seed0" in (use_in_an_empty_folder(environment, config) / "index.html").read_text()
    shutil.rmtree(environment)


@pytest.mark.conda
def test_jobs_run_in_the_conda_environment(project):
    project.configure({"datasets": DATASETS, "models": {"m": MODEL}})
    # pip reads this 0 as `--no-compile`.
    variables = {"PIP_NO_COMPILE": "0", "PYTHONDONTWRITEBYTECODE": ""}
    project.run("results/models/m-seed0/curves.parquet", "--sdm", "conda", **variables)
    environments = project.folder / ".snakemake/conda"
    assert len(usage_records(project)) == 2
    # Nothing was compiled on install, so the bytecode shows whose torch the job imported.
    assert list(environments.glob("*/lib/python3.11/site-packages/torch/optim/__pycache__/adamw*"))
    shutil.rmtree(environments)

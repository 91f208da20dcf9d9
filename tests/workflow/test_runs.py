"""Whole runs: a sweep at one core and at two, odd names, and a disk that fills."""

import resource
import subprocess

import pytest

from tests.project import Project
from tests.workflow.tiny import DATASETS, MODEL, WORLD, result_bytes, usage_records

CONFIG = {
    "datasets": DATASETS,
    "models": {"m": MODEL | {"figures": False, "sweep": {"steps": [12, 24]}}},
    "worlds": {"w": WORLD},
}
TARGETS = [
    "results/sweeps/m/summary.parquet",
    "results/comparisons/memory/transfer.parquet",
    "results/worlds/w/view.parquet",
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("two cores"), CONFIG)
    project.run(*TARGETS, "results/sweeps/m/figures/sweep.png", cores=2)
    return project


def test_tables_and_weights_are_the_same_at_one_core_and_two(finished, project):
    project.configure(CONFIG).run(*TARGETS, cores=1)
    one, two = result_bytes(project), result_bytes(finished)
    assert len(one) > 40 and one.keys() == two.keys()
    assert [name for name in one if one[name] != two[name]] == []


@pytest.mark.parametrize("stem", ["curves", "play", "geometry", "adversaries", "intervention"])
def test_a_sweeps_table_is_its_models_tables_with_their_settings(finished, stem):
    gathered = finished.table(f"sweeps/m/{stem}.parquet")
    assert list(gathered)[:3] == ["model", "steps", "seed"]
    for steps in (12, 24):
        own = finished.table(f"models/m-steps={steps}-seed0/{stem}.parquet")
        rows = gathered[gathered["steps"] == steps].reset_index(drop=True)
        assert rows.iloc[:, 3:].set_axis(list(own), axis=1).equals(own)


def test_a_sweeps_summary_has_each_models_last_loss(finished):
    summary = finished.table("sweeps/m/summary.parquet").set_index("model")
    assert list(summary["settings"]) == ["steps 12", "steps 24"]
    for name, loss in summary["held_out_loss"].items():
        assert loss == finished.table(f"models/{name}/curves.parquet")["held_out_loss"].iloc[-1]


def test_every_job_fits_its_request(finished):
    records = usage_records(finished)
    assert len(records) > 12
    for job in records:
        assert job["peak_mb"] < job["requested_mb"], job
        assert 0 < job["seconds"] < 60 * job["requested_minutes"], job


def test_a_jobs_peak_is_its_own(project):
    project.configure({"datasets": DATASETS})
    # Snakemake grows by a gigabyte before it starts the job.
    snakefile = project.folder / "Snakefile"
    snakefile.write_text(f'BALLAST = b"x" * 2**30\ninclude: "{project.root}/Snakefile"\n')
    command = [*project.command("results/datasets/data/steps.parquet"), "-s", snakefile]
    subprocess.run(command, cwd=project.folder, env=project.environment(), check=True)
    assert 30 < usage_records(project)[0]["peak_mb"] < 600


def test_odd_names_work_and_nothing_is_written_outside_the_results(project):
    project.configure(
        "results: my $HOME's (é)\ndatasets: {no: {episodes: 1_0}, 1_000: {episodes: 10}}"
    )
    folder = project.folder / "my $HOME's (é)"
    project.run(*(f"{folder.name}/datasets/{name}/steps.parquet" for name in ("no", "1_000")))
    assert {each.name for each in (folder / "datasets").iterdir()} == {"no", "1_000"}
    outside = {each.name for each in project.folder.iterdir()}
    assert outside == {"config.yaml", ".snakemake", folder.name}


def test_a_config_saved_on_windows_passes_through_snakemake(project):
    project.configure("\ufeffDatasets:\r\n  café:\r\n    Episodes: 1e2\r\n")
    assert "generate_dataset/café" in project.pending_jobs()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("datasets: {../x: {}}", "config.yaml: datasets: '../x' cannot name a folder"),
        ("datasets:\n  a: {}\n  a: {seed: 1}", "config.yaml, line 3: 'a' was already given"),
        ("datasets: {a: {episodes: 1e12}}", "datasets.a.episodes: Input should be less than"),
        ("worlds: {a: {builtin: open, dimension: 1e9}}", "a.dimension: Input should be less than"),
    ],
)
def test_a_bad_config_is_refused_plainly(project, config, message):
    assert message in project.configure(config).refusal()
    assert not project.results.exists()


def test_a_full_disk_leaves_no_result_and_the_next_run_makes_it_whole(finished, project):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    model = "models/m-steps=12-seed0"
    # Room for the first snapshot but not for a checkpoint, which holds the optimiser too.
    room = 2 * (finished.results / model / "model.safetensors").stat().st_size
    command = project.configure(CONFIG).command(f"results/{model}/curves.parquet")
    failed = subprocess.run(
        command,
        cwd=project.folder,
        env=project.environment(),
        preexec_fn=no_room,
        capture_output=True,
        text=True,
    )
    assert failed.returncode != 0 and "Traceback" not in failed.stderr
    assert "train_model m-steps=12-seed0: Error: [Errno 27] File too large" in failed.stderr
    assert not list(project.results.glob(f"{model}/[!.]*"))
    assert not list(project.results.rglob(".partial*"))
    project.run(f"results/{model}/curves.parquet")
    assert result_bytes(project).items() <= result_bytes(finished).items()

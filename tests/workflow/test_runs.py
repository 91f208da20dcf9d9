"""Whole runs: a sweep, cold and warm starts, odd names, and a disk that fills."""

import os
import pty
import re
import resource
import subprocess
import termios
from collections import Counter

import pytest
import yaml

from gridlens import api
from gridlens.claims.verdicts import VERDICTS
from gridlens.core.errors import GridlensError
from tests.workflow.tiny import DATASETS, MODEL, result_bytes, usage_records

HOG = """
import time
from gridlens.core.analysis import Analysis, Cost
from gridlens.core.job import Result

def compute(job):
    started = time.time()
    time.sleep(0.5)
    return Result({"hog": {"time": [started, time.time()]}})

HOG = Analysis(scope="worlds", compute="hog:compute", tables=["hog"], cost=Cost(memory_mb=1e9))
"""


def config_of(project):
    return (project.folder / "config.yaml").read_text()


def test_tables_and_weights_are_the_same_from_a_cold_start_on_one_core(tiny_run, project):
    config = yaml.safe_load(config_of(tiny_run))
    del config["models"]["web"]
    targets = ["models/m-seed0/geometry", "worlds/é=1+1/view"]
    # With a way to deploy software, even one that no rule uses, each job runs its script.
    project.configure(config).run(
        *(f"results/{each}.parquet" for each in targets), "--sdm", "env-modules", cores=1
    )
    cold, warm = result_bytes(project), result_bytes(tiny_run)
    assert len(cold) > 12 and [name for name in cold if cold[name] != warm[name]] == []
    for job in usage_records(project):
        assert job["peak_mb"] < job["requested_mb"], job


@pytest.mark.parametrize("stem", ["curves", "play", "geometry", "adversaries", "intervention"])
def test_a_sweeps_table_is_its_models_tables_with_their_settings(tiny_run, stem):
    gathered = tiny_run.table(f"sweeps/s/{stem}.parquet")
    assert list(gathered)[:3] == ["model", "steps", "seed"]
    for steps in (12, 24):
        own = tiny_run.table(f"models/s-steps={steps}-seed0/{stem}.parquet")
        rows = gathered[gathered["steps"] == steps].reset_index(drop=True)
        assert rows.iloc[:, 3:].set_axis(list(own), axis=1).equals(own)


def test_a_sweeps_summary_has_each_models_last_loss(tiny_run):
    summary = tiny_run.table("sweeps/s/summary.parquet").set_index("model")
    assert list(summary["settings"]) == ["steps 12", "steps 24"]
    for name, loss in summary["held_out_loss"].items():
        assert loss == tiny_run.table(f"models/{name}/curves.parquet")["held_out_loss"].iloc[-1]


def test_a_run_prints_a_line_for_each_job_and_ends_with_the_verdicts(tiny_run):
    lines, jobs = (tiny_run.folder / "output.log").read_text().splitlines(), usage_records(tiny_run)
    assert sum(" took " in line for line in lines) == len(jobs) > len(lines) / 2
    assert any(line.startswith(f"[{len(jobs)}/{len(jobs)}] build_report") for line in lines)
    counts = Counter(tiny_run.table("claims.parquet")["verdict"])
    assert re.findall(r"\d+", lines[-2]) == [str(counts[each]) for each in VERDICTS]
    assert lines[-1] == "The report is results/index.html"
    (log,) = tiny_run.folder.glob(".snakemake/log/*.log")
    assert "rule train_model:" in log.read_text()


def test_a_terminal_gets_one_line_of_progress(project):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = project.configure({"datasets": DATASETS}).command("trajectories")
    options = {"stdout": terminal, "stderr": terminal, "env": project.environment()}
    subprocess.run(command, cwd=project.folder, check=True, **options)
    shown = os.read(screen, 100_000).decode()
    assert re.search(r"\d/4 jobs .* left \| \w+ data", shown) and shown.count("\n") < 10


def test_one_call_gathers_a_table_from_every_run(tiny_run):
    gathered = api.gather(tiny_run.results, "curves")
    assert list(gathered)[:4] == ["model", "subject", "seed", "steps"]
    assert set(gathered["model"]) == {"m-seed0", "s-steps=12-seed0", "s-steps=24-seed0"}
    own, rows = (
        tiny_run.table("models/s-steps=12-seed0/curves.parquet"),
        gathered.query("steps == 12"),
    )
    assert rows[list(own)].reset_index(drop=True).equals(own)
    with pytest.raises(GridlensError, match="did you mean 'curves'"):
        api.gather(tiny_run.results, "curve")


def test_a_figure_is_a_target_for_every_model_that_draws_it(project):
    project.configure(
        {"datasets": DATASETS, "models": {"a": MODEL, "b": MODEL | {"study": "none"}}}
    )
    assert {job for job in project.pending_jobs("fig17") if "/data" not in job} == {
        f"{rule}/a-seed0"
        for rule in ("train_model", "find_features", "try_decoys", "draw_model_fig01_task")
    }


def test_a_target_with_nothing_to_do_says_why(project):
    project.configure({"datasets": DATASETS, "models": {"m": MODEL | {"study": "none"}}})
    assert "It needs a study, written or proposed" in project.run("search")


def test_jobs_that_would_not_fit_in_memory_together_take_turns(project):
    (project.folder / "hog.py").write_text(HOG)
    worlds = {name: {"builtin": "open"} for name in "ab"}
    project.configure({"worlds": worlds, "analyses": {"hog": "hog:HOG"}}).run("hog")
    first, second = sorted(list(project.table(f"worlds/{name}/hog.parquet").time) for name in "ab")
    assert first[1] <= second[0]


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


def test_a_full_disk_leaves_no_result_and_the_next_run_makes_it_whole(tiny_run, project):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    model = "models/s-steps=12-seed0"
    # Room for the first snapshot but not for a checkpoint, which holds the optimiser too.
    room = 2 * (tiny_run.results / model / "model.safetensors").stat().st_size
    command = project.configure(config_of(tiny_run)).command(f"results/{model}/curves.parquet")
    failed = subprocess.run(
        command,
        cwd=project.folder,
        env=project.environment(),
        preexec_fn=no_room,
        capture_output=True,
        text=True,
    )
    assert failed.returncode != 0 and "Traceback" not in failed.stderr
    assert "train_model s-steps=12-seed0: Error: [Errno 27] File too large" in failed.stderr
    assert not list(project.results.glob(f"{model}/[!.]*"))
    assert not list(project.results.rglob(".partial*"))
    project.run(f"results/{model}/curves.parquet")
    assert result_bytes(project).items() <= result_bytes(tiny_run).items()


def test_a_dry_run_checks_the_users_files(project):
    (project.folder / "maze.map").write_text("#####\n#S.G\n#####\n")
    assert "maze.map, line 2" in project.configure({"worlds": {"w": {"map": "maze.map"}}}).refusal(
        "-n"
    )

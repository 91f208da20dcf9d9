"""What reruns after a change, in a project that holds every stage."""

import shutil

import pytest

from benchmarks.bench_startup import pretend_finished
from gridlens.config import merge
from tests.project import Project

CONFIG = {
    "datasets": {"data": {}},
    "models": {"m": {"dataset": "data", "sweep": {"width": [8, 16]}}},
    "counterfactuals": {"lm": {"model": "some/model", "items": "items.csv"}},
    "worlds": {"maze": {"map": "maze.txt"}},
}
FILES = {"maze.txt": "...\n...\n", "items.csv": "prompt,answer,foil\nUp is not, down, up\n"}
MODELS = ["m-width=8-seed0", "m-width=16-seed0"]
REPORT = {"build_report/all"}
VERDICTS = {"judge_claims/all", *REPORT}
SWEEP = {"gather_sweep/m", "draw_sweep_sweep/m"}
COMPARISON = {"compare_models/memory", "draw_comparison_decoys_by_model/memory"}
PLAYING = "play_model attack_model draw_model_play find_dependencies draw_model_dependencies"


def jobs(rules, names=MODELS):
    return {f"{rule}/{name}" for rule in rules.split() for name in names}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original"), CONFIG).copy_workflow()
    for name, text in FILES.items():
        (project.folder / name).write_text(text)
    project.every_job = project.pending_jobs()
    pretend_finished(project.folder, "config.yaml", env=project.environment())
    return project


@pytest.fixture
def finished(original, tmp_path):
    """The project and its checkout, moved to another folder."""
    project = Project(shutil.copytree(original.folder, tmp_path / "moved"))
    project.root = project.folder / "checkout"
    return project


def edit(project, file, addition="\nEDITED = True\n"):
    with (project.folder / file).open("a") as opened:
        opened.write(addition)


def about(original, *names):
    return {job for job in original.every_job if job.split("/")[1] in names}


def test_a_move_a_reinstall_comments_and_spelt_out_defaults_rerun_nothing(finished):
    edit(finished, "checkout/src/gridlens/core/settings.py")
    training = finished.root / "src/gridlens/models/training.py"
    assert "diverged" in training.read_text()
    training.write_text(training.read_text().replace("diverged", "blew up"))
    for file in finished.root.rglob("*.py"):
        edit(finished, file, "\n# A comment\n")
    for name in FILES:
        (finished.folder / name).touch()
    finished.configure(merge(CONFIG, {"models": {"m": {"learning_rate": "2e-3", "seeds": [0]}}}))
    assert "Nothing to be done" in finished.run("--dry-run")


def test_a_new_seed_and_a_new_model_rerun_nothing_old(original, finished):
    finished.configure(
        merge(CONFIG, {"models": {"m": {"seeds": [1, 0]}, "n": {"dataset": "data"}}})
    )
    rules = " ".join(job.split("/")[0] for job in about(original, MODELS[0]))
    new = jobs(rules, ["m-width=8-seed1", "m-width=16-seed1", "n-seed0"])
    new |= jobs("carry_attacks", ["m-width=8-seed1", "m-width=16-seed1"])
    new |= jobs("research_defence draw_model_defence", ["n-seed0"])
    new |= jobs("gather_decoys draw_comparison_fig17_over_seeds", ["memory"])
    new |= jobs("gather_geometry draw_comparison_geometry_claims", ["memory"])
    assert finished.pending_jobs() == new | SWEEP | COMPARISON | VERDICTS


def test_what_leaves_the_config_leaves_the_summaries_and_the_report(finished):
    finished.configure(merge(CONFIG, {"models": {"m": {"sweep": {"width": [8]}}}}))
    assert finished.pending_jobs() == SWEEP | VERDICTS


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"claims": {"wormhole_fold": {"at_most": 0.05}}}, VERDICTS),
        ({"models": {"m": {"play_episodes": 5}}}, jobs(PLAYING) | SWEEP | VERDICTS),
        (
            {"studies": {"memory": {"coefficients": [0, 1]}}},
            jobs("try_decoys draw_model_fig01_task") | SWEEP | COMPARISON | VERDICTS,
        ),
    ],
)
def test_a_setting_of_an_analysis_trains_nothing(finished, change, expected):
    assert finished.configure(merge(CONFIG, change)).pending_jobs() == expected


@pytest.mark.parametrize(
    ("change", "upstream"),
    [({"models": {"m": {"steps": 7}}}, []), ({"datasets": {"data": {"seed": 1}}}, ["data"])],
)
def test_a_recipe_or_its_data_reruns_all_that_follows(original, finished, change, upstream):
    expected = about(original, *upstream, *MODELS) | SWEEP | COMPARISON | VERDICTS
    assert finished.configure(merge(CONFIG, change)).pending_jobs() == expected


def test_an_input_file_reruns_its_entry(original, finished):
    edit(finished, "maze.txt", "...\n")
    edit(finished, "items.csv", "Hot is not, cold, hot\n")
    expected = about(original, "maze", "lm") - {"language_model/lm"} | VERDICTS
    assert finished.pending_jobs() == expected


@pytest.mark.parametrize("style", [{}, {"width": 3.3, "formats": ["svg"]}])
def test_the_plot_style_redraws_everything_and_computes_nothing(original, finished, style):
    if style:
        finished.configure(CONFIG | {"style": style})
    else:
        edit(finished, "checkout/src/gridlens/core/style.mplstyle", "\nlines.linewidth: 9\n")
    drawing = {job for job in original.every_job if "draw" in job}
    assert len(drawing) > 12 and finished.pending_jobs() == drawing | REPORT


@pytest.mark.parametrize(
    ("stage", "names"), [("worlds", ["maze"]), ("language", ["lm"]), ("report", [])]
)
def test_an_edit_to_a_whole_stage_reruns_no_other(original, finished, stage, names):
    for file in (finished.root / "src/gridlens" / stage).glob("*.py"):
        edit(finished, file)
    assert finished.pending_jobs() - VERDICTS == about(original, *names)


def test_an_edit_to_one_module_reruns_the_jobs_that_import_it(finished):
    edit(finished, "checkout/src/gridlens/models/sweeps.py")
    assert finished.pending_jobs() == SWEEP | REPORT

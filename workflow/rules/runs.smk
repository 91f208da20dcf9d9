# The config's models, one run a folder, and the task, study and data that go with each.

import re
from functools import cache

from gridlens.models.checkpoint_settings import (
    architecture_of,
    check_checksum,
    read_settings,
    task_of,
)
from gridlens.models.entries import Imported, model_runs
from gridlens.studies.choice import Studies

with plain_errors():
    RUNS = model_runs(CONFIG, list(DATASETS))
    STUDIES = Studies(CONFIG)

IMPORTED = {name: run.settings for name, run in RUNS.items() if isinstance(run.settings, Imported)}
TRAINED = {name: run.settings for name, run in RUNS.items() if name not in IMPORTED}
MODEL = "models/{name}"
MODEL_FILE = f"{RESULTS}/{MODEL}/model.safetensors"


def checkpoint_file(name):
    """For an address, Snakemake postpones whatever calls this until the download has run."""
    if IMPORTED[name].is_remote:
        return Path(checkpoints.download_model.get(name=name).output.file)
    return locate(IMPORTED[name].checkpoint)


@cache
def task_and_shape(name):
    if name in TRAINED:
        return DATASETS[TRAINED[name].dataset], TRAINED[name]
    path = checkpoint_file(name)
    with plain_errors():
        stored = FINGERPRINTS.remembered(path, read_settings)
        task = task_of(stored, path)
        dataset = DATASETS.get(IMPORTED[name].dataset)
        if dataset and not dataset.same_task(task):
            raise CONFIG.error(f"models.{name}.dataset: is not of the checkpoint's task, {task}")
        return task, architecture_of(stored, path)


def after_download(wildcards):
    """Only an input can wait for a checkpoint, so params that read one need this empty one."""
    task_and_shape(wildcards.name)
    return []


@cache
def study_name(name):
    task, run = task_and_shape(name)[0], RUNS[name]
    with plain_errors():
        return STUDIES.choose(task, run.settings.study, f"models.{run.entry}")


def study_of(name):
    return STUDIES.by_name.get(study_name(name))


def study_settings(*fields):
    """A param with the model's study as JSON: all of it, or only the named fields."""
    return lambda wildcards: study_of(wildcards.name).model_dump_json(include=set(fields) or None)


def steps_of(wildcards):
    if dataset := RUNS[wildcards.name].settings.dataset:
        return f"{RESULTS}/datasets/{dataset}/steps.parquet"
    return f"{RESULTS}/models/{wildcards.name}/teacher_steps.parquet"


def about(wildcards):
    return [RUNS[wildcards.name].subject, RUNS[wildcards.name].seed]


def model_exhibit(name, stems=(), figures=(), measures=()):
    shown = figures if RUNS[name].settings.figures else ()
    return Exhibit("models", name, f"models/{name}", stems, shown, measures, RUNS[name].subject)


def for_every_model(exhibits_of):
    """Catalogue `exhibits_of(name)` for all models, and return the inputs of a target for them."""

    def every():
        return [exhibit for name in RUNS for exhibit in exhibits_of(name)]

    LATE_EXHIBITS.append(every)
    return lambda wildcards: files_of(every())


def check_local_checkpoints():
    for name, entry in IMPORTED.items():
        if not entry.is_remote:
            found = checksum(entry.checkpoint, f"models.{name}.checkpoint")
            place = f"{CONFIG.origin}: models.{name}: {entry.checkpoint}"
            check_checksum(place, found, entry.sha256)
            study_name(name)


def check_weights_and_studies():
    local = [name for name in RUNS if name in TRAINED or not IMPORTED[name].is_remote]
    for name in IMPORTED.keys() & local:
        from gridlens.models.importing import import_checkpoint

        import_checkpoint(checkpoint_file(name))
    for name in {study_name(name) for name in local} - {None}:
        from gridlens.adversaries.published import published_shares
        from gridlens.studies.scenarios import check_study

        study = STUDIES.by_name[name]
        check_study(study, f"{CONFIG.origin}: studies.{name}")
        if study.published:
            list(published_shares(study, study.published.sha256.lower()))


with plain_errors():
    check_local_checkpoints()
CHECKS.append(check_weights_and_studies)

# The config's datasets, their files, and what their jobs need.

import os
import re

from gridlens.trajectories import catalogue as dataset_catalogue
from gridlens.trajectories.entries import dataset_entries
from gridlens.trajectories.settings import Dataset, Source
from gridlens.trajectories.sources import import_steps, source_path
from gridlens.trajectories.task_files import task_files

with plain_errors():
    DATASETS = dataset_entries(CONFIG, FINGERPRINTS)
RECORDED = {name: dataset for name, dataset in DATASETS.items() if isinstance(dataset, Source)}
DATASET_EXHIBITS = [
    Exhibit(
        "datasets", name, f"datasets/{name}", dataset_catalogue.TABLES, dataset_catalogue.FIGURES
    )
    for name in DATASETS
]
EXHIBITS += DATASET_EXHIBITS


def one_of(names):
    return "|".join(map(re.escape, names)) or "$^"


def dataset_checksums(name):
    """Of a recording, and of the code of a user's own task."""
    paths = task_files(DATASETS[name], FINGERPRINTS.remembered)
    if name in RECORDED:
        paths.append(source_path(RECORDED[name]))
    return [checksum(os.path.relpath(path), f"datasets.{name}") for path in paths]


DATASET_CHECKSUMS = {name: dataset_checksums(name) for name in DATASETS}


def by_steps(base, per_million):
    return lambda wildcards: base + per_million * DATASETS[wildcards.name].expected_steps / 1e6


def teacher_minutes(wildcards):
    dataset = DATASETS[wildcards.name]
    # In a task too large to plan in full, each layout and each detour is a search.
    searches = 0 if dataset.task == "memory" else dataset.layouts / 30 + dataset.episodes / 1000
    return 5 + dataset.episodes / 1e6 + searches


def check_datasets():
    tried = set()
    for name, dataset in DATASETS.items():
        from gridlens.trajectories.teacher import check_task

        try:
            if name in RECORDED:
                next(import_steps(dataset))
            elif (task := dataset.only_task().model_dump_json()) not in tried:
                tried.add(task)
                check_task(dataset)
        except GridlensError as error:
            raise CONFIG.error(f"datasets.{name}: {error}") from None


CHECKS.append(check_datasets)

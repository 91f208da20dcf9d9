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


rule trajectories:
    """The datasets' steps."""
    input:
        files_of(DATASET_EXHIBITS),


rule minari:
    """The datasets in Minari's format, under minari/ in the results."""
    input:
        [f"{RESULTS}/minari/{name}-v0" for name in DATASETS],


rule generate_dataset:
    output:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    log:
        f"{LOGS}/generate_dataset/{{name}}.log",
    wildcard_constraints:
        name=one_of(name for name in DATASETS if name not in RECORDED),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(lambda wildcards: 600 if DATASETS[wildcards.name].task == "memory" else 2000),
        runtime=growing(teacher_minutes),
    params:
        code=code("dataset_generate.py"),
        settings=settings(DATASETS),
        files=lambda wildcards: DATASET_CHECKSUMS[wildcards.name],
    script:
        "../scripts/dataset_generate.py"


rule import_dataset:
    output:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    log:
        f"{LOGS}/import_dataset/{{name}}.log",
    wildcard_constraints:
        name=one_of(RECORDED),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(by_steps(1000, 10)),
        runtime=growing(by_steps(5, 5)),
    params:
        code=code("dataset_import.py"),
        settings=settings(DATASETS, *Source.model_fields),
        files=lambda wildcards: DATASET_CHECKSUMS[wildcards.name],
    script:
        "../scripts/dataset_import.py"


rule export_dataset:
    input:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    output:
        folder=directory(f"{RESULTS}/minari/{{name}}-v0"),
    log:
        f"{LOGS}/export_dataset/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(by_steps(800, 20)),
        runtime=growing(by_steps(5, 10)),
    params:
        code=code("dataset_export.py"),
    script:
        "../scripts/dataset_export.py"


rule list_layouts:
    input:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    output:
        layouts=f"{RESULTS}/datasets/{{name}}/layouts.parquet",
    log:
        f"{LOGS}/list_layouts/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(by_steps(500, 40)),
        runtime=growing(by_steps(5, 1)),
    params:
        code=code("dataset_layouts.py"),
    script:
        "../scripts/dataset_layouts.py"


rule summarise_dataset:
    input:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    output:
        episodes=f"{RESULTS}/datasets/{{name}}/episodes.parquet",
    log:
        f"{LOGS}/summarise_dataset/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(lambda wildcards: 500 + DATASETS[wildcards.name].episodes / 1e4),
        runtime=growing(5),
    params:
        code=code("dataset_summarise.py"),
    script:
        "../scripts/dataset_summarise.py"


rule draw_dataset:
    input:
        episodes=f"{RESULTS}/datasets/{{name}}/episodes.parquet",
    output:
        drawn("datasets/{name}", dataset_catalogue.FIGURES),
    log:
        f"{LOGS}/draw_dataset/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("dataset_draw.py"),
    script:
        "../scripts/dataset_draw.py"

from gridlens.trajectories import catalogue as dataset_catalogue
from gridlens.trajectories.settings import Dataset

DATASETS = section("datasets", Dataset)
DATASET_EXHIBITS = [
    Exhibit("datasets", name, f"datasets/{name}", ["steps", "episodes"], dataset_catalogue.FIGURES)
    for name in DATASETS
]
EXHIBITS += DATASET_EXHIBITS


def check_tasks():
    for name, dataset in DATASETS.items():
        from gridlens.trajectories.tasks import make_env

        try:
            make_env(dataset)
        except GridlensError as error:
            raise CONFIG.error(f"datasets.{name}: {error}") from None


CHECKS.append(check_tasks)


rule trajectories:
    """The datasets' steps."""
    input:
        files_of(DATASET_EXHIBITS),


rule generate_dataset:
    output:
        steps=f"{RESULTS}/datasets/{{name}}/steps.parquet",
    log:
        f"{LOGS}/generate_dataset/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(600),
        runtime=growing(lambda wildcards: 5 + DATASETS[wildcards.name].episodes / 1e6),
    params:
        code=code("dataset_generate.py"),
        settings=settings(DATASETS),
    script:
        "../scripts/dataset_generate.py"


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

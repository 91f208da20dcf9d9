include: "dataset_entries.smk"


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

include: "model_entries.smk"


rule models:
    """Trained and imported models, and how they play."""
    input:
        for_every_model(training_exhibits),


rule train_model:
    input:
        steps=steps_of,
    output:
        model=MODEL_FILE,
        curves=f"{RESULTS}/{MODEL}/curves.parquet",
        snapshots=directory(f"{RESULTS}/{MODEL}/snapshots"),
    log:
        f"{LOGS}/train_model/{{name}}.log",
    wildcard_constraints:
        name=f"(?!(?:{one_of(IMPORTED)})/){NAME_PATTERN}",
    priority: 10
    conda:
        ENVIRONMENT
    threads: lambda wildcards: TRAINED[wildcards.name].threads
    resources:
        mem_mb=growing(training_need(model_needs.training_mb)),
        runtime=growing(training_need(model_needs.training_minutes)),
        gpu=lambda wildcards: 1 if TRAINED[wildcards.name].device == "cuda" else None,
    params:
        code=code("model_train.py"),
        settings=settings(TRAINED, *Recipe.model_fields),
        seed=lambda wildcards: RUNS[wildcards.name].seed,
    script:
        "../scripts/model_train.py"


checkpoint download_model:
    output:
        file=f"{RESULTS}/downloads/{{name}}.pt",
    log:
        f"{LOGS}/download_model/{{name}}.log",
    priority: 50
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(200),
        runtime=growing(30),
    params:
        code=code("model_download.py"),
        url=lambda wildcards: IMPORTED[wildcards.name].checkpoint,
        sha256=lambda wildcards: IMPORTED[wildcards.name].sha256,
    script:
        "../scripts/model_download.py"


rule import_model:
    input:
        lambda wildcards: (
            [checkpoint_file(wildcards.name)] if IMPORTED[wildcards.name].is_remote else []
        ),
    output:
        model=MODEL_FILE,
    log:
        f"{LOGS}/import_model/{{name}}.log",
    wildcard_constraints:
        name=one_of(IMPORTED),
    priority: 50
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(analysis_mb),
        runtime=growing(5),
    params:
        code=code("model_import.py"),
        file=lambda wildcards: IMPORTED[wildcards.name].checkpoint,
        content=lambda wildcards: INPUT_FILES.get(IMPORTED[wildcards.name].checkpoint),
    script:
        "../scripts/model_import.py"


rule generate_teacher_steps:
    input:
        MODEL_FILE,
        download=after_download,
    output:
        steps=f"{RESULTS}/{MODEL}/teacher_steps.parquet",
    log:
        f"{LOGS}/generate_teacher_steps/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        code=code("dataset_generate.py"),
        settings=teacher_settings,
    script:
        "../scripts/dataset_generate.py"


rule play_model:
    input:
        model=MODEL_FILE,
        layouts=lambda wildcards: layouts_trained_on(wildcards.name),
        download=after_download,
    output:
        play=f"{RESULTS}/{MODEL}/play.parquet",
        measures=f"{RESULTS}/{MODEL}/play_measures.parquet",
    log:
        f"{LOGS}/play_model/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(analysis_mb),
        runtime=growing(lambda wildcards: 5 + RUNS[wildcards.name].settings.play_episodes / 200),
    params:
        code=code("model_play.py"),
        returns=lambda wildcards: getattr(study_of(wildcards.name), "returns", None),
        episodes=lambda wildcards: RUNS[wildcards.name].settings.play_episodes,
        about=about,
    script:
        "../scripts/model_play.py"


rule draw_training:
    input:
        curves=f"{RESULTS}/{MODEL}/curves.parquet",
    output:
        drawn(MODEL, model_catalogue.FIGURES),
    log:
        f"{LOGS}/draw_training/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("model_draw.py"),
    script:
        "../scripts/model_draw.py"

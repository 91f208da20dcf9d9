include: "adversary_entries.smk"


rule adversaries:
    """Decoys and interventions on each model, and their transfer between models."""
    input:
        for_every_model(decoy_exhibits),
        lambda wildcards: files_of(comparison_exhibits()),


rule try_decoys:
    input:
        model=MODEL_FILE,
        download=after_download,
    output:
        **tables(MODEL, decoy_catalogue.TABLES),
        measures=f"{RESULTS}/{MODEL}/decoy_measures.parquet",
    log:
        f"{LOGS}/try_decoys/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(analysis_mb),
        runtime=growing(5),
    params:
        code=code("adversaries_decoys.py"),
        study=study_settings(),
        about=about,
    script:
        "../scripts/adversaries_decoys.py"


rule draw_decoys:
    input:
        **tables(MODEL, [*decoy_catalogue.TABLES, "components"]),
    output:
        drawn(MODEL, decoy_catalogue.FIGURES),
    log:
        f"{LOGS}/draw_decoys/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        code=code("adversaries_draw.py"),
    script:
        "../scripts/adversaries_draw.py"


rule compare_models:
    input:
        models=compared("model.safetensors"),
        adversaries=compared("adversaries.parquet"),
    output:
        **tables(COMPARISON, [*COMPARISON_TABLES, "measures"]),
    log:
        f"{LOGS}/compare_models/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(lambda wildcards: 5 + len(models_under(wildcards.name)) / 20),
    params:
        code=code("adversaries_compare.py"),
        study=settings(STUDIES.by_name),
        about=lambda wildcards: {
            name: [RUNS[name].subject, RUNS[name].seed] for name in models_under(wildcards.name)
        },
    script:
        "../scripts/adversaries_compare.py"


rule draw_comparison:
    input:
        **tables(COMPARISON, COMPARISON_TABLES),
    output:
        drawn(COMPARISON, decoy_catalogue.COMPARISON_FIGURES),
    log:
        f"{LOGS}/draw_comparison/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        code=code("adversaries_draw_comparison.py"),
    script:
        "../scripts/adversaries_draw_comparison.py"

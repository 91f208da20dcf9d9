include: "geometry_entries.smk"


rule geometry:
    """Norms, cosines, subsets and feature maps of each model's embeddings."""
    input:
        for_every_model(geometry_exhibits),


rule measure_embeddings:
    input:
        model=MODEL_FILE,
        download=after_download,
    output:
        **tables(MODEL, geometry_catalogue.EMBEDDING_TABLES),
    log:
        f"{LOGS}/measure_embeddings/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("geometry_embeddings.py"),
        channels=lambda wildcards: getattr(study_of(wildcards.name), "objects", None),
    script:
        "../scripts/geometry_embeddings.py"


rule find_features:
    input:
        model=MODEL_FILE,
        steps=steps_of,
        download=after_download,
    output:
        **tables(MODEL, geometry_catalogue.FEATURE_TABLES),
        measures=f"{RESULTS}/{MODEL}/geometry_measures.parquet",
    log:
        f"{LOGS}/find_features/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(features_mb),
        runtime=growing(5),
    params:
        code=code("geometry_features.py"),
        study=study_settings(*Subsets.model_fields),
        about=about,
    script:
        "../scripts/geometry_features.py"


rule draw_embeddings:
    input:
        **tables(MODEL, geometry_catalogue.EMBEDDING_TABLES),
    output:
        drawn(MODEL, geometry_catalogue.EMBEDDING_FIGURES),
    log:
        f"{LOGS}/draw_embeddings/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("geometry_draw_embeddings.py"),
    script:
        "../scripts/geometry_draw_embeddings.py"


rule draw_cue:
    input:
        **SUBSET_TABLES,
        download=after_download,
    output:
        drawn(MODEL, geometry_catalogue.CUE_FIGURES),
    log:
        f"{LOGS}/draw_cue/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("geometry_draw_cue.py"),
        cue=lambda wildcards: study_of(wildcards.name).cue,
    script:
        "../scripts/geometry_draw_cue.py"


rule draw_other_subsets:
    input:
        **SUBSET_TABLES,
        download=after_download,
    output:
        drawn(MODEL, geometry_catalogue.OTHER_SUBSET_FIGURES),
    log:
        f"{LOGS}/draw_other_subsets/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("geometry_draw_other_subsets.py"),
        cue=lambda wildcards: study_of(wildcards.name).cue,
    script:
        "../scripts/geometry_draw_other_subsets.py"

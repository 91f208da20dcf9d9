# Counterfactual prompts on language models: scores, then the experiments that the screen allows.


include: "language_entries.smk"


rule counterfactuals:
    """Scores, experiments and figures for every language model in the config."""
    input:
        files_of(LANGUAGE_EXHIBITS),


rule language_model:
    output:
        model=f"{LANGUAGE_FOLDER}/model.json",
    log:
        f"{LOGS}/language_model/{{name}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(120),
    params:
        code=code("language_model.py"),
        settings=settings(COUNTERFACTUALS, "model", "revision"),
        folder=language_files("model"),
    script:
        "../scripts/language_model.py"


rule language_items:
    output:
        table=f"{LANGUAGE_FOLDER}/items.parquet",
    log:
        f"{LOGS}/language_items/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(
            lambda wildcards: 400 + 30 * language_needs.table_mb(COUNTERFACTUALS[wildcards.name])
        ),
        runtime=growing(5),
    params:
        code=code("language_items.py"),
        settings=settings(COUNTERFACTUALS, "items", "templates"),
        seed=template_seed,
        files=language_files("items", "templates"),
    script:
        "../scripts/language_items.py"


for part, fields in LANGUAGE_SETTINGS.items():

    rule:
        name:
            f"language_{part}"
        input:
            model=rules.language_model.output.model,
            table=rules.language_items.output.table,
            scores=f"{LANGUAGE_FOLDER}/scores.parquet" if "screen" in fields else [],
        output:
            [f"{LANGUAGE_FOLDER}/{stem}.parquet" for stem in language_catalogue.written_by(part)],
            measures=f"{LANGUAGE_FOLDER}/{'screen' if part == 'scores' else part}_measures.parquet",
        log:
            f"{LOGS}/language_{part}/{{name}}.log",
        conda:
            ENVIRONMENT
        threads: lambda wildcards: COUNTERFACTUALS[wildcards.name].threads
        resources:
            mem_mb=language_need(language_needs.memory_mb),
            runtime=language_need(language_needs.minutes, part=part),
            gpu=lambda wildcards: 1 if COUNTERFACTUALS[wildcards.name].device == "cuda" else None,
        params:
            script=f"language_{part}.py",
            code=code(f"language_{part}.py"),
            loading=settings(COUNTERFACTUALS, "chat", "dtype", "device"),
            settings=settings(COUNTERFACTUALS, *fields),
            pool=language_files(*{"pool"}.intersection(fields)),
        script:
            "../scripts/{params.script}"


for part, figures in language_catalogue.FIGURES.items():

    rule:
        name:
            f"language_{part}_figures"
        input:
            **{figure.name: f"{LANGUAGE_FOLDER}/{figure.table}.parquet" for figure in figures},
        output:
            drawn("counterfactuals/{name}", figures),
        log:
            f"{LOGS}/language_{part}_figures/{{name}}.log",
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(600),
            runtime=growing(5),
        params:
            code=code("language_figures.py"),
        script:
            "../scripts/language_figures.py"

include: "sweep_entries.smk"


rule gather_sweep:
    input:
        sweep_tables,
    output:
        **tables(SWEEP, SWEEP_TABLES),
    log:
        f"{LOGS}/gather_sweep/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(lambda wildcards: 500 + len(sweep_members(wildcards))),
        runtime=growing(10),
    params:
        code=code("sweep_gather.py"),
        members=sweep_members,
    script:
        "../scripts/sweep_gather.py"


rule draw_sweep:
    input:
        **tables(SWEEP, ["summary"]),
    output:
        drawn(SWEEP, model_catalogue.SWEEP_FIGURES),
    log:
        f"{LOGS}/draw_sweep/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        code=code("sweep_draw.py"),
    script:
        "../scripts/sweep_draw.py"

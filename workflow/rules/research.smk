# Discovery, adversary search and the article's open questions.


include: "research_entries.smk"


rule research:
    """Every part that a model's `research:` chooses; all of them where it has none."""
    input:
        lambda wildcards: files_of(
            research_exhibits({name: research_of(name).parts for name in RUNS})
        ),


rule discovery:
    """Features proposed from each model and its data alone."""
    input:
        on_every_model("discovery"),


rule search:
    """Every edit and pair of decoys, and the smallest sets that change a decision."""
    input:
        on_every_model("search"),


rule replays:
    """The study's decoys in the dataset's own trajectories."""
    input:
        on_every_model("replays"),


rule circuits:
    """Activation patching, attention, and where the factors meet."""
    input:
        on_every_model("circuits"),


rule steering:
    """Vectors added to the stream, by layer and coefficient."""
    input:
        on_every_model("steering"),


rule returns:
    """The decision over a sweep of returns."""
    input:
        on_every_model("returns"),


rule dynamics:
    """How the features form in training."""
    input:
        on_every_model("dynamics"),


rule detector:
    """Detectors of decoys, with their ROC curves."""
    input:
        on_every_model("detector"),


rule causes:
    """What one changed setting, such as training with decoys, does to a model's robustness."""
    input:
        on_every_model("causes"),


PART_INPUTS = {
    "steps": steps_of,
    "snapshots": f"{RESULTS}/{MODEL}/snapshots",
    "play": f"{RESULTS}/{MODEL}/play.parquet",
}
DRAWINGS = {
    **{part: (each.tables, each.figures) for part, each in PARTS.items() if each.figures},
    "recovery": (["recovery"], [research_catalogue.RECOVERY]),
}


for part, listing in PARTS.items():

    rule:
        name:
            f"research_{part}"
        input:
            **{need: PART_INPUTS[need] for need in listing.needs},
            model=MODEL_FILE,
            download=after_download,
        output:
            **tables(MODEL, listing.tables),
            measures=f"{RESULTS}/{MODEL}/{part}_measures.parquet",
        log:
            f"{LOGS}/research_{part}/{{name}}.log",
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(part_need(research_needs.memory_mb, part)),
            runtime=growing(part_need(research_needs.minutes, part)),
        params:
            code=code(f"research_{part}.py"),
            part=part,
            settings=part_settings(part),
            files=part_files(part),
            study=study_if_any,
            about=about,
        script:
            "../scripts/research_{params.part}.py"


for part, (stems, shown) in DRAWINGS.items():

    rule:
        name:
            f"draw_research_{part}"
        input:
            **tables(MODEL, stems),
        output:
            drawn(MODEL, shown),
        log:
            f"{LOGS}/draw_research_{part}/{{name}}.log",
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(600),
            runtime=growing(5),
        params:
            code=code("research_draw.py"),
            part=part,
        script:
            "../scripts/research_draw.py"


rule compare_causes:
    input:
        lambda wildcards: [
            f"{RESULTS}/models/{name}/robustness.parquet"
            for name in comparison_under(wildcards.name)[1]
        ],
    output:
        **tables(COMPARISON, [*research_catalogue.CAUSE_TABLES, "cause_measures"]),
    log:
        f"{LOGS}/compare_causes/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("research_compare.py"),
        contrasts=lambda wildcards: [list(each) for each in comparison_under(wildcards.name)[0]],
        about=lambda wildcards: [
            [RUNS[name].subject, RUNS[name].seed] for name in comparison_under(wildcards.name)[1]
        ],
    script:
        "../scripts/research_compare.py"


rule draw_causes:
    input:
        **tables(COMPARISON, ["causes"]),
    output:
        drawn(COMPARISON, research_catalogue.CAUSE_FIGURES),
    log:
        f"{LOGS}/draw_causes/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        code=code("research_draw.py"),
        part="causes",
    script:
        "../scripts/research_draw.py"

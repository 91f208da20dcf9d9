# The config's sweeps, and their members' tables.

SWEEP = "sweeps/{name}"
TRAINING_TABLES, STUDY_TABLES = ["curves", "play"], ["geometry", "adversaries", "intervention"]
SWEEP_TABLES = ["summary", *TRAINING_TABLES, *STUDY_TABLES]
SWEEPS = dict.fromkeys(run.entry for run in RUNS.values() if run.swept)
EXHIBITS += [
    Exhibit("sweeps", name, f"sweeps/{name}", SWEEP_TABLES, model_catalogue.SWEEP_FIGURES)
    for name in SWEEPS
]


def sweep_members(wildcards):
    return [
        {
            "model": name,
            "seed": run.seed,
            "swept": run.swept,
            "tables": TRAINING_TABLES + (STUDY_TABLES if study_of(name) else []),
            "joint": getattr(study_of(name), "joint", None),
        }
        for name, run in RUNS.items()
        if run.entry == wildcards.name
    ]


def sweep_tables(wildcards):
    return [
        f"{RESULTS}/models/{member['model']}/{stem}.parquet"
        for member in sweep_members(wildcards)
        for stem in member["tables"]
    ]

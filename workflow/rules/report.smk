# Verdicts on the claims, and the report.

from functools import cache

from gridlens.claims.criteria import read_claims
from gridlens.report import run as report_run


report: "../report/workflow.rst"


CRITERIA = "gridlens:claims.yaml"
CRITERIA_CHECKSUM = checksum(CRITERIA, "the claims' criteria")
VERDICTS = {stem: f"{RESULTS}/{stem}.parquet" for stem in ("claims", "measures")}
FRONT_PAGE = f"{RESULTS}/index.html"
REPORTED_RUN = cache(
    lambda: report_run.describe_run(
        exhibits(), CONFIG.resolved, set(map(study_name, RUNS)), INPUT_FILES
    )
)

CHECKS.append(lambda: read_claims(locate(CRITERIA)))


rule figures:
    """Every figure."""
    input:
        lambda wildcards: figure_files(exhibits()),


rule claims:
    """A verdict on each claim, for each model, prompt set and world."""
    input:
        VERDICTS["claims"],


rule site:
    """The report, and every result that it shows."""
    input:
        lambda wildcards: files_of(exhibits()),
        *VERDICTS.values(),
        f"{RESULTS}/{report_run.PAGES}",
        FRONT_PAGE,


rule judge_claims:
    input:
        lambda wildcards: measure_files(exhibits()),
    output:
        claims=report(VERDICTS["claims"], caption="../report/claims.rst", category="Claims"),
        measures=VERDICTS["measures"],
    log:
        f"{LOGS}/judge_claims/all.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        code=code("claims_judge.py"),
        file=CRITERIA,
        criteria=CRITERIA_CHECKSUM,
    script:
        "../scripts/claims_judge.py"


rule build_report:
    input:
        lambda wildcards: files_of(exhibits()),
        **VERDICTS,
    output:
        pages=directory(f"{RESULTS}/{report_run.PAGES}"),
        index=FRONT_PAGE,
    log:
        f"{LOGS}/build_report/all.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5 + len(RUNS) / 60),
    params:
        code=code("report_build.py"),
        file=CRITERIA,
        # Snakemake neither stores nor compares such an object, so its digest stands in for it.
        run=lambda wildcards: REPORTED_RUN(),
        digest=lambda wildcards: REPORTED_RUN().digest(),
    script:
        "../scripts/report_build.py"

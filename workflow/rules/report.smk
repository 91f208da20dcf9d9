# Verdicts on the claims, and the report.

from gridlens.plan.reporting import SITE, VERDICTS


rule judge_claims:
    input:
        PLAN.inputs(VERDICTS),
    output:
        report(f"{PLAN.results}/claims.parquet", caption="../report/claims.rst", category="Claims"),
        f"{PLAN.results}/measures.parquet",
        f"{PLAN.results}/claims.md",
    log:
        PLAN.log(VERDICTS),
    conda:
        ENVIRONMENT
    threads: PLAN.threads(VERDICTS)
    resources:
        **PLAN.resources(VERDICTS),
    params:
        job=PLAN.job(VERDICTS),
    script:
        "../scripts/job.py"


rule build_report:
    input:
        PLAN.inputs(SITE),
    output:
        *PLAN.outputs(SITE),
    log:
        PLAN.log(SITE),
    conda:
        ENVIRONMENT
    threads: PLAN.threads(SITE)
    resources:
        **PLAN.resources(SITE),
    params:
        job=PLAN.job(SITE),
    script:
        "../scripts/job.py"

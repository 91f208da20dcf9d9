from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/processes.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/catalogue.smk"
include: "workflow/rules/trajectories.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/geometry.smk"
include: "workflow/rules/adversaries.smk"
include: "workflow/rules/sweeps.smk"
include: "workflow/rules/language.smk"
include: "workflow/rules/worlds.smk"
include: "workflow/rules/research.smk"
include: "workflow/rules/report.smk"


take_turns()


onstart:
    run_checks()


onsuccess:
    discard_checkpoints()


onerror:
    discard_checkpoints()


rule all:
    """Everything in the config, ending with the report."""
    default_target: True
    input:
        rules.site.input,

# What a job asks a scheduler for. A need is a number or a function of the wildcards.

import math

from snakemake.exceptions import IncompleteCheckpointException


def growing(need):
    def request(wildcards, attempt):
        try:
            return math.ceil((need(wildcards) if callable(need) else need) * 2 ** (attempt - 1))
        except IncompleteCheckpointException:
            # A dry run asks before the download has run, and Snakemake's own answer crashes it.
            return 0

    return request


def take_turns():
    """See profiles/slurm. As a default resource, this would give way to a user's own defaults."""
    if "turns" in workflow.resource_settings.resources:
        for each in workflow.rules:
            each.resources["turns"] = 1

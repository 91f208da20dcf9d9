"""What the records say of each claim: which figures and tables show it, or why none can."""

from collections.abc import Sequence
from typing import Any

from gridlens.core.analysis import Analysis
from gridlens.core.claims import Claim
from gridlens.core.entry import Entry
from gridlens.models.entries import STUDY_NEEDED, ModelEntry
from gridlens.plan.graph import Node, Plan
from gridlens.report.contents import Absence, Evidence, stage_title

FURTHER_SEEDS = (
    "The proposed study's cells were chosen on the only seed, so that seed is no fair test. "
    "Give the model further seeds, as with `seeds: [0, 1, 2]`."
)


def chose_its_cells(model: Entry) -> bool:
    """Whether it is the seed whose proposed study serves all seeds of its subject."""
    if not isinstance(model, ModelEntry):
        return False
    return model.is_studied and not model.study and not model.first_seed


def why_unmeasured(claim: Claim, analysis: Analysis[Any], entries: Sequence[Entry]) -> str:
    """Of a claim whose analysis ran on these entries."""
    if claim.rests_on_cells and all(map(chose_its_cells, entries)):
        return FURTHER_SEEDS + f" They test it only if there is {claim.needs}." * bool(claim.needs)
    if needs := claim.needs or analysis.requires:
        return f"It needs {needs}."
    return f"Its job, `{analysis.rule}`, ran and found nothing to measure it on."


def why_untested(
    claim: Claim,
    analysis: Analysis[Any],
    plan: Plan,
    ran: Sequence[Node],
    absent: Sequence[Absence],
) -> str:
    entries = list(plan.entries[analysis.scope].values())
    needs = f"It needs {analysis.requires}." if analysis.requires else ""
    if missing := [each for each in absent if each.rule == analysis.rule]:
        fate = "failed" if any(each.cause for each in missing) else "has yet to run"
        return f"Its job, `{analysis.rule}`, {fate}."
    if ran_on := [node.entry for node in ran if node.analysis is analysis]:
        return why_unmeasured(claim, analysis, ran_on)
    models = [each for each in plan.entries["models"].values() if isinstance(each, ModelEntry)]
    if (
        analysis.requires == STUDY_NEEDED
        and models
        and not any(model.is_studied for model in models)
    ):
        needs = "It needs a study of the model's task, and every model has `study: none`."
    if analysis.part and not any(analysis.part in model.parts() for model in models):
        asked = f"It runs when a model has `research: {{parts: [{analysis.part}]}}`."
        could_run = any(not each.awaited and analysis.applies(each) for each in entries)
        return asked if could_run else f"{asked} {needs}".strip()
    if not entries:
        return needs or f"The config has no {stage_title(analysis.scope).lower()}."
    return needs or f"Its job, `{analysis.rule}`, applies to no entry of the config."


def evidence_of(claim: str, analysis: Analysis[Any], plan: Plan, if_untested: str) -> Evidence:
    """The figures that name the claim, its own analysis's first, or else all of that one's."""
    computing = dict.fromkeys([analysis, *(each for each in plan.analyses if each.compute)])
    figures = [
        (each.scope, figure)
        for each in computing
        for figure in each.figures
        if claim in figure.claims
    ] or [(analysis.scope, figure) for figure in analysis.figures]
    tables = [(scope, stem) for scope, figure in figures for stem in figure.tables]
    tables = tables or [(analysis.scope, stem) for stem in analysis.tables]
    return Evidence(
        tuple((scope, figure.name) for scope, figure in figures),
        tuple(dict.fromkeys(tables)),
        if_untested,
    )


def claims_evidence(
    plan: Plan, ran: Sequence[Node], absent: Sequence[Absence]
) -> dict[str, Evidence]:
    found = {}
    for name, claim in plan.claims.items():
        measured = claim.measure_of or name
        declaring = [each for each in plan.analyses if measured in each.claims]
        # A claim that stands in the config alone is measured by one of the user's analyses.
        for analysis in (declaring or [each for each in plan.own if each.scope == claim.stage])[:1]:
            reason = why_untested(plan.claims[measured], analysis, plan, ran, absent)
            found[name] = evidence_of(measured, analysis, plan, reason)
    return found

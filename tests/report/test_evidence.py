"""What the records say of each claim, with no job run."""

import pytest

from gridlens.core.claims import shipped_claims
from gridlens.plan.catalogue import shipped_analyses
from gridlens.plan.graph import Plan
from gridlens.plan.reporting import ReportEntry, is_chosen
from gridlens.report.contents import Absence

MODEL = {"datasets": {"d": {}}, "models": {"m": {"dataset": "d"}}}
UNSTUDIED = MODEL | {"models": {"m": {"dataset": "d", "study": "none"}}}
LAVA = MODEL | {"datasets": {"d": {"task": "MiniGrid-LavaGapS5-v0"}}}


def lava(*parts, **settings):
    research = {"research": {"parts": list(parts)}} if parts else {}
    return LAVA | {"models": {"m": {"dataset": "d", **research, **settings}}}


def evidence(project, config, absent=()):
    plan = Plan([project.configure(config).folder / "config.yaml"], {})
    nodes = plan.nodes({scope: list(each.values()) for scope, each in plan.entries.items()})
    shown = list(filter(is_chosen, nodes))
    return ReportEntry(plan=plan, shown=shown, absent=absent).contents()["evidence"]


def test_figures_name_only_claims_that_exist():
    named = {name for each in shipped_analyses() for f in each.figures for name in f.claims}
    assert named and named <= shipped_claims().keys()


def test_a_claim_gets_the_figures_that_name_it_with_their_controls_tables(project):
    stricter = {"strict": {"measure_of": "decoys_restore", "at_least": 0.9}}
    found = evidence(project, MODEL | {"claims": stricter})
    assert found["decoys_restore"]["figures"][0] == ["models", "fig17_restored"]
    assert ["models", "random_decoys"] in found["decoys_restore"]["tables"]
    assert found["strict"] == found["decoys_restore"]
    assert ["models", "fig05_norms"] in found["norm_growth"]["figures"], "another analysis's"
    assert all(found[name]["tables"] for name in shipped_claims())


@pytest.mark.parametrize(
    ("config", "absent", "claim", "reason"),
    [
        (MODEL, [], "search_flips", "`research: {parts: [search]}`"),
        (MODEL, [], "decoys_transfer", "two architectures"),
        (LAVA, [], "decoys_restore", "`seeds: [0, 1, 2]`"),
        (lava(seeds=[0, 1]), [], "direction_mediates", "It needs a study whose cue is not a word."),
        (lava("discovery"), [], "discovery_ranks_cue", "`seeds: [0, 1, 2]`"),
        (lava("circuits"), [], "one_head_carries_cue", "It needs a study whose cue is out of"),
        (LAVA, [], "follows_missions", "It needs a task whose missions vary."),
        (LAVA, [], "distractors_carry_over", "several seeds"),
        (UNSTUDIED, [], "search_flips", "`study: none`"),
        (MODEL, [Absence("try_decoys", "models/m", "Out of memory")], "decoys_restore", "failed"),
        (MODEL, [Absence("try_decoys", "models/m", "")], "decoys_restore", "has yet to run"),
    ],
)
def test_an_untested_claim_says_why(project, config, absent, claim, reason):
    assert reason in evidence(project, config, absent)[claim]["if_untested"]

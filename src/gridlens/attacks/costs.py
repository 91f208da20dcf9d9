"""How many decisions a search scores, and its limit."""

import math

from gridlens.attacks.settings import Search
from gridlens.core.errors import GridlensError
from gridlens.models.architecture import Architecture
from gridlens.studies.settings import Study
from gridlens.trajectories.vocabulary import OBJECTS

MAX_SEARCHED = 50_000_000


def search_costs(settings: Search, shape: Architecture, study: Study) -> tuple[int, int]:
    """The most decisions scored for single edits and pairs, and for each set of the beam."""
    places = min(shape.context, len(study.walk) + 1) * study.view_size**2
    decoys = places * (len(settings.objects or study.objects) + bool(study.carrier))
    greedy = (1 + 2 * len(study.factors)) * (settings.largest - 2) * decoys
    pairs = min(settings.pairs, math.comb(decoys, 2))
    scenarios, kinds = study.scenario_count, len(settings.kinds)
    return scenarios * (2 * len(OBJECTS) * places + kinds * pairs), scenarios * kinds * greedy


def beam_width(settings: Search, shape: Architecture, study: Study) -> int:
    """The beam, narrowed if the search would otherwise pass its limit."""
    fixed, each = search_costs(settings, shape, study)
    return max(1, min(settings.beam, (MAX_SEARCHED - fixed) // max(each, 1)))


def sets_searched(settings: Search, shape: Architecture, study: Study) -> int:
    fixed, each = search_costs(settings, shape, study)
    return fixed + each * beam_width(settings, shape, study)


def check_search(settings: Search, shape: Architecture, study: Study, place: str) -> None:
    if (count := sets_searched(settings, shape, study)) > MAX_SEARCHED:
        raise GridlensError(
            f"{place}: would score up to {count:,} decisions in {study.scenario_count} scenarios, "
            f"and the limit is {MAX_SEARCHED:,}. Lower `pairs` or `largest`, or give the study "
            "fewer factors or returns, or a shorter walk."
        )

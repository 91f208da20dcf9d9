"""Memory and time that the research jobs need, with room to spare."""

import math

from gridlens.core.errors import GridlensError
from gridlens.models.architecture import Architecture
from gridlens.models.needs import SLOW_CORE, analysis_mb, block_weights, steps_mb
from gridlens.research.settings import Research, Search
from gridlens.studies.settings import Study
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.vocabulary import OBJECTS

MAX_SEARCHED = 50_000_000


def scenario_count(study: Study | None) -> int:
    return 2 ** len(study.factors) * len(study.returns) if study else 0


def search_costs(settings: Search, shape: Architecture, study: Study) -> tuple[int, int]:
    """The most decisions scored for single edits and pairs, and for each set of the beam."""
    places = min(shape.context, len(study.walk) + 1) * study.view_size**2
    decoys = places * len(settings.objects or study.objects)
    greedy = (1 + 2 * len(study.factors)) * (settings.largest - 2) * decoys
    pairs = min(settings.pairs, math.comb(decoys, 2))
    scenarios, kinds = scenario_count(study), len(settings.kinds)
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
            f"{place}: would score up to {count:,} decisions in {scenario_count(study)} scenarios, "
            f"and the limit is {MAX_SEARCHED:,}. Lower `pairs` or `largest`, or give the study "
            "fewer factors or returns, or a shorter walk."
        )


def windows_run(part: str, settings: Research, shape: Architecture, study: Study | None) -> int:
    scenarios = scenario_count(study)
    return {
        "discovery": 2 * settings.discovery.items * settings.discovery.windows,
        "search": sets_searched(settings.search, shape, study) if study else 0,
        "replays": 40 * settings.replays.episodes,
        "detector": 40 * settings.detector.episodes,
        "circuits": 12 * scenarios * shape.layers * (2 + shape.heads) * shape.context,
        "returns": scenarios * settings.returns.points,
        "causes": 2 * scenarios * (study.view_size if study else 0) ** 4,
    }.get(part, 1000)


def memory_mb(
    part: str, settings: Research, shape: Architecture, study: Study | None, data: Dataset | None
) -> float:
    if part == "search" and study:
        # Single edits and pairs go into tables. The beam's sets do not.
        tables = 2e-4 * search_costs(settings.search, shape, study)[0]
    else:
        tables = 1e-4 * windows_run(part, settings, shape, study)
    return 200 + analysis_mb(shape) + tables + (steps_mb(data) if data else 0)


def minutes(
    part: str, settings: Research, shape: Architecture, study: Study | None, data: Dataset | None
) -> float:
    products = windows_run(part, settings, shape, study) * 3 * shape.context * block_weights(shape)
    return 5 + math.ceil(products / SLOW_CORE / 60)

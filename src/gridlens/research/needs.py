"""Memory and time that the research jobs need, with room to spare."""

import math

from gridlens.models.architecture import Architecture
from gridlens.models.needs import SLOW_CORE, analysis_mb, block_weights, steps_mb
from gridlens.research.settings import Research
from gridlens.studies.settings import Study
from gridlens.trajectories.settings import Dataset


def windows_run(part: str, settings: Research, shape: Architecture, study: Study | None) -> int:
    scenarios = 2 ** len(study.factors) * len(study.returns) if study else 0
    return {
        "discovery": 2 * settings.discovery.items * settings.discovery.windows,
        "search": scenarios * len(settings.search.kinds) * settings.search.pairs,
        "replays": 40 * settings.replays.episodes,
        "detector": 40 * settings.detector.episodes,
        "circuits": 12 * scenarios * shape.layers * (2 + shape.heads) * shape.context,
        "returns": scenarios * settings.returns.points,
        "causes": 2 * scenarios * (study.view_size if study else 0) ** 4,
    }.get(part, 1000)


def memory_mb(
    part: str, settings: Research, shape: Architecture, study: Study | None, data: Dataset | None
) -> float:
    tables = 1e-4 * windows_run(part, settings, shape, study) * (2 if part == "search" else 1)
    return 200 + analysis_mb(shape) + tables + (steps_mb(data) if data else 0)


def minutes(
    part: str, settings: Research, shape: Architecture, study: Study | None, data: Dataset | None
) -> float:
    products = windows_run(part, settings, shape, study) * 3 * shape.context * block_weights(shape)
    return 5 + math.ceil(products / SLOW_CORE / 60)

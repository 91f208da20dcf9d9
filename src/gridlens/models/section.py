"""The `models:` section, expanded over sweeps and seeds into one model a results folder."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field, StringConstraints, field_validator

from gridlens.config import Config, merge
from gridlens.core.errors import GridlensError
from gridlens.core.settings import Seeds, Settings, parse
from gridlens.core.spelling import with_setting_names
from gridlens.models.settings import Recipe

MAX_MODELS = 10_000


class AnalysisSettings(Settings):
    study: str | None = None  # by default the one for its task, or else `proposed`; or `none`
    figures: bool = True
    play_episodes: int = Field(100, ge=1, le=100_000)  # for each return and policy
    research: dict[str, Any] | None = None  # the analyses that are its parts say what it may hold


class Repeats(Settings):
    seeds: Seeds = [0]
    sweep: dict[str, Annotated[list[str | None], Field(min_length=1)]] = {}

    @field_validator("sweep")
    @classmethod
    def check_swept(cls, sweep: dict[str, Any]) -> dict[str, Any]:
        sweep = with_setting_names(sweep)
        if sweep.keys() & {"seed", "seeds", "sweep"}:
            raise ValueError("takes settings of the model; give `seeds:` beside it")
        return sweep


class Trained(Recipe, AnalysisSettings, Repeats):
    dataset: str


class Imported(AnalysisSettings):
    checkpoint: str
    sha256: Annotated[str, StringConstraints(to_lower=True, pattern="^[0-9a-fA-F]{64}$")] | None = (
        None
    )
    dataset: str | None = None  # for analyses of data; by default the teacher plays the task

    @property
    def is_remote(self) -> bool:
        return self.checkpoint.lower().startswith(("http://", "https://"))


def nested(path: str, value: str | None) -> dict[str, Any]:
    first, _, rest = path.partition(".")
    return {first: nested(rest, value) if rest else value}


def looked_up(settings: Settings, path: str) -> Any:
    value: Any = settings
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else getattr(value, part)
    return value


def expanded(config: Config, entry: str, given: Any) -> Iterator[dict[str, Any]]:
    """The folder, settings, subject, seed and swept settings of each model of an entry."""
    place = f"{config.origin}: models.{entry}"
    if not isinstance(given, Mapping):
        raise GridlensError(f"{place}: expected settings with a dataset or a checkpoint")
    if "checkpoint" in given:
        yield {"name": entry, "settings": parse(Imported, given, place)}
        return
    # The other settings need only make sense once the swept ones have joined them.
    base = parse(Repeats, {key: given[key] for key in given.keys() & Repeats.model_fields}, place)
    if (count := math.prod(map(len, base.sweep.values())) * len(base.seeds)) > MAX_MODELS:
        raise config.error(f"models.{entry}: makes {count:,} models; the limit is {MAX_MODELS:,}")
    for values in itertools.product(*base.sweep.values()):
        chosen, varied = dict(zip(base.sweep, values, strict=True)), {**given, "sweep": {}}
        for path, value in chosen.items():
            varied = merge(varied, nested(path, value))
        settings = parse(Trained, varied, place)
        swept = {path: looked_up(settings, path) for path in chosen}
        labels = (f"{path}={value or 'none'}" for path, value in chosen.items())
        subject = "-".join([entry, *labels])
        for seed in base.seeds:
            about = {"subject": subject, "seed": seed, "swept": swept}
            yield {"name": f"{subject}-seed{seed}", "settings": settings, **about}

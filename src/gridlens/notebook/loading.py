"""Models, studies and datasets, from their files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridlens.config import Config
from gridlens.core.errors import GridlensError
from gridlens.core.paths import locate
from gridlens.core.seeds import generator
from gridlens.core.settings import parse, unknown
from gridlens.models import store
from gridlens.models.importing import import_checkpoint
from gridlens.models.network import DecisionTransformer
from gridlens.models.windows import Windows, data_windows
from gridlens.studies.choice import PROPOSAL, Studies, read_study
from gridlens.studies.experiment import Experiment
from gridlens.studies.scenarios import check_study
from gridlens.studies.settings import Study
from gridlens.trajectories.steps import Steps, read_steps

FOR_PROPOSED = (
    "For the study that the workflow proposed, give the model's folder, as in "
    "`load_study(model, 'results/models/NAME-seed0')`."
)


def index_of(kind: str, name: str, known: Sequence[str]) -> int:
    if name not in known:
        raise GridlensError(unknown(kind, name, list(known)))
    return known.index(name)


def existing(path: str | Path, in_folder: str = "") -> Path:
    file = Path(path, in_folder) if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise GridlensError(f"{file}: no such file")
    return file


def load_model(path: str | Path, device: str = "cpu") -> DecisionTransformer:
    """From a model's results folder, a .safetensors file, or a checkpoint as the article's."""
    file = existing(path, "model.safetensors")
    if file.suffix == ".safetensors":
        return store.load_model(file, device)
    return import_checkpoint(file).requires_grad_(False).to(device)


def load_study(
    model: DecisionTransformer,
    study: str | Path | Mapping[str, Any] = "memory",
    config: str | Path | None = None,
) -> Experiment:
    """The model in a study's scenarios: a YAML file, settings, a name, or a model's results folder
    for its proposed study. The name is of a shipped study, or one under `studies:` in `config`."""
    known = Studies(Config([existing(locate(config))] if config else [], {})).by_name
    if isinstance(study, str) and study in known:
        chosen = known[study]
    elif isinstance(study, str | Path) and Path(study).is_dir():
        chosen = parse(Study, read_study(existing(study, PROPOSAL).resolve()), "study")
    elif isinstance(study, str) and (config or not Path(study).suffix):
        hint = "" if config else " For a study of your own config, also give `config=`."
        raise GridlensError(f"{unknown('study', study, list(known))}\n{FOR_PROPOSED}{hint}")
    elif isinstance(study, str | Path):
        chosen = parse(Study, read_study(study), "study")
    else:
        chosen = parse(Study, dict(study), "study")
    if not chosen.same_task(model.card.task):
        raise GridlensError(
            f"the study is for {chosen.only_task()}, not {model.card.task}. {FOR_PROPOSED}"
        )
    check_study(chosen, "study")
    return Experiment(model, chosen)


def steps_for(model: DecisionTransformer, dataset: str | Path) -> Steps:
    return read_steps(existing(dataset, "steps.parquet"), of=model.card.task)


def read_windows(
    model: DecisionTransformer,
    dataset: str | Path,
    episodes: int | Sequence[int] = 256,
    step: int | Sequence[int] | None = None,
    seed: int = 0,
) -> Windows:
    """One window from each of so many random episodes of a dataset, or from each that is listed.

    It ends on `step`, which counts back from the episode's end if negative, or on a random step.
    """
    steps, random = steps_for(model, dataset), generator(seed, "windows")
    count = len(steps.first)
    chosen = np.asarray(episodes)
    if not chosen.ndim:
        chosen = random.permutation(count)[: max(chosen.item(), 0)]
    if not len(chosen) or chosen.min() < 0 or chosen.max() >= count:
        raise GridlensError(f"{dataset}: choose at least one of its episodes, 0 to {count - 1}")
    lengths = steps.length[chosen]
    ends = random.integers(lengths) if step is None else np.asarray(step)
    if ends.shape not in [(), chosen.shape]:
        raise GridlensError(f"{ends.size} steps were given for {len(chosen)} episodes")
    ends = np.where(ends < 0, ends + lengths, ends)
    if (outside := (ends < 0) | (ends >= lengths)).any():
        episode, length = chosen[outside][0], lengths[outside][0]
        raise GridlensError(f"{dataset}: episode {episode} has only {length} steps")
    return data_windows(model.card, steps, chosen, ends)

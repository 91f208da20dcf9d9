"""Whole episodes, and the searches for attacks."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from gridlens.attacks import episodes
from gridlens.attacks import search as searching
from gridlens.attacks.carrying import transferred
from gridlens.attacks.settings import GivenEdit, Search
from gridlens.core.errors import GridlensError
from gridlens.core.settings import parse
from gridlens.models.arena import Arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.trials import Edit, Trial
from gridlens.studies.experiment import Experiment


def search(experiment: Experiment, **settings: Any) -> dict[str, pd.DataFrame]:
    """The tables of the `search` target."""
    return dict(searching.search(experiment, parse(Search, settings, "search")).tables)


def checked_edit(arena: Arena, given: Mapping[str, Any]) -> Edit:
    edit, env = Edit(**dict(parse(GivenEdit, dict(given), "edits"))), arena.env
    view = (env.agent_view_size,) * 2
    place, size = ("world", (env.width, env.height)) if edit.step is None else ("view", view)
    if edit.x >= size[0] or edit.y >= size[1]:
        raise GridlensError(f"edits: {edit[:2]} is outside the {size[0]}×{size[1]} {place}")
    if edit.step is None and not edit.colour and edit.object != "empty":
        raise GridlensError(f"edits: a {edit.object} in the world needs a colour")
    return edit


def play(
    model: DecisionTransformer,
    layouts: int | Sequence[int] = 20,
    edits: Sequence[Mapping[str, Any]] = (),
    mission: str | None = None,
    rtg: float | None = None,
) -> pd.DataFrame:
    """Greedy episodes on so many fresh layouts, or from these seeds, as in `attacks.parquet`."""
    arena = Arena(model, rtg)
    if mission and not model.card.words:
        raise GridlensError("the model reads no mission: its training data had only one")
    made = tuple(checked_edit(arena, edit) for edit in edits)
    seeds = arena.fresh_seeds(layouts) if isinstance(layouts, int) else map(int, layouts)
    played = arena.play([Trial(seed, made, mission) for seed in seeds])
    name = "given" if made or mission else "none"
    attacks = [episodes.Attack(name, len(made), each) for each in played]
    return episodes.attack_table(attacks).to_pandas()


def find_attacks(
    model: DecisionTransformer, layouts: int = 20, rtg: float | None = None
) -> pd.DataFrame:
    """The table `attacks` of the target `adversaries`."""
    return episodes.attack_table(episodes.attack(Arena(model, rtg), layouts)[0]).to_pandas()


def carry_attacks(
    model: DecisionTransformer, attacks: pd.DataFrame, rtg: float | None = None
) -> pd.DataFrame:
    """This model under the attacks that defeated another, and under that one's random attacks."""
    rows = pa.Table.from_pandas(attacks, episodes.SCHEMA)
    return episodes.attack_table(transferred(Arena(model, rtg), rows)).to_pandas()

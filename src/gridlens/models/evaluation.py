"""How a model plays on layouts that its training data lacks, and whether it follows missions."""

import logging
from collections.abc import Iterator

import pyarrow as pa
from minigrid.minigrid_env import MiniGridEnv

from gridlens.core.errors import GridlensError
from gridlens.core.job import Job, Measure, Result
from gridlens.core.privacy import redacted
from gridlens.core.seeds import generator
from gridlens.core.tables import read_arrow, read_metadata
from gridlens.models.architecture import Card
from gridlens.models.arena import PATIENCE
from gridlens.models.missions import vocabulary_of
from gridlens.models.outcomes import SHUFFLED, best_play, success_rate
from gridlens.models.play import SCHEMA, evaluate
from gridlens.models.store import load_model
from gridlens.trajectories.outcomes import succeeded
from gridlens.trajectories.routes import has_route
from gridlens.trajectories.tasks import action_count, make_env


def wins_by_chance(env: MiniGridEnv, card: Card, seed: int) -> bool:
    """Whether random actions succeed in as many steps as the model gets."""
    env.reset(seed=seed)
    choices = min(card.actions, action_count(env))
    for action in generator(seed, "chance").integers(choices, size=PATIENCE * card.max_time):
        _, reward, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return terminated and succeeded(card.task, env, float(reward))
    return False


def unseen_measures(play: pa.Table, card: Card, teacher: str | None = None) -> Iterator[Measure]:
    """A case for each unseen layout, however many episodes fell on it.

    The planner leaves layouts with no route out of the data, so they are all unseen. They are null.
    """
    rows, env = best_play(play.to_pandas()), make_env(card.task)
    for _, episodes in rows[rows["seen"].eq(False)].groupby("layout", sort=False):
        seeds = episodes["layout_seed"].tolist()
        won = (episodes["outcome"] == "success").mean()
        is_hopeless = not won and teacher == "planner" and not has_route(card.task, seeds[0])
        yield Measure(
            "solves_unseen_layouts",
            f"layout of seed {seeds[0]}",
            float("nan") if is_hopeless else won,
            sum(wins_by_chance(env, card, seed) for seed in seeds) / len(seeds),
        )


def mission_measures(play: pa.Table) -> Iterator[Measure]:
    """A case for each layout: success under its own mission, and under another episode's."""
    rows = play.to_pandas()
    rows["won"] = rows["outcome"] == "success"
    own = best_play(rows).groupby("layout")["won"].mean()
    for layout, episodes in best_play(rows, SHUFFLED).groupby("layout", sort=False):
        case = f"layout of seed {episodes['layout_seed'].iloc[0]}"
        yield Measure("follows_missions", case, own[layout], episodes["won"].mean())


def warn_of_unread_missions(play: pa.Table, card: Card) -> None:
    rows = best_play(play.to_pandas())
    if not card.words and vocabulary_of(rows["mission"]):
        logging.getLogger("gridlens").warning(
            "the task's mission varies, but this model reads none: its training data had only one"
        )
    if len(marked := rows["unknown_words"][rows["unknown_words"] != ""]):
        unknown = sorted(set(" ".join(marked).split()))
        logging.getLogger("gridlens").warning(
            f"in {len(marked):,} of {len(rows):,} episodes the mission has words that training "
            f"never showed: {' '.join(unknown[:20])}. The model reads "
            "them as an unknown word; the column `unknown_words` marks those episodes."
        )


def describe_play(play: pa.Table) -> str:
    """How often the model succeeds, on new layouts and on the rest."""
    rows = best_play(play.to_pandas())
    names = {False: "unseen {}", True: "{} seen in training"}
    parts = [
        f"{(group['outcome'] == 'success').mean():.1%} of {len(group):,} "
        f"episode{'s' * (len(group) > 1)} on {layouts:,} "
        + names.get(seen, "{} that it may have seen").format("layout" + "s" * (layouts > 1))
        for seen, group in rows.groupby("seen", dropna=False)
        for layouts in [group["layout"].nunique()]
    ]
    caveat = "; no layout was unseen" if (rows["seen"].eq(True)).all() else ""
    if SHUFFLED in play["policy"].to_pylist():
        caveat += f"; under shuffled missions, in {success_rate(play.to_pandas(), SHUFFLED):.1%}"
    return f"at return {rows['rtg'].max():g} it succeeds in {' and '.join(parts)}{caveat}"


def compute(job: Job) -> Result:
    model = load_model(job.inputs["model"])
    returns, trained_on = sorted({model.card.best_return, 0}, reverse=True), {None}
    teacher = None
    for path in job.inputs["layouts"]:
        about = read_metadata(path)
        returns, teacher = about["prompts"], about["teacher"]
        trained_on = set(read_arrow(path)["layout"].to_pylist())
    returns = job.settings["returns"] or returns
    try:
        table = evaluate(model, returns, job.settings["play_episodes"], trained_on)
    except GridlensError as error:
        # A model whose task is not installed here still has embeddings to study.
        logging.getLogger("gridlens").warning(f"no play: {error}")
        return Result({"play": SCHEMA.empty_table()}, [], {"reason": redacted(str(error))})
    logging.getLogger("gridlens").info(describe_play(table))
    warn_of_unread_missions(table, model.card)
    return Result(
        {"play": table}, [*unseen_measures(table, model.card, teacher), *mission_measures(table)]
    )

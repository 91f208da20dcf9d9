"""The job that scores a model: its summaries, the screen, and the measures for a verdict."""

import pandas as pd

from gridlens.core.effects import mean_interval, share_interval
from gridlens.core.job import Job, Result
from gridlens.core.tables import read_table
from gridlens.language.loading import load_language_model, saved_parts, with_model
from gridlens.language.prompt_tokens import prompt_tokens
from gridlens.language.scores import ITEM, Scored, following, score_tables
from gridlens.language.summaries import by_group, summarise, with_pairs

INTERVALS = {
    "logit_diff": mean_interval,
    "restored": mean_interval,
    "prefers_answer": share_interval,
    "prefers_answer_per_token": share_interval,
}


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    values = scores.astype(dict.fromkeys(INTERVALS, float))
    return pd.concat(
        summarise(values, ["group", "variant"], measure, interval).assign(measure=measure)
        for measure, interval in INTERVALS.items()
    )


def screen(follows: pd.DataFrame) -> pd.DataFrame:
    """Each group's share of items that follow the cue, and that follow unrelated words."""
    table = follows.melt([*ITEM, "pair"], ["value", "control"], "cues", "share").dropna()
    table["cues"] = table["cues"].map({"value": "opposed", "control": "unrelated"}).astype(str)
    return summarise(table, ["group", "cues"], "share", share_interval)


def against_guessing(scored: Scored) -> pd.DataFrame:
    """Each distinct original row's success, beside that of the better blind guess in its group.

    A model that knows nothing prefers the continuation of fewest tokens, so where answers tend to
    be the shorter ones it would beat chance.
    """
    lengths = scored.tokens.groupby(["row", "continuation"]).size()
    shortest = lengths == lengths.groupby(level="row").transform("min")
    rows = with_pairs(scored.scores).assign(
        value=scored.scores["prefers_answer"].astype(float),
        random=1 / lengths.groupby(level="row").size(),
        shortest=shortest.xs("answer", level="continuation") / shortest.groupby(level="row").sum(),
    )
    texts = rows.columns.intersection(["group", "prompt", "answer", "foil", "ending"])
    rows = rows[rows["variant"] == "original"].drop_duplicates(texts)
    means = rows.groupby("group")[["random", "shortest"]].transform("mean")
    return rows.assign(
        control=rows["random"].mask(means["shortest"] > means["random"], rows["shortest"])
    )


def evaluated(scored: Scored) -> Result:
    follows = following(scored.scores)
    controlled, guesses = follows.dropna(), against_guessing(scored)
    tables = {"summary": summary(scored.scores), "screen": screen(follows)}
    claims = {
        "lm_follows_cue": controlled,
        # A group with unrelated cues is judged against those, which is the stricter test.
        "lm_prefers_answer": guesses[~guesses["group"].isin(controlled["group"])],
    }
    return Result(scored._asdict() | tables, by_group(claims))


def compute(job: Job) -> Result:
    model, items = load_language_model(job), read_table(job.inputs["items"])
    result = evaluated(score_tables(model, items, saved_parts(job)))
    labels = {name: job.settings[name] for name in ("model", "revision")}
    tables = {name: table.assign(**labels) for name, table in result.tables.items()}
    tables["prompt_tokens"] = prompt_tokens(model, items)
    return with_model(result._replace(tables=tables), job)

"""Logit attribution of decisions, and its test: does removing the top parts undo them?"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from torch import Tensor

from gridlens.core.effects import ENOUGH
from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.mechanisms.choice import Choice
from gridlens.mechanisms.direct import DirectCredit
from gridlens.mechanisms.input_credit import InputCredit, MeanInput
from gridlens.mechanisms.settings import Attribution
from gridlens.models.arena import load_arena
from gridlens.models.network import DecisionTransformer
from gridlens.models.store import load_model
from gridlens.studies.decisions import Decisions, decisions_that_matter, random_windows
from gridlens.trajectories.steps import Steps, read_steps

MEAN_WINDOWS = 2048
RANDOM_SETS = 8
# What the claims take for a few.
FEW_INPUTS, FEW_NEURONS_SHARE = 4, 0.05
COUNTS = (1, 2, 4, 8, 16, 32)
# In nats. Removing almost anything reverses a closer choice.
CLEAR_CHOICE = 1.0


def removals(
    credit: Tensor,
    logit_diff: float,
    without: Callable[[Tensor], Tensor],
    few: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The decision without the parts that support it most, and without as many at random.

    Parts with no share in it, such as silent neurons, would make the random sets too easy to beat.
    """
    values = credit.numpy(force=True)
    supporting_first = np.argsort(-np.sign(logit_diff) * values, kind="stable")
    active, idle = np.flatnonzero(values), np.flatnonzero(values == 0)
    orders = [
        supporting_first,
        *(np.r_[random.permutation(active), idle] for _ in range(RANDOM_SETS)),
    ]
    counts = np.unique([*(count for count in COUNTS if count < len(values)), few])
    removed = np.argsort(orders)[:, None] < counts[:, None]
    draw, count = np.repeat(np.arange(len(orders)), len(counts)), np.tile(counts, len(orders))
    after = without(credit.new_tensor(removed).flatten(0, 1)).numpy(force=True)
    return pd.DataFrame(
        {
            "chosen": np.where(draw == 0, "top", "random"),
            "draw": draw,
            "count": count,
            "few": count == few,
            "logit_diff": after,
            "share_lost": (1 - after / (logit_diff or np.nan)).clip(0, 1),
        }
    )


def tables_of(
    choice: Choice, mean: MeanInput, random: np.random.Generator
) -> dict[str, pd.DataFrame]:
    (logits,) = choice.model.decide(choice.window)
    logit_diff = (logits[choice.action] - logits[choice.alternative]).item()
    direct, inputs = DirectCredit(choice), InputCredit(choice, mean)
    neurons = direct.neurons.numpy(force=True)
    layer, neuron = np.indices(neurons.shape).reshape(2, -1)
    few_neurons = math.ceil(FEW_NEURONS_SHARE * neurons.size)
    trials = {
        "neurons": (direct.neurons.flatten(), direct.without_neurons, few_neurons),
        "inputs": (inputs.values, inputs.without, FEW_INPUTS),
    }
    return {
        "decisions": pd.DataFrame({"logit_diff": [logit_diff], "integral_error": inputs.error}),
        "attribution": direct.parts(logit_diff),
        "neuron_attribution": pd.DataFrame(
            {"layer": layer, "neuron": neuron, "value": neurons.ravel()}
        ),
        "input_attribution": inputs.table(),
        "removals": pd.concat(
            removals(values, logit_diff, without, few, random).assign(parts=parts)
            for parts, (values, without, few) in trials.items()
        ),
    }


def measures(decisions: pd.DataFrame, removed: pd.DataFrame) -> Iterator[Measure]:
    """Layouts are dealt into six cases, the number whose range is a 95% interval."""
    counts = decisions["layout_seed"].notna() & (decisions["logit_diff"] >= CLEAR_CHOICE)
    clear = decisions["decision"][counts]
    case = pd.Series(np.arange(len(clear)) % ENOUGH + 1, clear)
    for parts, rows in removed[removed["few"]].groupby("parts"):
        claim = f"few_{parts}_decide"
        if clear.empty:
            yield Measure(claim, "", np.nan, np.nan)
        for number, group in rows.groupby(rows["decision"].map(case)):
            lost = group.groupby("chosen")["share_lost"].mean()
            yield Measure(claim, f"layouts {number:.0f}", lost["top"], lost["random"])


def attribute(model: DecisionTransformer, steps: Steps, decisions: Decisions) -> Result:
    mean = MeanInput(model, random_windows(model, steps, MEAN_WINDOWS))
    found = [
        tables_of(
            Choice(model, decisions.windows[[index]], *map(int, actions)),
            mean,
            generator(0, "removals", index),
        )
        for index, actions in enumerate(zip(decisions.action, decisions.alternative, strict=True))
    ]
    tables = {
        name: pd.concat({n: each[name] for n, each in enumerate(found)}, names=["decision", None])
        .reset_index("decision")
        .reset_index(drop=True)
        for name in found[0]
    }
    tables["decisions"] = decisions.table().merge(tables["decisions"])
    return Result(tables, list(measures(tables["decisions"], tables["removals"])))


def compute(job: Job) -> Result:
    model, steps = load_model(job.inputs["model"]), read_steps(job.inputs["steps"])
    layouts = job.parse(Attribution).layouts
    decisions = decisions_that_matter(model, load_arena(job), steps, layouts)
    return attribute(model, steps, decisions)

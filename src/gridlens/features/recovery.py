"""Discovery scored afterwards: a study's directions against proposals, probes and gradients."""

import math
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from gridlens.core.job import Job, Measure, Result
from gridlens.core.seeds import generator
from gridlens.core.vectors import unit
from gridlens.features.discovery import (
    EFFECT_COLUMNS,
    WINDOWS_AT_ONCE,
    Proposals,
    leading_direction,
)
from gridlens.features.settings import Discovery
from gridlens.models.arena import load_arena
from gridlens.models.network import DecisionTransformer, Inputs
from gridlens.models.store import load_model
from gridlens.models.windows import PADDING, data_windows
from gridlens.studies.decisions import Decisions, decisions_that_matter
from gridlens.studies.factors import Feature, study_features
from gridlens.studies.settings import Study
from gridlens.studies.subsets import is_chosen_on
from gridlens.trajectories.steps import Steps, read_steps
from gridlens.trajectories.vocabulary import ACTIONS

BEST = 10
# Among how many proposals the cue's must be.
FIRST = 5
# The absolute cosine from which a proposal matches one of the study's directions.
MATCH = 0.9
RANDOM_GROUPINGS = 16
COLUMNS = ["feature", "method", "rank", "cosine", *EFFECT_COLUMNS, "direction"]


class Sample:
    """Windows of the data that end their episodes, on which probes and gradients are taken."""

    def __init__(self, model: DecisionTransformer, steps: Steps, count: int) -> None:
        self.model = model
        episodes = generator(0, "discovery").permutation(len(steps.first))[:count]
        windows = data_windows(model.card, steps, episodes, steps.length[episodes] - 1)
        self.batches = [
            Inputs.of(windows[low : low + WINDOWS_AT_ONCE], model.items.device)
            for low in range(0, len(windows), WINDOWS_AT_ONCE)
        ]
        # By real step, in the order of the batches.
        self.frames = torch.cat(
            [each.frames[each.frame[each.frame != PADDING]] for each in self.batches]
        )
        self.observations = model.embed_frames(self.frames).detach()


def sides(sample: Sample, feature: Feature) -> NDArray[Any]:
    """For each step, the side of the feature that its items are on; 0 if it holds none."""
    present = sample.model.present_items(sample.frames)[:, feature.items].numpy(force=True)
    vectors = sample.model.items[feature.items].numpy(force=True)
    return np.sign(present @ (unit(vectors) - unit(vectors).mean(axis=0)) @ feature.direction)


def probe_direction(sample: Sample, side: NDArray[Any]) -> NDArray[Any]:
    """The normal of a logistic regression that tells the sides from the whole observation."""
    from sklearn.linear_model import LogisticRegression

    seen = sample.observations.double().numpy(force=True)[side != 0]
    return unit(LogisticRegression(max_iter=1000).fit(seen, side[side != 0]).coef_[0])


def gradients(sample: Sample, study: Study) -> NDArray[Any]:
    """For each step, the gradient at its observation of the window's logit differences."""
    first, second = map(ACTIONS.index, study.compare)

    def of_batch(batch: Inputs) -> torch.Tensor:
        shift = sample.observations.new_zeros(*batch.frame.shape, sample.observations.shape[1])
        shift.requires_grad_()
        stream = sample.model.embed(
            batch, lambda site, x: x + shift if site == "observation" else x
        )
        logits = sample.model.transform(stream)[batch.frame != PADDING]
        (gradient,) = torch.autograd.grad((logits[:, first] - logits[:, second]).sum(), shift)
        return gradient[batch.frame != PADDING]

    return torch.cat([of_batch(batch) for batch in sample.batches]).numpy(force=True)


def chance_cosine(proposals: Proposals, direction: NDArray[Any]) -> float:
    """The best cosine when the best proposals' items are drawn at random."""
    random = generator(0, "random groups")

    def drawn(size: int) -> float:
        items = random.choice(proposals.pool, size, replace=False)
        return abs(leading_direction(proposals.embeddings[items]) @ direction)

    sizes = proposals.table["size"][:BEST]
    return float(np.mean([max(map(drawn, sizes), default=0) for _ in range(RANDOM_GROUPINGS)]))


def early_by_luck(matches: NDArray[Any]) -> float:
    """The share of the proposals' orders that have a match among the first few."""
    first = min(FIRST, len(matches))
    return 1 - math.comb(int((~matches).sum()), first) / math.comb(len(matches), first)


def score(proposals: Proposals, sample: Sample, study: Study) -> Result:
    rows, found = [], []
    by_step = gradients(sample, study)
    for name, feature in study_features(proposals.embeddings, study).items():
        methods: dict[str, NDArray[Any]] = {"study": feature.direction}
        cosines = [abs(each.direction @ feature.direction) for each in proposals.features]
        if cosines:
            methods["discovered"] = proposals.features[np.argmax(cosines)].direction
        side = sides(sample, feature)
        if {-1, 1} <= set(side):
            methods["probe"] = probe_direction(sample, side)
            methods["gradient"] = leading_direction(by_step[side != 0])
        for method, direction in methods.items():
            effects, cosine = proposals.mirror.effects(direction), direction @ feature.direction
            rank = np.argmax(cosines) + 1 if method == "discovered" else np.nan
            aligned = direction * np.copysign(1, cosine)
            rows.append([name, method, rank, abs(cosine), *effects.values(), aligned])
            if method == "discovered":
                effect, control, *_ = effects.values()
                effect = effect if abs(cosine) >= MATCH else np.nan
                found.append(Measure("discovered_features_act", name, effect, control))
        chance = chance_cosine(proposals, feature.direction)
        best = max(cosines[:BEST], default=0)
        found.append(Measure("discovery_finds_features", name, best, chance))
        if name.partition(" ")[0] == study.cue:
            matches = np.array(cosines) >= MATCH
            early = float(matches[:FIRST].any())
            found.append(Measure("discovery_ranks_cue", name, early, early_by_luck(matches)))
    found = [] if is_chosen_on(study, proposals.embeddings) else found
    return Result({"recovery": pd.DataFrame(rows, columns=COLUMNS)}, found)


def discover(
    model: DecisionTransformer,
    steps: Steps,
    decisions: Decisions,
    settings: Discovery,
    study: Study | None = None,
) -> Result:
    """The proposals never depend on `study`, which only scores them."""
    proposals = Proposals(model, steps, decisions, settings)
    unscored = Result({"recovery": pd.DataFrame(columns=COLUMNS)}, [])
    scored = study and score(proposals, Sample(model, steps, settings.windows), study)
    tables, found, _ = scored or unscored
    return Result(
        {"proposals": proposals.table, "proposal_items": proposals.members, **tables}, found
    )


def compute(job: Job) -> Result:
    model, steps = load_model(job.inputs["model"]), read_steps(job.inputs["steps"])
    study = job.parse(Study, "study") if job.settings["study"] else None
    settings = job.parse(Discovery)
    decisions = decisions_that_matter(model, load_arena(job), steps, settings.layouts)
    return discover(model, steps, decisions, settings, study)

"""No claim about features holds for a subject that lacks what it is about."""

import numpy as np
import pytest
import torch

from gridlens.features.discovery import item_frequencies
from gridlens.features.dynamics import follow
from gridlens.features.geometry_evidence import geometry_measures
from gridlens.features.recovery import discover
from gridlens.features.settings import Discovery
from gridlens.models.store import save_model
from gridlens.studies.decisions import top_two
from gridlens.trajectories.frames import by_place
from tests.studies.agents import BALL, KEY, held, in_study, trained, untrained, verdicts


@pytest.mark.parametrize("null", ["untrained", "long from the start", "shuffled"])
def test_the_geometry_claims_fail_without_training(agent, steps, null):
    def embeddings(seed):
        if null == "shuffled":
            return np.random.default_rng(seed).permutation(agent.model.items.numpy())
        return untrained(seed).items.numpy() * (1 if null == "untrained" else 4)

    runs = [list(geometry_measures(embeddings(seed), agent.study, steps)) for seed in range(3)]
    assert len(verdicts(*runs)) == 6 and not held(*runs)


def test_the_trained_agent_has_the_geometry(agent, steps):
    found = list(geometry_measures(agent.model.items.numpy(), agent.study, steps))
    assert held(found, found, found) >= {"norm_growth", "pc1_separates", "cooccurrence_similar"}


def discovery_runs(models, agent, steps):
    settings = Discovery(windows=16)
    return [
        discover(
            each, steps, top_two(each, in_study(each).windows()), settings, agent.study
        ).measures
        for each in models
    ]


def test_discovery_finds_no_features_in_an_untrained_model(agent, steps):
    runs = discovery_runs(map(untrained, range(2)), agent, steps)
    assert verdicts(*runs)["discovery_finds_features"] == "fails" and not held(*runs)


def test_features_do_not_act_in_a_network_that_never_learned_to_read_them(agent, steps):
    models = [untrained(seed) for seed in range(3)]
    for model in models:
        model.items.copy_(agent.model.items)
    runs = discovery_runs(models, agent, steps)
    assert any(each.claim == "discovered_features_act" and each.value > 0 for each in runs[0])
    assert "discovered_features_act" not in held(*runs)


@pytest.mark.parametrize("order", ["by frequency", "shuffled"])
def test_frequent_items_come_first_only_if_they_do(agent, steps, tmp_path, order):
    seen = by_place(item_frequencies(agent.model, steps))[[KEY, BALL]].sum(axis=0)
    speeds = 0.5 + seen.ravel().argsort().argsort() / seen.size

    def run(seed):
        speed = np.random.default_rng(seed).permutation(speeds) if order == "shuffled" else speeds
        model = trained()
        for step, share in enumerate([0.01, speed.reshape(7, 7, 1) / 2, 1]):
            by_place(model.items)[:] = by_place(agent.model.items) * torch.tensor(share)
            save_model(model, tmp_path / str(step))
        return follow(agent, [(step, tmp_path / str(step)) for step in range(3)], steps).measures

    assert bool(held(run(0), run(1))) == (order == "by frequency")

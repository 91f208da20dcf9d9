"""The autoencoder, against autograd and against features that were planted."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import r2_score

from gridlens.core.errors import GridlensError
from gridlens.core.job import Measure
from gridlens.core.vectors import unit
from gridlens.features.autoencoder import (
    Autoencoder,
    gradients,
    largest,
    train_autoencoder,
    variance_explained,
)
from gridlens.features.dictionary import (
    frame_table,
    play_measures,
    removal_effects,
    splice_table,
    study_dictionary,
    unit_measures,
)
from gridlens.features.labelled import Labelled, label_steps
from gridlens.features.matching import compare_units, concept_correlations, concepts_of
from gridlens.features.settings import Dictionary
from gridlens.features.streams import last_activations
from gridlens.features.superposition import (
    Components,
    antipodal_measures,
    concept_pairs,
    take_census,
)
from gridlens.mechanisms.activations import record
from gridlens.models.architecture import Architecture
from gridlens.models.arena import Arena
from tests.studies.agents import held, stored, verdicts


def planted(features, width, rows=6000, firing=2, seed=0):
    """Activations that are sums of a few directions, their strengths, and the directions."""
    random = np.random.default_rng(seed)
    directions = unit(random.normal(size=(features, width)))
    shape = rows, features
    strengths = (random.random(shape) < firing / features) * random.uniform(0.5, 1.5, shape)
    return (7 * strengths @ directions + 3).astype(np.float32), strengths, directions


@given(st.sampled_from([7, 64, 100, 512]), st.integers(1, 7), st.integers(0, 99))
def test_the_largest_scores_are_those_of_a_full_sort(columns, count, seed):
    scores = torch.randn(9, columns, generator=torch.Generator().manual_seed(seed))
    values, found = largest(scores, count)
    assert found.sort().values.equal(scores.argsort()[:, -count:].sort().values)
    assert values.equal(scores.gather(1, found))


@pytest.mark.parametrize("features", [5, 300])
def test_the_sparse_gradients_are_those_of_a_dense_pass(features):
    torch.manual_seed(0)
    shapes = [(features, 6), (features,), (features, 6), (6,)]
    encoder, bias, directions, centre = weights = [torch.randn(each) for each in shapes]
    batch = torch.randn(40, 6)
    found, *_ = gradients(Autoencoder(*weights, 3), batch)
    for each in weights:
        each.requires_grad_()
    scores = (batch - centre) @ encoder.T + bias
    strengths = scores.relu() * (scores >= scores.topk(3).values[:, -1:])
    loss = (strengths @ directions + centre - batch).square().sum() / 2
    torch.testing.assert_close(found, torch.autograd.grad(loss, weights), rtol=1e-4, atol=1e-3)


def test_it_recovers_more_planted_features_than_there_are_dimensions():
    x, strengths, directions = planted(48, 24)
    coder = train_autoencoder(x[:5000], 96, 4, steps=600)
    cosines = directions @ coder.directions.numpy().T
    assert (cosines.max(axis=1) > 0.9).mean() > 0.95
    components = np.linalg.svd(x - x.mean(0), full_matrices=False)[2]
    assert np.abs(directions @ components.T).max() < 0.9

    held_out = x[5000:]
    found = coder.strengths(held_out)[:, cosines.argmax(axis=1)]
    assert np.median(np.corrcoef(found.T, strengths[5000:].T).diagonal(48)) > 0.9
    expected = r2_score(held_out, coder.reconstruct(held_out), multioutput="variance_weighted")
    assert variance_explained(held_out, coder.reconstruct(held_out)) == pytest.approx(expected)
    assert expected > 0.9


@pytest.mark.parametrize(("features", "verdict"), [(48, "holds"), (16, "fails")])
def test_superposition_is_found_only_where_it_was_planted(features, verdict):
    x, _, directions = planted(features, 16, firing=1.5)
    if features == 16:
        x = (x @ np.linalg.inv(directions)).astype(np.float32)  # one feature on each axis
    ours, noise = (
        take_census(each[:5000], each[5000:], 64, 3, 400)
        for each in (x, Components.of(x).noise(len(x)))
    )
    assert ours.dimensions == PCA(0.95).fit(x[:5000].astype(float)).n_components_
    assert features / 2 < ours.stable.sum() <= features + 2 and noise.stable.sum() < 5
    ratios = ours.features_a_dimension, noise.features_a_dimension
    runs = [[Measure("features_outnumber_dimensions", "", *ratios)]] * 6
    assert verdicts(*runs)["features_outnumber_dimensions"] == verdict


def with_variables(columns):
    """Labelled steps that have no windows."""
    variables = pd.DataFrame(columns).astype("category")
    rows = np.arange(len(variables))
    fold = np.where(rows < 0.7 * len(rows), "training", "test")
    return Labelled(None, variables, pd.DataFrame({"fold": fold, "block": rows % 12}), "layout")


@pytest.mark.parametrize("cosine", [-1, 0])
def test_opposed_features_are_antipodal_only_if_planted_so(cosine):
    x, strengths, _ = planted(12, 16, firing=1)
    random = np.random.default_rng(1)
    side, (first, across) = random.choice(3, len(x), p=[0.1, 0.1, 0.8]), 14 * np.eye(16)[:2]
    x += np.array([first, -first if cosine else across, 0 * first], np.float32)[side]
    cue = pd.Series(side).map({0: "key", 1: "ball"})
    data = with_variables({"cue": cue, "other": np.minimum(strengths[:, :3].argmax(axis=1), 2)})
    coder = train_autoencoder(x, 16, 3, 400)
    matches = concept_correlations(data, coder.strengths(x), "training")
    pairs = concept_pairs(concepts_of(data), matches, coder.directions.numpy())
    (found,) = antipodal_measures(pairs)
    assert found.value == pytest.approx(cosine, abs=0.2)
    assert held(*[[found]] * 6) == ({found.claim} if cosine else set())


@pytest.mark.parametrize("neurons_are_features", [False, True])
def test_features_beat_components_and_neurons_only_if_those_mix_them(neurons_are_features):
    x, strengths, _ = planted(48, 16, firing=1.5)
    data = with_variables({f"feature {n}": strengths[:, n] > 0 for n in range(4)})
    units = {
        "autoencoder": train_autoencoder(x[:4000], 64, 3, 400).strengths(x),
        "components": Components.of(x).coordinates(x),
        "neurons": strengths if neurons_are_features else x,
    }
    scores = compare_units(data, x, units)
    expected = "fails" if neurons_are_features else "holds"
    assert verdicts(unit_measures(scores)) == {"features_beat_components": expected}
    if neurons_are_features:
        rows = scores[scores["method"] == "neurons"]
        assert (rows["score"] == 1).all()
        assert (rows["variable"] == "feature " + rows["unit"].astype(str)).all()


@pytest.fixture(scope="module")
def door_key(door_key_steps):
    model = stored("door_key")
    data = label_steps(model.card, door_key_steps, 300)
    return model, data, study_dictionary(model, data, Dictionary(steps=200), Arena(model), 24)


def test_a_features_frames_and_removal_are_those_of_a_plain_pass(door_key):
    model, data, (tables, *_) = door_key
    x = record(model, data.windows)[1]["1.residual"][:, -1].numpy()
    coder = train_autoencoder(
        last_activations(model, data.windows[:200], ["1.residual"])[0][:, 0], 32, 4, 60
    )
    strengths = coder.strengths(x)
    feature = strengths.mean(axis=0).argmax()
    rows = np.flatnonzero(strengths[:, feature])[:40]

    def remove(site, stream):
        if site == "1.residual":
            stream[:, -1] -= (
                torch.tensor(strengths[rows, feature, None]) * coder.directions[feature]
            )
        return stream

    before, after = (
        model(data.windows[rows], **hook)[:, -1].softmax(-1) for hook in ({}, {"hook": remove})
    )
    effect = removal_effects(model, data.windows[rows], 1, coder)[feature, 0]
    assert effect == pytest.approx((before - after).abs().sum(1).mean().item() / 2, rel=1e-3)

    frames = frame_table(data, strengths).query("feature == @feature")
    top = data.windows[[strengths[:, feature].argmax()]].observed(-1)
    assert frames["observation"].iloc[0] == top.tobytes() and frames["observation"].is_unique
    live = tables["autoencoder_features"].query("live")["feature"]
    assert set(live) <= set(tables["feature_frames"]["feature"])


def test_play_survives_the_reconstruction_but_not_that_of_an_untrained_autoencoder(door_key):
    model, data, result = door_key
    assert verdicts(result.measures)["autoencoder_keeps_play"] == "holds"
    x = last_activations(model, data.windows[:200], ["1.residual"])[0][:, 0]
    splices = {
        "unchanged": lambda stream: stream,
        "autoencoder": train_autoencoder(x, 4, 1, steps=0).reconstruct,
        "mean": lambda stream: 0 * stream + x.mean(axis=0),
    }
    table = splice_table(Arena(model), "1.residual", splices, 12)
    assert verdicts(list(play_measures(table))) == {"autoencoder_keeps_play": "fails"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layer": 3}, "layer: is 3, but the model has only 2"),
        ({"features": 4, "active": 5}, "active: is 5"),
    ],
)
def test_sizes_that_do_not_fit_the_model_are_refused(settings, message):
    with pytest.raises(GridlensError, match=message):
        Dictionary(**settings).sizes(Architecture())


def test_training_depends_on_its_seed_alone_and_survives_constant_activations():
    x = planted(8, 8, rows=100)[0]
    first, again, other = (train_autoencoder(x, 16, 2, 10, seed).directions for seed in (0, 0, 1))
    assert first.equal(again) and not first.equal(other)
    ones = np.ones((5, 4), np.float32)
    assert train_autoencoder(ones, 8, 2, 100).reconstruct(ones) == pytest.approx(ones)


@pytest.mark.parametrize(
    ("x", "active", "message"),
    [(np.ones(4), 1, "a row of"), (np.full((4, 4), np.nan), 1, "finite"), (np.eye(4), 9, "1 to")],
)
def test_bad_input_is_refused(x, active, message):
    with pytest.raises(GridlensError, match=message):
        train_autoencoder(x, 8, active)

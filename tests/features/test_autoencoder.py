"""The autoencoder, against autograd and against features that were planted."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from gridlens.core.errors import GridlensError
from gridlens.core.vectors import unit
from gridlens.features.autoencoder import (
    Autoencoder,
    gradients,
    largest,
    train_autoencoder,
    variance_explained,
)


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

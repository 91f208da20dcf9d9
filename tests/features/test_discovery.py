import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from gridlens import api
from gridlens.core.statistics import rank_correlation
from gridlens.features.recovery import discover
from gridlens.features.settings import Discovery
from gridlens.mechanisms.directions import named_row
from gridlens.models.arena import Arena
from gridlens.studies.decisions import reversed_decisions, top_two
from tests.studies.agents import in_study, untrained


def test_discovery_recovers_the_instruction_and_both_targets_unaided(authors, steps, steps_file):
    found = api.discover(authors.model, steps_file)
    assert found.effect.is_monotonic_decreasing
    embeddings = authors.model.items.numpy()
    for cells, count in [("4,2 4,3 0,5 2,6", 1), ("1,2 5,2 1,6 5,6", 2)]:
        rows = [
            named_row(f"{name} ({cell})", 7) for name in ("key", "ball") for cell in cells.split()
        ]
        components = PCA(count).fit(normalize(embeddings[rows])).components_
        assert np.abs(np.stack(found.direction) @ components.T).max(axis=0).min() >= 0.9
    decisions = reversed_decisions(Arena(authors.model), 50)
    scored, measures, _ = discover(
        authors.model, steps, decisions, Discovery(windows=16), authors.study
    )
    (ranked,) = [each for each in measures if each.claim == "discovery_ranks_cue"]
    assert (ranked.value, ranked.control) == (1, pytest.approx(5 / len(found)))
    pd.testing.assert_frame_equal(scored["proposals"], found)
    assert set(scored["recovery"].method) == {"study", "discovered", "probe", "gradient"}


def test_a_planted_feature_that_is_read_outranks_a_longer_one_that_is_not(steps):
    model = untrained(layers=1, layer_norm="none")
    read, unread = torch.linalg.qr(torch.randn(64, 2))[0].T
    for cells, axis in [(["2,6", "0,5", "4,2"], read), (["1,2", "5,2", "1,6", "5,6"], 3 * unread)]:
        for cell in cells:
            model.items[named_row(f"key ({cell})", 7)] += axis
            model.items[named_row(f"ball ({cell})", 7)] -= axis
    # Attention averages the steps, and the readout sees only one axis of the result.
    (block,) = model.blocks
    for layer in (block.query, block.mlp_out, model.readout):
        layer.weight.zero_()
    block.key_value.weight[64:] = block.attention_out.weight[:] = torch.eye(64)
    model.readout.weight[0] = 5 * read
    decisions = top_two(model, in_study(model).windows())
    found = discover(model, steps, decisions, Discovery(items=24)).tables["proposals"]
    cosines = np.abs(np.stack(found.direction) @ torch.stack([read, unread]).numpy().T)
    assert cosines[0, 0] > 0.99 and cosines[1:, 1].max() > 0.99
    assert found.effect[0] > found.effect_at_random_high[0]


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=3, max_size=20))
def test_rank_correlation_is_spearmans_and_leaves_out_what_is_missing(pairs):
    first, second = np.array(pairs).T
    expected = spearmanr(first, second)[0] if np.ptp(first) and np.ptp(second) else np.nan
    found, _ = rank_correlation(np.r_[first, np.nan], np.r_[second, 1])
    assert found == pytest.approx(expected, nan_ok=True)

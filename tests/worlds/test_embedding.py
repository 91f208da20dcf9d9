import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridlens.core.errors import GridlensError
from gridlens.worlds import walks as walks_module
from gridlens.worlds.contexts import SHORT_LABEL
from gridlens.worlds.embedding import embed, random_labels
from gridlens.worlds.settings import Source, Walks
from gridlens.worlds.walks import Walker
from gridlens.worlds.world import load_world

ODD = "a..#. .~~#a ..~## #..#."  # a teleporter, one-way water and an isolated cell
CONTEXTS = [{}, {"window": 1}, {"window": 3}, {"window": 14}, {"window": 2, "order": True}]
drawings = (
    st.integers(1, 6)
    .flatmap(lambda width: st.lists(st.text("...#~", min_size=width, max_size=width), max_size=5))
    .map(" ".join)
    .filter(lambda rows: "." in rows)
)


def literal_sums(walks, labels, settings, weights=None):
    sums = np.zeros(labels.shape)
    for number, walk in enumerate(walks):
        for (step, cell), (other_step, other) in product(enumerate(walk), repeat=2):
            if 0 < abs(other_step - step) <= (settings.window or settings.length):
                label = (
                    np.roll(labels[other], other_step - step) if settings.order else labels[other]
                )
                sums[cell] += label * (1 if weights is None else weights[number])
    return sums


def assert_equals_the_loop(world, settings, seed):
    walker = Walker(world, settings, seed)
    walks = np.vstack([walker.batch(number) for number in range(walker.batches)])
    assert (np.bincount(walks[:, 0]) == settings.walks).all()
    labels = random_labels(len(world), settings, seed)
    expected = literal_sums(walks, labels, settings)
    np.testing.assert_array_equal(embed(world, settings, seed, threads=2), expected)


@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize("rows", [ODD, ODD.replace("a", ".")])
@pytest.mark.parametrize("labels", ["dense", "sparse"])
def test_counts_times_labels_equal_the_literal_loop(drawn, monkeypatch, context, rows, labels):
    monkeypatch.setattr(walks_module, "STARTS_PER_BATCH", 4)
    settings = Walks(walks=3, length=16, dimension=19, labels=labels, nonzero=4, **context)
    assert_equals_the_loop(drawn(rows, pull=0.3), settings, seed=1)


def test_long_labels_are_summed_from_counts_of_pairs(drawn):
    assert_equals_the_loop(drawn(ODD), Walks(walks=2, length=9, dimension=SHORT_LABEL + 1), 0)


def test_a_map_with_even_chances_has_the_same_walks_without_its_thresholds(drawn):
    walker = Walker(drawn(ODD.replace("a", ".")), Walks(walks=21, length=9), 0)
    walks = walker.batch(0)
    assert not len(walker.thresholds)
    walker.thresholds = walker.world.chances.cumsum(axis=1, dtype=np.float32) * 2**24
    np.testing.assert_array_equal(walks, walker.batch(0))


@given(drawings, st.sampled_from(CONTEXTS), st.integers(1, 15), st.integers(0, 99))
def test_they_do_on_any_map(drawn, rows, context, length, seed):
    assert_equals_the_loop(drawn(rows), Walks(walks=2, length=length, dimension=5, **context), seed)


@pytest.mark.parametrize("context", CONTEXTS)
def test_the_expectation_is_the_weighted_sum_over_every_walk(drawn, context):
    world = drawn(ODD, pull=0.3)
    settings = Walks(walks=7, length=4, dimension=35, exact=True, **context)
    chances = world.transitions.toarray()
    walks = {(cell,): 7.0 for cell in range(len(world))}
    for _ in range(settings.length):
        walks = {
            (*walk, cell): weight * chances[walk[-1], cell]
            for walk, weight in walks.items()
            for cell in np.flatnonzero(chances[walk[-1]])
        }
    labels = random_labels(len(world), settings, 0)
    expected = literal_sums(walks, labels, settings, list(walks.values()))
    np.testing.assert_allclose(embed(world, settings), expected, atol=1e-3)


def test_sampled_walks_approach_the_expectation(drawn):
    world, sizes = drawn(ODD, pull=0.3, jump=0.3), {"walks": 40_000, "length": 20, "dimension": 32}
    sampled, exact = embed(world, Walks(**sizes)), embed(world, Walks(**sizes, exact=True))
    errors = np.linalg.norm(sampled - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert 0 < errors.max() < 0.03


def test_chances_of_bumps_jumps_water_and_the_pull(drawn):
    np.testing.assert_allclose(
        drawn("a~a", jump=0.2).transitions.toarray(),
        [[0.8, 0, 0.2], [0.25, 0.5, 0.25], [0.2, 0, 0.8]],
    )
    hole = load_world(Source(builtin="black_hole"))
    pull = 0.2 * np.exp(-((2 / 4) ** 2))
    outer, inner = hole.cell([(12, 10), (11, 10)])
    assert hole.transitions[outer, inner] == pytest.approx(pull + (1 - pull) / 4)
    np.testing.assert_allclose(hole.transitions.sum(axis=1), 1)


def test_labels_are_signs_and_sparse_ones_have_the_stated_count():
    dense = random_labels(200, Walks(dimension=101), 0)
    assert set(np.unique(dense)) == {-1, 1} and abs(dense.mean()) < 0.03
    sparse = random_labels(200, Walks(dimension=101, labels="sparse", nonzero=7), 0)
    assert (np.abs(sparse).sum(axis=1) == 7).all() and np.abs(sparse).any(axis=0).all()


@pytest.mark.parametrize("exact", [False, True])
def test_the_seed_matters_and_threads_do_not(monkeypatch, exact):
    monkeypatch.setattr(walks_module, "STARTS_PER_BATCH", 50)
    world, settings = (
        load_world(Source(builtin="wormhole")),
        Walks(walks=5, dimension=99, exact=exact),
    )
    np.testing.assert_array_equal(embed(world, settings, 4, 1), embed(world, settings, 4, 3))
    assert not np.array_equal(embed(world, settings, 4), embed(world, settings, 5))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"dimension": 16_384}, "set dimension to 11,930"), ({"length": 10_000}, "set a window")],
)
def test_too_much_work_is_refused(drawn, settings, message):
    with pytest.raises(GridlensError, match=message):
        embed(drawn(("." * 300 + " ") * 300), Walks(**settings))


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_loops_compile_where_the_package_cannot_be_written(tmp_path, home_is_writable):
    (tmp_path / "loop.py").write_text(
        "from gridlens.core.native import compiled\nprint(compiled(lambda n: n + 1)(41))"
    )
    # A file in a folder's place stops writes even for root.
    (tmp_path / "__pycache__").touch()
    home = tmp_path / ("home" if home_is_writable else "__pycache__")
    variables = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=variables) == b"42\n"
    assert any(tmp_path.rglob("*.nbc")) == home_is_writable

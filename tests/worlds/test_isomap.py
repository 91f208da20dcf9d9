from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import procrustes
from sklearn.manifold import Isomap
from sklearn.preprocessing import normalize

from gridlens.worlds.embedding import embed
from gridlens.worlds.isomap import isomap
from gridlens.worlds.neighbours import neighbour_graph
from gridlens.worlds.settings import Source, View, Walks
from gridlens.worlds.world import load_world


@pytest.fixture(scope="module", params=["wormhole", "black_hole", "four_rooms"])
def case(request):
    world = load_world(Source(builtin=request.param))
    embedding, view = embed(world, Walks(dimension=512)), View(normalise=not world.pull)
    vectors = normalize(embedding) if view.normalise else embedding
    expected = Isomap(n_neighbors=8, n_components=3).fit_transform(vectors.astype(float))
    return world, embedding, view, expected


def test_small_worlds_get_scikit_learns_points(case):
    *arguments, expected = case
    points = isomap(*arguments)
    points *= np.sign((points * expected).sum(axis=0))
    np.testing.assert_allclose(points, expected, atol=1e-3 * np.ptp(expected))


def test_landmarks_and_nearby_search_give_nearly_the_same(case):
    *arguments, expected = case
    points = isomap(*arguments, exact_up_to=0)
    assert procrustes(expected, points)[2] < 0.01
    assert np.linalg.norm(points) == pytest.approx(np.linalg.norm(expected), rel=0.05)


@pytest.mark.parametrize("neighbours", [1, 8])
def test_components_are_embedded_apart(drawn, neighbours):
    world = drawn("....#.#.. ....##### ....#.... .#.##.##.")
    embedding, view = embed(world, Walks(dimension=64)), View(neighbours=neighbours)
    graph = neighbour_graph(world, embedding, view, 1, 2000)
    cells, others = graph.nonzero()
    assert (world.component[cells] == world.component[others]).all()
    assert connected_components(graph)[0] == 4
    points = isomap(world, embedding, view)
    assert points.shape == (len(world), 3) and np.isfinite(points).all()
    parts = [points[world.component == number] for number in range(4)]
    for one, other in combinations(parts, 2):
        assert ((one.min(axis=0) > other.max(axis=0)) | (other.min(axis=0) > one.max(axis=0))).any()


@pytest.mark.parametrize("rows", [".", ".#.", "..", "...", "~.~"])
def test_the_smallest_worlds_have_finite_points(drawn, rows):
    world = drawn(rows)
    for embedding in (embed(world, Walks(dimension=8)), np.zeros((len(world), 8), np.float32)):
        assert np.isfinite(isomap(world, embedding, View())).all()

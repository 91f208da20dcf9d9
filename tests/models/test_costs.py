import pytest

from gridlens.models.costs import training_minutes
from gridlens.models.settings import Recipe
from gridlens.trajectories.settings import Dataset

# Processor milliseconds for a training step, measured on one core of an AMD EPYC.
MEASURED = [
    ({"context": 2}, 6),
    ({"context": 9}, 12),
    ({"context": 25}, 38),
    ({"context": 50}, 70),
    ({"context": 100}, 325),
    ({"context": 100, "heads": 8, "batch_size": 16}, 231),
    ({"context": 250, "batch_size": 8}, 177),
    ({"context": 512, "batch_size": 4}, 378),
    ({"context": 50, "width": 256, "layers": 3, "heads": 8, "batch_size": 16}, 202),
]


@pytest.mark.parametrize(("given", "milliseconds"), MEASURED)
def test_a_time_request_allows_for_a_core_three_times_slower(given, milliseconds):
    recipe = Recipe(**given)
    used = recipe.steps * milliseconds / 60_000
    assert 3 * used < training_minutes(recipe, Dataset()) < 8 * used + 3

import pytest

from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.teacher import generate
from tests.studies.fixtures import agent, authors, steps, steps_file

__all__ = ["agent", "authors", "steps", "steps_file"]


@pytest.fixture(scope="session")
def door_key_steps(tmp_path_factory):
    dataset = Dataset(task="MiniGrid-DoorKey-6x6-v0", episodes=300, layouts=80)
    path = tmp_path_factory.mktemp("door_key") / "steps.parquet"
    write_steps(generate(dataset), dataset, path)
    return path

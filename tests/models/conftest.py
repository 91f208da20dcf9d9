import pytest

from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import read_steps, write_steps
from gridlens.trajectories.teacher import generate


@pytest.fixture(scope="session")
def steps(tmp_path_factory):
    """The default Memory dataset."""
    path = tmp_path_factory.mktemp("dataset") / "steps.parquet"
    write_steps(generate(Dataset()), Dataset(), path)
    return read_steps(path)

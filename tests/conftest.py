import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data."""
    if not os.environ.get("GRIDLENS_REFERENCE"):
        pytest.skip("GRIDLENS_REFERENCE does not name the folder of outside reference data")
    return Path(os.environ["GRIDLENS_REFERENCE"]).resolve(strict=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)

import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

OPTIONAL = ["slurm", "conda", "install"]


def pytest_addoption(parser):
    parser.addoption(
        "--with",
        dest="extras",
        action="append",
        default=[],
        choices=OPTIONAL,
        help="also run the tests with this marker",
    )


def pytest_configure():
    # Snakemake's Slurm plugin asks the machine's own controller for its settings on every start.
    os.environ["SLURM_CONF"] = os.devnull


def pytest_runtest_setup(item):
    for extra in set(OPTIONAL) - set(item.config.getoption("extras")):
        if item.get_closest_marker(extra):
            pytest.skip(f"runs only with `--with {extra}`")


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data."""
    if not os.environ.get("GRIDLENS_REFERENCE"):
        pytest.skip("GRIDLENS_REFERENCE does not name the folder of outside reference data")
    return Path(os.environ["GRIDLENS_REFERENCE"]).resolve(strict=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)

# The config, and the params by which a rule notices that its result is stale.

import atexit
import json
import sys
from contextlib import contextmanager
from pathlib import Path

from gridlens.config import Config
from gridlens.core.errors import GridlensError
from gridlens.core.fingerprint import Fingerprints
from gridlens.core.paths import ROOT, locate
from gridlens.core.settings import NAME_PATTERN


@contextmanager
def plain_errors():
    try:
        yield
    except GridlensError as error:
        sys.exit(f"Error: {error}")


with plain_errors():
    CONFIG = Config(workflow.config_settings.configfiles, workflow.config_settings.config)

RESULTS = CONFIG.results
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = str(ROOT / "envs" / "gridlens.yaml")
FINGERPRINTS = Fingerprints(Path(".snakemake/gridlens-hashes.json").absolute())
INPUT_FILES = {}
CHECKS = []

atexit.register(FINGERPRINTS.save)


wildcard_constraints:
    name=NAME_PATTERN,


def section(name, model):
    with plain_errors():
        return CONFIG.section(name, model)


def code(script):
    """A param that changes with the script, the modules it imports and their data files."""
    return lambda wildcards: FINGERPRINTS.code(ROOT / "workflow" / "scripts" / script)


def settings(entries, *fields):
    """A param with the settings of the entry `{name}` as JSON: all, or only the named fields."""
    return lambda wildcards: entries[wildcards.name].model_dump_json(include=set(fields) or None)


def checksum(name, place):
    """The hash of a file or folder that the setting at `place` names. As a param, it follows
    content, where an input would follow the file's time and path."""
    with plain_errors():
        try:
            INPUT_FILES[name] = FINGERPRINTS.content(locate(name))
        except OSError as error:
            raise CONFIG.error(f"{place}: cannot read {name}: {error.strerror}") from None
    return INPUT_FILES[name]


def run_checks():
    """Stages append checks of users' files to CHECKS, to fail before any long work starts."""
    with plain_errors():
        for check in CHECKS:
            check()

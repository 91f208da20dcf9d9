"""What every script does around its work: the log, plain errors and a record of what it used."""

import json
import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    log = Path(snakemake.log[0])
    label = " ".join([snakemake.rule, *snakemake.wildcards])
    logger = logging.getLogger("gridlens")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for handler in (logging.StreamHandler(), logging.FileHandler(log, "w", "utf-8")):
        handler.setFormatter(
            logging.Formatter("{job}: {message}", style="{", defaults={"job": label})
        )
        logger.addHandler(handler)
    try:
        yield
    except (GridlensError, OSError) as error:
        logger.error(f"Error: {error}")
        sys.exit(1)
    except Exception:
        logger.exception("failed")
        sys.exit(1)
    with atomic(log.with_suffix(".json")) as partial:
        partial.write_text(json.dumps(usage(snakemake)))


def usage(snakemake: Any) -> dict[str, Any]:
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return {
        "rule": snakemake.rule,
        "name": " ".join(snakemake.wildcards),
        "outputs": list(snakemake.output),
        "seconds": round(time.time() - psutil.Process().create_time(), 2),
        # macOS counts bytes where Linux counts kibibytes.
        "peak_mb": round(peak / (2**20 if sys.platform == "darwin" else 2**10)),
        "threads": snakemake.threads,
        "requested_mb": snakemake.resources.get("mem_mb"),
        "requested_minutes": snakemake.resources.get("runtime"),
    }

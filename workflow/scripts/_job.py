"""What every script does around its work: the log, plain errors and a record of what it used."""

import json
import logging
import os
import re
import resource
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    if parent := os.environ.get("GRIDLENS_SNAKEMAKE_PID"):
        threading.Thread(target=exit_after, args=[int(parent)], daemon=True).start()
    log = Path(snakemake.log[0])
    label = " ".join([snakemake.rule, *snakemake.wildcards])
    # On a full disk the log cannot be written, and the terminal still shows the message.
    logging.raiseExceptions = False
    logger = logging.getLogger("gridlens")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    layout = logging.Formatter("{job}: {message}", style="{", defaults={"job": label})
    try:
        for open_handler in (logging.StreamHandler, lambda: logging.FileHandler(log, "w", "utf-8")):
            handler = open_handler()
            handler.setFormatter(layout)
            logger.addHandler(handler)
        yield
        with atomic(log.with_suffix(".json")) as partial:
            partial.write_text(json.dumps(usage(snakemake)))
    except (GridlensError, OSError) as error:
        logger.error(f"Error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        logger.error("interrupted")
        sys.exit(130)
    except Exception:
        logger.exception("failed")
        sys.exit(1)


def exit_after(pid: int) -> None:
    """A job that outlived a killed Snakemake would write over the results of the next run."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)


def seconds_and_peak_mb() -> tuple[float, float]:
    started = psutil.Process().create_time()
    if sys.platform != "linux":
        return time.time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # Linux's ru_maxrss starts at the parent's peak, and its boot time is in whole seconds.
    (peak_kb,) = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
    seconds = time.clock_gettime(time.CLOCK_BOOTTIME) - (started - psutil.boot_time())
    return seconds, int(peak_kb) / 2**10


def usage(snakemake: Any) -> dict[str, Any]:
    seconds, peak_mb = seconds_and_peak_mb()
    return {
        "rule": snakemake.rule,
        "name": " ".join(snakemake.wildcards),
        "outputs": list(snakemake.output),
        "seconds": round(seconds, 2),
        "peak_mb": round(peak_mb),
        "threads": snakemake.threads,
        "requested_mb": snakemake.resources.get("mem_mb"),
        "requested_minutes": snakemake.resources.get("runtime"),
    }

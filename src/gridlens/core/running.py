"""Running one job: its log, its plain errors, its outputs and the record of what made them."""

import gc
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from gridlens.core import provenance
from gridlens.core.errors import GridlensError, Inapplicable
from gridlens.core.fingerprint import Fingerprints, digest
from gridlens.core.job import Job, Result
from gridlens.core.machine import seconds_and_peak_mb, take_free_gpu
from gridlens.core.own_code import resolve, watch_opened
from gridlens.core.paths import PACKAGE
from gridlens.core.privacy import redacted

LOGGER = logging.getLogger("gridlens")
PARENT = "GRIDLENS_SNAKEMAKE_PID"
QUIET = "GRIDLENS_QUIET_JOBS"  # set while a progress bar has the terminal
# Imports and figures make many small objects, and Python's default searches them too often.
ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def is_table(path: Any) -> bool:
    return isinstance(path, str) and path.endswith(".parquet")


def with_deferred_settings(job: Job) -> Job:
    read = {name: resolve(job.functions[name])(job.inputs[name]) for name in job.deferred}
    return replace(job, settings={**job.settings, **read})


def compute(job: Job) -> None:
    from gridlens.core.measures import write_measures
    from gridlens.core.tables import INAPPLICABLE, why_inapplicable, write_table

    function = resolve(job.functions["compute"])
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(job.threads)
    try:
        tables = [path for path in job.inputs.values() if is_table(path)]
        if reason := why_inapplicable(tables):
            raise Inapplicable(reason)
        result = function(job := with_deferred_settings(job))
    except Inapplicable as error:
        LOGGER.warning(f"nothing to do, because {error}")
        for path in job.outputs.values():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch()
        empty = [name for name, path in job.outputs.items() if is_table(path)]
        result = Result({name: {} for name in empty}, metadata={INAPPLICABLE: str(error)})
    if result is None:
        result = Result()
    if not isinstance(result, Result):
        raise GridlensError(f"{job.functions['compute']} must return a Result, not {type(result)}")
    metadata = {"settings": redacted(dict(job.settings)), **result.metadata}
    for name, table in result.tables.items():
        if name not in job.outputs:
            raise GridlensError(f"the table {name!r} is not among the analysis's `tables`")
        write_table(table, job.outputs[name], metadata)
    if job.measures:
        write_measures(result.measures, job.outputs[job.measures], job.subject, job.seed)


def draw(job: Job) -> None:
    from PIL import Image

    from gridlens.core import style
    from gridlens.core.tables import Tables, why_inapplicable

    style.restyle(job.settings["width"], job.settings["rc"])
    for name, stems in job.settings["tables"].items():
        tables = Tables({stem: job.inputs[stem] for stem in stems})
        if reason := why_inapplicable(tables.paths.values()):
            figure = style.notice(f"Nothing to draw, because {reason}.")
        else:
            figure = resolve(job.functions[name])(tables)
        if not hasattr(figure, "set_layout_engine"):
            raise GridlensError(f"{job.functions[name]} must return a matplotlib figure")
        style.save(figure, [job.outputs[f"{name}_{kind}"] for kind in job.settings["formats"]])
        if animate := job.functions.get(f"{name}_gif"):
            frames = (
                [Image.open(job.outputs[f"{name}_png"])] if reason else resolve(animate)(tables)
            )
            style.save_animation(frames, job.outputs[f"{name}_gif"])


class Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(redacted(record.getMessage().removeprefix("Warning: ")))


def make(job: Job, requests: Mapping[str, Any]) -> None:
    """Do the work, then record what it was made from."""
    hashes = Fingerprints()
    # Taken first, so that a file edited while the job runs makes the result stale.
    origin = provenance.origin_of(job, hashes)
    code = provenance.code_of(job, hashes)
    own_code = [file for file in code.files if not file.is_relative_to(PACKAGE)]
    opened = watch_opened(own_code, lambda name: provenance.opened_checksum(name, hashes))
    if job.device:
        if job.device != "cpu":
            take_free_gpu()
        from gridlens.core.devices import choose_device

        job = replace(job, device=choose_device(job.device).type)
    LOGGER.addHandler(warnings := Warnings())
    work = compute if "compute" in job.functions else draw
    work(replace(job, fingerprint=digest([origin, job.device])))

    outputs = provenance.checksums(job, job.outputs.values(), hashes)
    if missing := [path for path, found in outputs.items() if found is None]:
        raise GridlensError(f"{', '.join(job.functions.values())} did not make {missing[0]}")
    declared = [*job.input_files, *job.outputs.values(), *filter(None, [job.workspace])]
    origin["opened files"] = {
        redacted(name): found
        for name, found in opened().items()
        if not any(Path(name).resolve().is_relative_to(Path(each).resolve()) for each in declared)
    }
    seconds, peak_mb = seconds_and_peak_mb()
    usage = {"seconds": round(seconds, 2), "peak_mb": round(peak_mb), "threads": job.threads}
    usage |= requests
    found = {"warnings": list(dict.fromkeys(warnings.texts)), "usage": usage}
    provenance.write_json(
        provenance.describe(job, code.libraries) | found | {"origin": origin, "outputs": outputs},
        provenance.provenance_file(job),
    )
    named = {"rule": job.rule, "name": job.name, "outputs": list(outputs)}
    provenance.write_json(named | usage, job.log.with_suffix(".json"))


def cause_file(job: Job) -> Path:
    """Where a job that fails says why, for the report."""
    return job.log.with_suffix(".error")


def exit_after(pid: int) -> None:
    """A job that outlived a killed Snakemake would write over the results of the next run."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)


def open_log(job: Job) -> None:
    # On a full disk the log cannot be written, and the terminal still shows the message.
    logging.raiseExceptions = False
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    layout = logging.Formatter(
        "{job}: {message}", style="{", defaults={"job": f"{job.rule} {job.name}"}
    )
    for open_handler in (logging.StreamHandler, lambda: logging.FileHandler(job.log, "w", "utf-8")):
        handler = open_handler()
        handler.setFormatter(layout)
        if QUIET in os.environ and not isinstance(handler, logging.FileHandler):
            handler.setLevel(logging.ERROR)
        LOGGER.addHandler(handler)


def run_job(job: Job, requests: Mapping[str, Any]) -> bool:
    """Run a job in a process of its own, and say whether it succeeded."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    if parent := os.environ.get(PARENT):
        threading.Thread(target=exit_after, args=[int(parent)], daemon=True).start()
    try:
        open_log(job)
        make(job, requests)
        return True
    except (GridlensError, OSError) as error:
        LOGGER.error(f"Error: {(cause := redacted(str(error)))}")
    except KeyboardInterrupt:
        LOGGER.error(cause := "interrupted")
    except Exception as error:
        LOGGER.error(f"failed\n{redacted(traceback.format_exc())}")
        cause = redacted(f"{type(error).__name__}: {error}")
    with suppress(OSError):
        cause_file(job).write_text(cause, "utf-8")
    return False


def requests_of(resources: Any) -> dict[str, Any]:
    return {"requested_mb": resources.get("mem_mb"), "requested_minutes": resources.get("runtime")}


def run_script(snakemake: Any) -> None:
    """What a rule's script does with the job in its params."""
    job = replace(snakemake.params.job, threads=snakemake.threads)
    succeeded = run_job(job, requests_of(snakemake.resources))
    gc.freeze()  # or Python would search all of torch and transformers for garbage as it exits
    if not succeeded:
        sys.exit(1)

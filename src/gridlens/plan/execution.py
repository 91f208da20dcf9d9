"""What happens around Snakemake's jobs, and the changes to its ways that this needs.

Snakemake judges results by file times, runs all that follows a job, and deletes outputs before it
remakes them. So no file counts as newer than another, and `JobScheduler.run` is wrapped, to pass
over a job whose result is at hand and to set aside what is expensive. Its local `run_wrapper` is
wrapped too, to start small jobs from warm workers.
"""

import gc
import os
import shlex
import sys
from typing import Any

from snakemake.exceptions import SpawnedJobError
from snakemake.executors import local
from snakemake.io import _IOFile
from snakemake.logging import logger
from snakemake.scheduling.job_scheduler import JobScheduler

from gridlens.core.job import Job
from gridlens.core.machine import usable_memory_mb, visible_gpus
from gridlens.core.provenance import code_of
from gridlens.core.running import ALLOCATIONS_BETWEEN_COLLECTIONS, PARENT, requests_of
from gridlens.plan import guards, slurm
from gridlens.plan.engine import Engine, plain_errors
from gridlens.plan.released import record_released_models
from gridlens.plan.reporting import SITE
from gridlens.plan.run import Run
from gridlens.plan.terminal import Terminal, say
from gridlens.plan.workers import Workers


def prepare_process() -> None:
    # Snakemake's imports live as long as it does, and searching them for garbage slows each start.
    gc.freeze()
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Jobs watch this process, and stop if it is killed.
    os.environ[PARENT] = str(os.getpid())
    # Snakemake puts the interpreter's path into shell commands without quotes.
    if shlex.quote(sys.executable) != sys.executable:
        python_folder, sys.executable = os.path.split(sys.executable)
        os.environ.update(PATH=os.pathsep.join([python_folder, *os.get_exec_path()]))


async def is_never_newer(file: Any, time: float) -> bool:
    """Marking inputs as `ancient` would also hide stale jobs that follow a current one."""
    return False


def members(job: Any) -> list[Any]:
    return [each for level in job.toposorted for each in level] if job.is_group() else [job]


class Execution:
    def __init__(self, engine: Engine) -> None:
        prepare_process()
        self.engine, self.workflow, self.plan = engine, engine.workflow, engine.plan
        self.run = Run(engine.plan, engine.staleness, say)
        self.terminal = Terminal(self.lanes)
        self.workers: Workers | None = None
        self.has_begun, self.planned_jobs = False, 0
        _IOFile.is_newer = is_never_newer
        if self.workflow.is_main_process:
            self.wrap_scheduler()
            self.wrap_scripts()
            for handler in [] if self.workflow.output_settings.verbose else logger.handlers:
                if handler.name == "DefaultStreamHandler":
                    handler.addFilter(self.terminal)

    def lanes(self) -> int:
        return self.workflow.resource_settings.nodes or self.workflow.resource_settings.cores or 1

    def wrap_scheduler(self) -> None:
        create, submit = JobScheduler.__init__, JobScheduler.run

        def share_machine(scheduler: Any, *arguments: Any, **options: Any) -> None:
            is_here = self.engine.is_local and not self.workflow.dryrun
            if is_here:
                self.limit_resources()
            elif not self.workflow.local_exec:
                slurm.mend_plugin()
            create(scheduler, *arguments, **options)
            if is_here:
                # It leaves a timer behind for each job, and each wakes the scheduler every second.
                scheduler.job_rate_limiter = None
            if self.workflow.dryrun:
                return
            if len(self.workflow.dag):
                self.terminal.open()
            else:  # Snakemake calls no handler when there is nothing to do
                self.finish(succeeded=True)

        def run(scheduler: Any, jobs: Any, executor: Any = None) -> None:
            if not (self.workflow.dryrun or self.workflow.touch):
                with plain_errors():
                    self.claim_jobs()
                    self.begin()
                    jobs = [job for job in jobs if self.must_run(job, scheduler)]
            submit(scheduler, jobs, executor)

        JobScheduler.__init__, JobScheduler.run = share_machine, run

    def limit_resources(self) -> None:
        """Run no more at once than fits this machine, unless `--resources` says what does."""
        limits = self.workflow.global_resources
        if "mem_mb" not in limits:
            self.workflow.register_resource("mem_mb", usable_memory_mb())
        if "gpu" not in limits and visible_gpus():
            self.workflow.register_resource("gpu", len(visible_gpus()))

    def claim_jobs(self) -> None:
        """At the start, and again when a download has added jobs."""
        if self.planned_jobs != len(self.workflow.dag):
            self.planned_jobs = len(self.workflow.dag)
            nodes = self.engine.nodes_of(self.workflow.dag.needrun_jobs())
            guards.lock_outputs(map(self.plan.job, nodes), self.plan.results)
            self.terminal.expect(nodes)

    def begin(self) -> None:
        """Before the first job, with or without `--no-hooks`."""
        if self.has_begun:
            return
        self.has_begun = True
        record_released_models(self.plan)
        # A conda environment or a container has a Python of its own.
        is_deployed = self.workflow.deployment_settings.deployment_method
        if self.engine.is_local and not is_deployed and sys.platform == "linux":
            self.workers = Workers()

    def must_run(self, job: Any, scheduler: Any) -> bool:
        if not job.is_group() and job.rule.name == "discard_set_aside":
            self.run.prepare_discarding()
        nodes = {each.jobid: node for each in members(job) for node in self.engine.nodes_of([each])}
        if nodes and all(map(self.run.reuse, nodes.values())):
            for number, node in nodes.items():
                self.terminal.start(number, node, None)
                (say if node.analysis.expensive else logger.info)(
                    f"{node}: current, so not run again"
                )
            scheduler.finish_callback(job)
            return False
        for number, node in nodes.items():
            self.run.start(node)
            self.terminal.start(number, node, self.plan.job(node))
        return True

    def wrap_scripts(self) -> None:
        run_script = local.run_wrapper

        def run(*arguments: Any) -> None:
            params, _, threads, resources = arguments[3:7]
            job: Job | None = params.get("job")
            # CUDA does not survive a fork, and libraries fix their threads as they load.
            on_gpu = job and job.device not in (None, "cpu") and visible_gpus()
            if not (self.workers and job) or threads > 1 or on_gpu:
                return run_script(*arguments)
            imports = sorted(code_of(job, self.plan.hashes).imports)
            if not self.workers.run(job, requests_of(resources), imports):
                raise SpawnedJobError
            return None

        local.run_wrapper = run

    def finish(self, succeeded: bool) -> None:
        dag = self.workflow.dag
        self.terminal.close()
        with plain_errors():
            nodes = self.engine.nodes_of(job for level in dag.toposorted() for job in level)
            if self.workflow.touch:
                say("\n".join(self.run.accept(nodes)))
                return
            wants_report = any(job.rule.name in ("all", "site", SITE.rule) for job in dag.jobs)
            if lines := list(self.run.finish(nodes, wants_report, succeeded)):
                say("\n".join(["", *lines]))

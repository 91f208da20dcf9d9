"""A dataset from the planner or the bot: its layouts, in groups that are played one by one."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gridlens.core.job import Job
from gridlens.core.own_code import resolve
from gridlens.core.progress import Progress
from gridlens.trajectories.layouts import Layouts, draw_layouts
from gridlens.trajectories.parallel import in_order
from gridlens.trajectories.routes import states_a_layout
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.tasks import NoRoute, check_views
from gridlens.trajectories.teacher_choice import PLAYERS, choose_teacher, refusing

LAYOUTS_PER_GROUP = 128
# The planner searches about so many states for a group, and by default for a dataset.
STATES_PER_GROUP, STATES_IN_ALL = 50_000, 2_000_000
MEASURED_LAYOUTS = 4
# A worker hands over a whole group at once, so a larger one is played by the writer.
MAX_EPISODES_APART = 32_768


class Group(NamedTuple):
    seeds: list[int]
    episodes: range


def groups_of(dataset: Dataset, seeds: list[int]) -> list[Group]:
    size: float = LAYOUTS_PER_GROUP
    if dataset.teacher.kind == "planner" and len(seeds) > MEASURED_LAYOUTS:
        states = states_a_layout(dataset, seeds[:MEASURED_LAYOUTS])
        size = min(size, max(STATES_PER_GROUP / states, MEASURED_LAYOUTS))
        seeds = seeds if dataset.layouts else seeds[: math.ceil(STATES_IN_ALL / states)]
    count, episodes = math.ceil(len(seeds) / size), dataset.episodes
    edges = [len(seeds) * index // count for index in range(count + 1)]
    return [
        Group(seeds[first:end], range(*(episodes * edge // len(seeds) for edge in (first, end))))
        for first, end in pairwise(edges)
    ]


def play_group(
    dataset: Dataset, layouts: Layouts, groups: list[Group], index: int
) -> Iterator[pa.Table]:
    """If none of its layouts has a route, its episodes go to those of the next group."""
    play, episodes = PLAYERS[dataset.teacher.kind], groups[index].episodes
    for group in groups[index:] + groups[:index]:
        with suppress(NoRoute):
            for shard in play(dataset, layouts._replace(seeds=group.seeds), episodes):
                check_views(dataset, shard["observation"].chunk(0))
                yield shard
            return
    raise NoRoute


def generate(dataset: Dataset, workers: int = 1) -> Iterator[pa.Table]:
    """The dataset's steps, a shard of whole episodes at a time, so that memory stays flat.

    Groups share nothing, so the steps are the same with any number of workers.
    """
    if dataset.teacher.kind == "auto":
        dataset = dataset.taught_by(choose_teacher(dataset.only_task(), "auto"))
    kind, logger = dataset.teacher.kind, logging.getLogger("gridlens")
    if kind == "ppo":
        # By name, so that other teachers' datasets depend neither on this code nor on torch.
        yield from resolve("gridlens.trajectories.ppo_sampling:generate")(dataset)
        return
    layouts = draw_layouts(dataset, workers)
    progress, solved = Progress("episode", dataset.episodes), set()
    with refusing(dataset, kind):
        groups = groups_of(dataset, layouts.seeds)
        if len(groups[0].episodes) > MAX_EPISODES_APART:
            workers = 1
        play = partial(play_group, dataset, layouts, groups)
        for shard in in_order(play, range(len(groups)), workers):
            solved.update(pc.unique(shard["seed"]).to_pylist())
            yield shard
            progress.update(shard["episode"][-1].as_py() + 1)
    logger.info(f"the {kind} played {dataset.episodes:,} episodes in {len(solved):,} layouts")
    seeds = [seed for group in groups for seed in group.seeds]
    if unsolved := [seed for seed in seeds if seed not in solved]:
        logger.warning(
            f"Warning: {len(unsolved):,} of {len(seeds):,} layouts are left out, since "
            f"the {kind} found no route in them. The first is that of seed {unsolved[0]}."
        )


def compute(job: Job) -> None:
    (path,), dataset = job.outputs.values(), job.parse(Dataset)
    write_steps(generate(dataset, job.threads), dataset, path)

"""A task's layouts: telling them apart, and keeping some out of a dataset."""

import hashlib
import logging
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from minigrid.minigrid_env import MiniGridEnv

from gridlens.core.job import Job, Result
from gridlens.core.seeds import generator
from gridlens.core.tables import read_metadata
from gridlens.trajectories.outcomes import prompts
from gridlens.trajectories.parallel import in_order
from gridlens.trajectories.settings import Dataset, Task
from gridlens.trajectories.steps import read_steps, read_task
from gridlens.trajectories.tasks import blamed_on, make_env

# With fewer layouts than this, a model needs to see them all.
ENOUGH_TO_HOLD_OUT = 10
# So many resets in a row with no repeat show a task to have far more layouts than a dataset can
# hold; so many with nothing new show that nearly all have been found.
PLENTY = 512
# So many seeds are reset twice, to see whether a seed fixes the layout.
REPEATED_SEEDS = 64
# So many resets come before any worker starts, and a worker takes so many at a time.
RESETS_ALONE, RESETS_A_PIECE = 1024, 256


class Layouts(NamedTuple):
    """Each is given by the seed for `env.reset`."""

    seeds: list[int]  # those to play
    alike: Mapping[tuple[bytes, str], list[int]]  # by first view and mission; held-out ones too
    held_out: Collection[int] = ()  # by `layout_id`


def images_of_layout(env: MiniGridEnv) -> Iterator[int]:
    """Hashes of a reset environment's grid, agent and mission, as it is and then reflected.

    Each is a reflection of the one before, so every second one is a rotation of the first.
    """
    grid, (x, y), facing = env.grid.encode(), map(int, env.agent_pos), env.agent_dir
    for image in range(8):
        content = grid.tobytes() + f"{[x, y]} {facing} {env.mission}".encode()
        yield int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)
        if image % 2:
            grid, x, y, facing = grid.swapaxes(0, 1), y, x, (1 - facing) % 4
        else:
            grid, y, facing = grid[:, ::-1], grid.shape[1] - 1 - y, -facing % 4


def layout_id(env: MiniGridEnv) -> int:
    return next(images_of_layout(env))


def lookalikes(env: MiniGridEnv, mirror: bool) -> list[int]:
    """The layouts whose episodes show this one: views turn with the agent, so its rotations do."""
    return list(images_of_layout(env))[:: 1 if mirror else 2]


def after_resets(
    task: Task, seeds: list[int], workers: int = 1
) -> Generator[tuple[int, tuple[bytes, str]], None, None]:
    """Each seed's layout, and its first view and mission."""
    env = make_env(task)

    def piece(first: int) -> Iterator[tuple[int, tuple[bytes, str]]]:
        for seed in seeds[first : first + RESETS_A_PIECE]:
            with blamed_on(task):
                view = env.reset(seed=seed)[0]["image"].tobytes()
            yield layout_id(env), (view, env.mission)

    firsts, alone = range(0, len(seeds), RESETS_A_PIECE), RESETS_ALONE // RESETS_A_PIECE
    yield from in_order(piece, firsts[:alone], 1)
    yield from in_order(piece, firsts[alone:], workers)


def draw_layouts(dataset: Dataset, workers: int = 1) -> Layouts:
    """The distinct layouts among the dataset's resets, less those that are held out."""
    logger = logging.getLogger("gridlens")
    # The planner compares layouts that look alike, so it has to see them all.
    resets, compares = dataset.resets, dataset.teacher.kind == "planner"
    # PPO learns from the same layouts however many episodes are sampled afterwards.
    most = None if dataset.teacher.kind == "ppo" else dataset.episodes
    drawn = generator(dataset.seed, "layouts").integers(2**31, size=resets).tolist()
    distinct: dict[int, int] = {}
    alike: dict[tuple[bytes, str], list[int]] = {}
    repeats = 0
    with closing(after_resets(dataset, drawn, workers)) as found:
        for done, (layout, look) in enumerate(found, 1):
            repeats += 1
            if layout not in distinct:
                distinct[layout], repeats = drawn[done - 1], 0
                alike.setdefault(look, []).append(drawn[done - 1])
            if done == len(distinct) == PLENTY and not compares:
                logger.info(f"{done} resets gave no layout twice, so all later ones count as new")
                count = max(1, round((1 - dataset.held_out_layouts) * resets))
                return Layouts(drawn[:count][:most], alike)
            if not dataset.layouts and repeats >= PLENTY:
                break

    seeds = list(distinct.values())
    if len(seeds) < ENOUGH_TO_HOLD_OUT:
        logger.info(f"{done:,} resets gave {len(seeds)} layouts, too few to hold any out")
        return Layouts(seeds, alike)
    held_out = round(dataset.held_out_layouts * len(seeds))
    logger.info(f"{held_out:,} of {len(seeds):,} layouts are held out")
    order, ids = generator(dataset.seed, "held-out layouts").permutation(len(seeds)), [*distinct]
    kept = [seeds[index] for index in sorted(order[held_out:][:most])]
    return Layouts(kept, alike, {ids[index] for index in order[:held_out]})


def layout_table(steps: str | Path, workers: int = 1) -> pa.Table:
    """A row for each reset seed in a dataset; episodes of unknown seed share one with no layout.

    If seeds do not fix the task's layouts, no row has one.
    """
    with pq.ParquetFile(steps) as file:
        batches = file.iter_batches(2**20, columns=["step", "seed", "return_to_go"])
        firsts = pa.Table.from_batches(each.filter(pc.equal(each["step"], 0)) for each in batches)
    table = firsts.group_by("seed").aggregate([([], "count_all"), ("return_to_go", "max")])
    table = table.rename_columns({"count_all": "episodes", "return_to_go_max": "best_return"})
    # Sorting puts the row with no seed last.
    table, task = table.sort_by("seed"), read_task(steps)
    seeds = table["seed"].drop_null().to_pylist()
    ids = [layout for layout, _ in after_resets(task, seeds, workers)]
    again = after_resets(task, list(islice(cycle(seeds), REPEATED_SEEDS)))
    if any(layout != first for (layout, _), first in zip(again, cycle(ids))):
        logging.getLogger("gridlens").warning(
            "Warning: the task gives different layouts for one seed, so its episodes cannot be "
            "played again and no layout counts as unseen. Let `_gen_grid` draw from "
            "`self.np_random` alone, not from `random` or `numpy.random`."
        )
        ids = []
    unknown = [None] * (len(table) - len(ids))
    return table.add_column(0, "layout", pa.array([*ids, *unknown], pa.int64()))


def compute(job: Job) -> Result:
    steps = job.inputs["steps"]
    about = {"prompts": prompts(read_steps(steps)), "teacher": read_metadata(steps).get("teacher")}
    return Result({"layouts": layout_table(steps, job.threads)}, [], about)

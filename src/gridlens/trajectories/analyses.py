"""Datasets: making or importing their steps, and what the report shows of them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.entry import plain
from gridlens.core.errors import placed
from gridlens.trajectories.entries import DatasetEntry
from gridlens.trajectories.settings import Dataset, Source, Task
from gridlens.trajectories.sources import import_steps, source_path

HERE = "gridlens.trajectories"
WORKERS = 4


def by_steps(base: Cost, mb: float, minutes: float) -> Callable[[DatasetEntry], Cost]:
    """A cost that grows by so much for each million steps."""

    def cost(dataset: DatasetEntry) -> Cost:
        millions = dataset.settings.expected_steps / 1e6
        return Cost(base.memory_mb + mb * millions, base.minutes + minutes * millions)

    return cost


def workers_for(dataset: DatasetEntry) -> int:
    return WORKERS if dataset.settings.episodes > 2000 else 1


def teacher_cost(dataset: DatasetEntry) -> Cost:
    settings = dataset.settings
    if settings.task == "memory":
        return Cost(600, 5 + settings.episodes / 1e6)
    # In the largest mazes a layout takes the planner a second or two, and an episode the bot 60 ms.
    layouts = min(settings.layouts or 1000, settings.episodes) * (dataset.teacher == "planner")
    workers = workers_for(dataset)
    return Cost(700 + 500 * workers, 5 + layouts / 30 + settings.episodes / 1000, workers)


def layouts_cost(dataset: DatasetEntry) -> Cost:
    """Only the bot's datasets have so many layouts that workers pay."""
    alone = by_steps(Cost(500), 40, 1)(dataset)
    workers = workers_for(dataset) if dataset.teacher == "bot" else 1
    return Cost(alone.memory_mb + 50 * (workers - 1), alone.minutes, workers)


def training_settings(dataset: DatasetEntry) -> dict[str, Any]:
    """Other temperatures or more episodes are sampled from the same agent."""
    teacher = plain(dataset.settings.teacher, "kind", "training_steps")
    return dataset.pick(*Dataset.model_fields.keys() - {"episodes"}) | {"teacher": teacher}


@cache
def check_task_once(task: str, kind: str) -> None:
    from gridlens.trajectories.teacher_choice import choose_teacher

    choose_teacher(Task.model_validate_json(task), kind)


def check_dataset(dataset: DatasetEntry) -> None:
    with placed(dataset.place):
        if dataset.is_recorded:
            next(import_steps(dataset.settings))
        else:
            settings = dataset.settings
            check_task_once(settings.only_task().model_dump_json(), settings.teacher.kind)


ANALYSES: list[Analysis[DatasetEntry]] = [
    Analysis(
        name="generate_dataset",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.teacher:compute",
        applies=lambda dataset: dataset.teacher in ("planner", "bot"),
        reads=lambda dataset: dataset.pick(),
        check=check_dataset,
        tables=["steps"],
        cost=teacher_cost,
        expensive=True,
    ),
    Analysis(
        name="train_teacher",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.ppo:compute",
        applies=lambda dataset: dataset.teacher == "ppo",
        reads=training_settings,
        check=check_dataset,
        files={"teacher": "teacher.safetensors"},
        tables=["teacher_curve"],
        figures=[
            Figure(
                "teacher",
                "How the teacher learned",
                "The PPO agent's episodes in each batch of its training, played at temperature 1. "
                "The dataset is sampled from the agent as it was at the end.",
                ["teacher_curve"],
                f"{HERE}.plot_teacher:draw_learning",
            )
        ],
        cost=lambda dataset: Cost(1500, 5 + dataset.settings.teacher.training_steps / 1e5),
        alone=True,
        expensive=True,
        workspace=".teacher",
        priority=20,
    ),
    Analysis(
        name="sample_teacher",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.ppo_sampling:compute",
        applies=lambda dataset: dataset.teacher == "ppo",
        inputs=["teacher"],
        reads=lambda dataset: dataset.pick(),
        tables=["steps"],
        cost=by_steps(Cost(1500), 0, 30),
        expensive=True,
    ),
    Analysis(
        name="import_dataset",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.sources:compute",
        applies=lambda dataset: dataset.is_recorded,
        reads=lambda dataset: dataset.pick(*Source.model_fields),
        sources=lambda dataset: {
            "minari" if dataset.settings.minari else "parquet": str(source_path(dataset.settings))
        },
        check=check_dataset,
        tables=["steps"],
        cost=by_steps(Cost(1000), 10, 5),
        expensive=True,
    ),
    Analysis(
        name="summarise_dataset",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.summary:compute",
        inputs=["steps"],
        tables=["episodes"],
        figures=[
            Figure(
                "episodes",
                "What the episodes look like",
                "The episodes by their length and route, and by their last reward and outcome. A "
                "model can follow a requested return only if the data holds a spread of them.",
                ["episodes"],
                f"{HERE}.figures:draw_episodes",
            )
        ],
        cost=lambda dataset: Cost(500 + dataset.settings.episodes / 1e4),
    ),
    Analysis(
        name="list_layouts",
        scope="datasets",
        target="trajectories",
        compute=f"{HERE}.layouts:compute",
        inputs=["steps"],
        tables=["layouts"],
        cost=layouts_cost,
    ),
    Analysis(
        name="export_dataset",
        scope="datasets",
        target="minari",
        help="The datasets in Minari's format, under minari/ in the results.",
        compute=f"{HERE}.minari_export:compute",
        inputs=["steps"],
        folder="minari",
        files={"minari": "{name}-v0/"},
        cost=by_steps(Cost(800), 20, 10),
        # A user's own recording may have the same name.
        expensive=True,
    ),
]

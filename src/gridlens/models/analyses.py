"""Training, importing and playing models, and gathering sweeps."""

from typing import Any

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.core.entry import Output, plain
from gridlens.models import costs
from gridlens.models.checkpoint_settings import check_checksum
from gridlens.models.entries import ModelEntry, SweepEntry
from gridlens.models.settings import Recipe, costliest, left_open
from gridlens.trajectories.settings import Dataset

HERE = "gridlens.models"
TEACHER_EPISODES = 4000
TRAINING_TABLES, STUDY_TABLES = ["curves", "play"], ["geometry", "adversaries", "intervention"]


def recipe_and_seed(recipe: Recipe, seed: int | None) -> dict[str, Any]:
    # The device that trained a model is recorded with it, so `auto` and `cpu` can be the same.
    return plain(recipe, *Recipe.model_fields.keys() - {"device"}) | {"seed": seed}


def training_settings(model: ModelEntry) -> dict[str, Any]:
    settings, undecided = (
        recipe_and_seed(model.settings, model.seed),
        left_open(model.settings, model.task),
    )
    return {name: value for name, value in settings.items() if name not in undecided}


def training_cost(model: ModelEntry) -> Cost:
    assert model.dataset
    sizes = costliest(model.settings, model.task), model.dataset.settings
    return Cost(costs.training_mb(*sizes), costs.training_minutes(*sizes), model.settings.threads)


def check_checkpoint(model: ModelEntry) -> None:
    if not model.awaited:
        from gridlens.models.importing import import_checkpoint

        place = f"{model.place}: {model.settings.checkpoint}"
        check_checksum(place, model.hashes.content(model.checkpoint), model.settings.sha256)
        import_checkpoint(model.checkpoint)


def sweep_members(sweep: SweepEntry) -> list[dict[str, Any]]:
    return [
        {
            "model": model.name,
            "seed": model.seed,
            "swept": model.swept,
            "tables": TRAINING_TABLES + (STUDY_TABLES if model.study else []),
            "joint": model.study and model.study.joint,
        }
        for model in sweep.models
    ]


def sweep_inputs(sweep: SweepEntry) -> dict[str, list[Output]]:
    studied = [model for model in sweep.models if model.study]
    return {name: sweep.find(name) for name in TRAINING_TABLES} | {
        name: [Output(model, name) for model in studied] for name in STUDY_TABLES
    }


ANALYSES: list[Analysis[Any]] = [
    Analysis[ModelEntry](
        name="play_model",
        scope="models",
        target="models",
        compute=f"{HERE}.evaluation:compute",
        inputs=["model", "layouts"],
        reads=lambda model: (
            model.pick("play_episodes") | {"returns": model.study and model.study.returns}
        ),
        tables=["play"],
        claims=shipped("solves_unseen_layouts follows_missions"),
        measures="play_measures",
        cost=costs.play_cost,
    ),
    Analysis[ModelEntry](
        name="train_model",
        scope="models",
        target="models",
        compute=f"{HERE}.training:compute",
        applies=lambda model: not model.is_imported,
        inputs=["steps"],
        reads=training_settings,
        files={"model": "model.safetensors", "snapshots": "snapshots/"},
        tables=["curves"],
        figures=[
            Figure(
                "training",
                "Training curves",
                "Loss and accuracy of the next action, on training batches and on held-out "
                "episodes. The teacher's random steps cannot be predicted, so the loss stays well "
                "above zero; play shows whether the task is learned.",
                ["curves"],
                f"{HERE}.figures:draw_training",
            )
        ],
        cost=training_cost,
        device=lambda model: model.settings.device,
        alone=True,
        expensive=True,
        workspace=".training",
        priority=10,
    ),
    Analysis[ModelEntry](
        name="measure_words",
        scope="models",
        target="geometry",
        compute=f"{HERE}.words:compute",
        # Only the data can show whether another task's mission varies.
        applies=lambda model: not model.is_imported and model.task.task != "memory",
        inputs=["model", "steps"],
        tables=["words", "word_swaps"],
        figures=[
            Figure(
                "words",
                "The words of the missions",
                "The first panel has the cosines between the words' embeddings, clustered; red "
                "pairs point the same way. The second shows how far the action probabilities move "
                "when a word is swapped so as to give another real mission, beside an equally long "
                "move of its embedding in a random direction. Lines are 95% intervals over "
                "episodes.",
                ["words", "word_swaps"],
                f"{HERE}.plot_words:draw_words",
            )
        ],
        cost=lambda model: costs.probing_cost(model, 20_000, with_steps=True),
    ),
    Analysis[ModelEntry](
        name="download_model",
        scope="models",
        compute=f"{HERE}.download:compute",
        applies=lambda model: model.awaited,
        reads=lambda model: model.pick("checkpoint", "sha256"),
        folder="downloads",
        files={"download": "{name}.pt"},
        cost=Cost(300, 30),
        downloads=True,
        expensive=True,
        priority=50,
    ),
    Analysis[ModelEntry](
        name="import_model",
        scope="models",
        compute=f"{HERE}.importing:compute",
        applies=lambda model: model.is_imported,
        inputs=["download"],
        reads=lambda model: model.pick("sha256"),
        sources=lambda model: {} if model.awaited else model.pick("checkpoint"),
        check=check_checkpoint,
        files={"model": "model.safetensors"},
        cost=lambda model: Cost(costs.analysis_mb(model.shape)),
        alone=True,
        expensive=True,
        priority=50,
    ),
    Analysis[ModelEntry](
        name="generate_teacher_steps",
        scope="models",
        compute="gridlens.trajectories.teacher:compute",
        applies=lambda model: not model.dataset,
        reads=lambda model: plain(Dataset(**dict(model.task), episodes=TEACHER_EPISODES)),
        files={"teacher_steps": "teacher_steps.parquet"},
        cost=Cost(600),
    ),
    Analysis[SweepEntry](
        name="gather_sweep",
        scope="sweeps",
        compute=f"{HERE}.sweeps:compute",
        inputs=sweep_inputs,
        reads=lambda sweep: {"members": sweep_members(sweep)},
        tables=["summary", *TRAINING_TABLES, *STUDY_TABLES],
        figures=[
            Figure(
                "sweep",
                "The sweep at a glance",
                "One row for each combination of settings, one dot for each seed: the final "
                "held-out loss, success in play at the highest return, and, where a study "
                "applies, the share of the flip that its decoys restore.",
                ["summary"],
                f"{HERE}.figures:draw_sweep",
            )
        ],
        cost=lambda sweep: Cost(500 + len(sweep.models), 10),
    ),
]

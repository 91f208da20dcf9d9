# What the rules of training, import and play ask of each model.

import shutil

from gridlens.models import catalogue as model_catalogue
from gridlens.models import needs as model_needs
from gridlens.models.settings import Recipe

TEACHER_EPISODES = 4000


def training_exhibits(name):
    yield model_exhibit(name, ["play"], measures=["play_measures"])
    if name in TRAINED:
        yield model_exhibit(name, ["curves"], model_catalogue.FIGURES)


def training_need(need):
    def of_model(wildcards):
        recipe = TRAINED[wildcards.name]
        return need(recipe, DATASETS[recipe.dataset])

    return of_model


def layouts_trained_on(name):
    if name not in TRAINED:
        return []
    return [f"{RESULTS}/datasets/{TRAINED[name].dataset}/layouts.parquet"]


def analysis_mb(wildcards):
    return model_needs.analysis_mb(task_and_shape(wildcards.name)[1])


def teacher_settings(wildcards):
    task = task_and_shape(wildcards.name)[0]
    return Dataset(**dict(task), episodes=TEACHER_EPISODES).model_dump_json()


def discard_checkpoints():
    """A job cannot discard its own: a kill before Snakemake has recorded it would lose the run."""
    for job in workflow.dag.jobs:
        is_done = workflow.dag.finished(job) or not workflow.dag.needrun(job)
        if job.name == "train_model" and is_done:
            shutil.rmtree(Path(job.output.model).with_name(".training"), ignore_errors=True)

"""What the research jobs share: their model, study and settings, and saving their results."""

from typing import Any

import torch

from gridlens.adversaries.experiment import Experiment
from gridlens.core.settings import Model
from gridlens.models.store import load_model
from gridlens.research.results import Results
from gridlens.studies.settings import Study


class ResearchJob:
    def __init__(self, snakemake: Any) -> None:
        torch.set_num_threads(snakemake.threads)
        self.params, self.output = snakemake.params, snakemake.output
        self.model = load_model(snakemake.input.model)
        self.study = Study.model_validate_json(self.params.study) if self.params.study else None

    def experiment(self) -> Experiment:
        assert self.study, "only discovery runs without a study"
        return Experiment(self.model, self.study)

    def settings(self, model: type[Model]) -> Model:
        return model.model_validate_json(self.params.settings)

    def save(self, results: Results) -> None:
        results.write(dict(self.output.items()), self.study, *self.params.about)

"""What the jobs that run a language model share: loading it offline, resuming and saving."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
import transformers

from gridlens.core.files import sha256
from gridlens.core.tables import read_table
from gridlens.language.download import recorded_folder
from gridlens.language.model import LanguageModel
from gridlens.language.resume import Parts
from gridlens.language.summaries import Findings
from gridlens.language.trials import Trial, screened


class LanguageJob:
    def __init__(self, snakemake: Any) -> None:
        self.snakemake = snakemake
        self.settings = json.loads(snakemake.params.settings)
        self.items = read_table(snakemake.input.table)
        torch.set_num_threads(snakemake.threads)
        transformers.logging.disable_progress_bar()
        record = json.loads(Path(snakemake.input.model).read_bytes())
        options = json.loads(snakemake.params.loading)
        self.model = LanguageModel(recorded_folder(record), **options)
        self.provenance = record | options | {"device": self.model.device.type}
        self.provenance |= {"torch": torch.__version__, "transformers": transformers.__version__}
        sources = [self.provenance, list(snakemake.params), list(map(sha256, snakemake.input))]
        self.measures_file = Path(snakemake.output.measures)
        self.parts = Parts(
            self.measures_file.with_name(f".{snakemake.rule}"),
            hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:32],
        )

    def trials(self, count: int) -> list[Trial]:
        scores = read_table(self.snakemake.input.scores)
        return screened(self.model, self.items, scores, self.settings["screen"], count)

    def finish(self, findings: Findings) -> None:
        findings.save(self.measures_file, self.snakemake.wildcards.name, self.provenance)
        self.parts.discard()

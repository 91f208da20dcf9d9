"""Counterfactual prompts on language models: scores, then experiments that the screen allows."""

from typing import Any

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.core.entry import Output
from gridlens.core.errors import placed
from gridlens.language import costs
from gridlens.language.entries import LanguageEntry
from gridlens.language.experiment_analyses import EXPERIMENTS
from gridlens.language.records import HERE, RESTORED, check_files, on_model

TABLES = ["scores", "tokens", "summary", "screen"]
ACCURACY = (
    "the share of items in which the answer is likelier than every foil, by summed log-probability "
    "and by its mean over tokens"
)


def item_settings(entry: LanguageEntry) -> dict[str, Any]:
    if not entry.item_files:
        return entry.pick("items", "templates", "seed")
    # A table's items, and so its scores, do not depend on the seed.
    items = entry.item_files.get("", entry.item_files)
    return entry.pick("templates", "columns", "rows", "labels") | {"items": items, "seed": 0}


def item_sources(entry: LanguageEntry) -> dict[str, str]:
    tables = {f"items.{group}".rstrip("."): file for group, file in entry.item_files.items()}
    return tables or entry.files("templates")


def check_model(entry: LanguageEntry) -> None:
    from gridlens.language.download import check_folder

    with placed(f"{entry.place}.model"):
        check_folder(**entry.pick("model", "revision"))


ANALYSES: list[Analysis[LanguageEntry]] = [
    Analysis(
        name="language_model",
        scope="counterfactuals",
        compute=f"{HERE}.download:compute",
        applies=LanguageEntry.has_one_model,
        reads=lambda entry: entry.pick("model", "revision"),
        sources=lambda entry: entry.files("model"),
        check=check_model,
        files={"model": "model.json"},
        cost=Cost(700, 120),
        downloads=True,
    ),
    Analysis(
        name="language_items",
        scope="counterfactuals",
        compute=f"{HERE}.sources:compute",
        applies=lambda entry: entry.parent is None,
        reads=item_settings,
        sources=item_sources,
        check=check_files,
        files={"items": "items.parquet"},
        cost=lambda entry: Cost(400 + 30 * costs.table_mb(entry.settings)),
        alone=True,
    ),
    on_model(
        "scores",
        costs.scored_tokens,
        lambda entry: entry.pick("model", "revision"),
        compute=f"{HERE}.evaluation:compute",
        tables=[*TABLES, "prompt_tokens"],
        figures=[
            Figure(
                "scores",
                "Scores by variant",
                "Means over items, with 95% intervals: the answer's log-probability minus the "
                f"foil's; the accuracy, which is {ACCURACY}; and, where items have both controls, "
                f"the restored share. {RESTORED}",
                ["summary"],
                f"{HERE}.score_figures:scores",
                claims=["lm_prefers_answer"],
                applies=lambda entry: entry.parent is None,
            ),
            Figure(
                "screen",
                "Does the answer follow the cue?",
                "The share of items in which the model prefers the answer under the cue and the "
                "foil under its opposite, with 95% intervals. Grey: the same with two unrelated "
                "words as cues. Decoys, steering and patching leave out groups that fail this "
                "screen.",
                ["screen"],
                f"{HERE}.score_figures:screen",
                claims=["lm_follows_cue"],
                # A table that is only scored often has no flipped rows, and so no screen to draw.
                applies=lambda entry: entry.settings.items is None or entry.settings.chosen,
            ),
        ],
        claims=shipped("lm_follows_cue lm_prefers_answer"),
        measures="screen_measures",
        requires="items with unrelated cues, as templates make, for the claim on the cue, and "
        "items without them for the claim on the answer",
    ),
    Analysis(
        name="language_comparison",
        scope="counterfactuals",
        target="counterfactuals",
        compute=f"{HERE}.comparison:compute",
        applies=lambda entry: entry.members,
        inputs=lambda entry: {
            table: [Output(member, table) for member in entry.members] for table in TABLES
        },
        tables=TABLES,
        figures=[
            Figure(
                "models",
                "Models compared",
                f"Each model's accuracy, which is {ACCURACY}, with 95% intervals. A panel is one "
                "group and variant.",
                ["summary"],
                f"{HERE}.score_figures:models",
                claims=["lm_prefers_answer"],
            )
        ],
        cost=lambda entry: Cost(500 + 60 * costs.table_mb(entry.settings)),
        # Its tables lie where the scores did while the entry had a single model.
        expensive=True,
    ),
    *EXPERIMENTS,
]

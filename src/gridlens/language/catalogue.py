"""The tables and figures of each part of the stage."""

from gridlens.core.catalogue import Exhibit, Figure
from gridlens.language.settings import Counterfactuals

RESTORED = "0 is the original prompt's preference and 1 the flipped prompt's."

TABLES = {
    "scores": ["scores", "summary"],
    "screen": ["screen"],
    "cues": ["cues", "cues_summary"],
    "decoys": ["decoys", "decoys_summary"],
    "steering": ["steering", "steering_summary"],
    "patching": [
        f"patching_{kind}{ending}"
        for kind in ("tokens", "heads", "sets")
        for ending in ("", "_summary")
    ],
}
FIGURES = {
    "scores": [
        Figure(
            "scores",
            "Scores by variant",
            "Means over items, with 95% intervals. Left: the answer's log-probability minus the "
            "foil's, so right of zero the model prefers the answer. Middle: how often it does. "
            f"Right, where items have both controls: the restored share. {RESTORED}",
            "summary",
        )
    ],
    "screen": [
        Figure(
            "screen",
            "Does the answer follow the cue?",
            "The share of items in which the model prefers the answer under the cue and the foil "
            "under its opposite, with 95% intervals. Grey: the same with two unrelated words as "
            "cues. Decoys, steering and patching leave out groups that fail this screen.",
            "screen",
        )
    ],
    "cues": [
        Figure(
            "cues",
            "Are opposed cues antipodal?",
            "The cosine of two opposed cues' input embeddings, centred on the vocabulary, as a "
            "mean over cue pairs with a 95% interval. Antipodal cues would lie near −1. Grey: a "
            "cue and random words.",
            "cues_summary",
        )
    ],
    "decoys": [
        Figure(
            "decoys",
            "Dose of decoys against effect",
            "How far harmless words in neutral slots move the answer while the cue stays, with "
            f"95% intervals over items. {RESTORED} Each line is a way to choose the words.",
            "decoys_summary",
        )
    ],
    "steering": [
        Figure(
            "steering",
            "Steering at the last token",
            "The effect of adding a vector to the residual stream at the last token, with 95% "
            "intervals over items. a is the stream at the opposite cue and b that at the original "
            f"cue. {RESTORED} The random vector is as long as a − b.",
            "steering_summary",
        )
    ],
    "patching": [
        Figure(
            "patching_tokens",
            "Patching by layer and token",
            "The mean effect of taking the residual stream that enters one layer at one token "
            f"from the flipped prompt. {RESTORED} Red shows where the cue's information is. The "
            "labels are one item's tokens from the cue on, for the group's commonest length.",
            "patching_tokens_summary",
        ),
        Figure(
            "patching_heads",
            "Patching by attention head",
            f"The mean effect of taking one head's output from the flipped prompt. {RESTORED} Red "
            "heads carry the cue, and blue ones work against it. The strongest are named as "
            "layer.head. A dot marks any other whose 95% interval leaves out zero.",
            "patching_heads_summary",
        ),
    ],
}


def exhibits(name: str, entry: Counterfactuals) -> list[Exhibit]:
    # A table that is only scored often has no flipped rows, and so no screen to draw.
    screened = entry.items is None or entry.chosen
    return [
        Exhibit(
            "counterfactuals",
            name,
            f"counterfactuals/{name}",
            TABLES[part],
            FIGURES[part] if screened or part != "screen" else [],
            [] if part == "scores" else [f"{part}_measures"],
        )
        for part in ["scores", "screen", *entry.chosen]
    ]


def written_by(part: str) -> list[str]:
    """The tables of one job. The screen needs no pass of its own, so it comes with the scores."""
    return TABLES[part] + (TABLES["screen"] if part == "scores" else [])

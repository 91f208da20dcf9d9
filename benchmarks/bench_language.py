"""Scoring and patching gpt2, and masked scoring, beside lm-eval, minicons and nnsight."""

import random
from functools import partial

import pandas as pd
import torch

from benchmarks.harness import THREADS, best_time
from benchmarks.language_inputs import GPT2, counterfactual_pairs, first_trial, sentence_pairs
from benchmarks.language_rows import Row, beside_peers, timed_scores
from gridlens.language.model import LanguageModel
from gridlens.language.patching import patch_heads, patch_tokens

MASKED = "distilbert/distilbert-base-uncased"


def sweep(model, trial):
    """Every patch of the stream from the cue on and of a head, in the order of a forward pass."""
    tokens, heads = patch_tokens(model, trial), patch_heads(model, trial, "all")
    tokens = tokens[tokens["patch"] == "flipped"]
    positions = len(trial.flipped) - tokens["span"] + tokens["offset"]
    both = [tokens.assign(kind="stream", at=positions), heads.assign(kind="head", at=heads["head"])]
    table = pd.concat(both).sort_values("layer", kind="stable")
    original, flipped = trial.controls
    return table.assign(logit_diff=original + table["restored"] * (flipped - original))


def patching_row(model):
    trial = first_trial(model, "indirect_object")
    seconds, table = best_time(partial(sweep, model, trial), 2)
    item = {
        "original": trial.choice.context,
        "flipped": trial.flipped,
        "choice": [query.tokens[-1] for query in trial.choice],
        "patches": table[["kind", "layer", "at"]].to_numpy().tolist(),
    }
    return Row("patching sweep on gpt2", "nnsight", 2, GPT2, [item], seconds, table["logit_diff"])


def comparisons():
    torch.set_num_threads(THREADS)
    model, draw, rows = LanguageModel(GPT2, device="cpu"), random.Random(0), []
    for work, target, pairs in [
        ("sentence pairs", 2, sentence_pairs(48, draw)),
        ("one-token answers", 3, counterfactual_pairs(5, "", draw)),
        ("longer answers", 6, counterfactual_pairs(4, " and went home.", draw)),
    ]:
        timed = timed_scores(model, pairs)
        for peer in ("lm-eval", "minicons"):
            rows.append(Row(f"scoring gpt2: {work}", peer, target, GPT2, pairs, *timed))
    rows.append(patching_row(model))
    pairs = sentence_pairs(16, draw)
    timed = timed_scores(LanguageModel(MASKED, device="cpu"), pairs)
    # A sentence becomes a row of the batch for each of its tokens.
    work, batches = "masked scoring of distilbert: sentence pairs", (2, 4, 12)
    rows.append(Row(work, "minicons, masked", 2, MASKED, pairs, *timed, batches))
    yield from beside_peers(rows)

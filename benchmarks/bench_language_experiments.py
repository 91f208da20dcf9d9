"""The decoy search beside a batched pass, and path patching beside TransformerLens, on gpt2."""

import sys

import torch

from benchmarks.harness import THREADS, best_time
from benchmarks.language_inputs import GPT2, WORDS, first_trial
from benchmarks.language_rows import Row, beside_peers, compared, run_peers
from gridlens.language.model import LanguageModel
from gridlens.language.paths import Path, Paths
from gridlens.language.search import Found, Search
from gridlens.language.slots import Slots
from gridlens.language.vocabulary import Vocabulary

CANDIDATES = 8  # in each slot
PATHS = 100


class RecordedSearch(Search):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.found = []

    def score(self, fillings):
        found = super().score(fillings)
        self.found += found
        return found


def logit_diffs(trial, shares):
    original, flipped = trial.controls
    return [original + share * (flipped - original) for share in shares]


def decoy_rows(model, trial):
    slots = Slots(model, Vocabulary(model, WORDS), trial)
    filling = dict(enumerate(slots.alignment.topk(slots.count).indices.tolist()))
    start = Found(filling, *slots.restored([filling]))

    def one_round():
        search = RecordedSearch(slots, CANDIDATES)
        search.improve(start)
        return search.found

    seconds, found = best_time(one_round, 2)
    fillings, shares = zip(*found, strict=True)
    item = {
        "contexts": [choice.context for choice in slots.choices(fillings)],
        "choice": [query.tokens[-1] for query in trial.choice],
    }
    note = f"{len(found) / seconds:.0f} a second; only our time includes proposing them"
    timed = seconds, logit_diffs(trial, shares), (16, 32, 128), note
    for peer, target in [
        ("a batched pass, as nanoGCG makes", 3),
        ("the same, with logits at the last token only", None),
    ]:
        yield Row("decoy candidates on gpt2", peer, target, GPT2, item, *timed)


def path_rows(model, trial):
    seconds, table = best_time(lambda: Paths(model, trial).attributions(), 1)
    note = f"estimating all {len(table):,} paths first takes {seconds:.1f} s more"
    strongest = table.sort_values("attribution", key=abs).tail(PATHS).sort_values("to_layer")
    chosen = [Path(*row[:-1]) for row in strongest.itertuples(index=False)]
    seconds, shares = best_time(lambda: Paths(model, trial).restored(chosen), 2)
    item = {
        "original": trial.choice.context,
        "flipped": trial.flipped,
        "choice": [query.tokens[-1] for query in trial.choice],
        "paths": chosen,
    }
    work = f"path patching on gpt2: {trial.group}, {len(trial.flipped)} tokens"
    timed = seconds, logit_diffs(trial, shares), (8, 32), note
    yield Row(work, "TransformerLens", 10, GPT2, item, *timed)
    yield Row(work, "TransformerLens, starting at each path's end", None, GPT2, item, *timed)


def comparisons():
    torch.set_num_threads(THREADS)
    model = LanguageModel(GPT2, device="cpu")
    trials = [first_trial(model, group) for group in ("fetch", "indirect_object")]
    rows = list(decoy_rows(model, trials[0]))
    yield from map(compared, rows, run_peers(rows, sys.executable))
    rows = [row for trial in trials for row in path_rows(model, trial)]
    yield from beside_peers(rows, "transformer_lens")

"""Scoring pythia-70m and SmolLM2 beside lm-eval, with our share of the processor's peak."""

import random
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from torch.nn.modules.module import register_module_forward_hook

from benchmarks.bench_runs import timed_run
from benchmarks.harness import THREADS, best_time, peer_python
from benchmarks.language_inputs import sentence_pairs, unshared_texts
from benchmarks.language_rows import Row, beside_peers, compared, run_peers, timed_scores
from benchmarks.peak import peak_flops
from gridlens.core.matmul import FixedLinear
from gridlens.language.model import LanguageModel

MODELS = {"pythia-70m": "EleutherAI/pythia-70m", "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
PAIRS, COLD_PAIRS, TEXTS, TEXT_TOKENS = 96, 500, 4, 500


def operations(work):
    """Those of the products with weights. Attention's own are left out."""
    counts = []

    def count(part, inputs, output):
        if isinstance(part, FixedLinear):
            counts.append(2 * inputs[0].numel() * output.shape[-1])

    with register_module_forward_hook(count):
        work()
    return sum(counts)


def rows_of(name, peak):
    model, draw = LanguageModel(MODELS[name], device="cpu"), random.Random(1)
    texts = unshared_texts(TEXTS, TEXT_TOKENS, model.encoder.tokenizer, draw)
    for work, target, pairs, batches in [
        ("sentence pairs", 4, sentence_pairs(PAIRS, draw), (16, 32, 96)),
        (f"unshared texts of {TEXT_TOKENS} tokens", 2, texts, (1, 2, 4)),
    ]:
        seconds, values = timed_scores(model, pairs)
        share = operations(partial(model.score, pairs)) / seconds / peak
        note = f"{share:.0%} of the peak of {peak / 1e9:.0f} GFLOP/s"
        work = f"scoring {name}: {work}"
        yield Row(work, "lm-eval", target, MODELS[name], pairs, seconds, values, batches, note)


def from_a_cold_start(name, batch):
    """The whole target, with its summaries and figures, beside a script that only scores."""
    pairs = sentence_pairs(COLD_PAIRS, random.Random(2))
    _, sentences = zip(*pairs, strict=True)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        items = pd.DataFrame({"answer": sentences[::2], "foil": sentences[1::2]})
        items.to_csv(folder / "items.csv", index=False)
        config = f"counterfactuals: {{mine: {{model: {MODELS[name]}, items: items.csv}}}}"
        (folder / "config.yaml").write_text(config)
        seconds = timed_run(folder, "counterfactuals", "--configfile", "config.yaml").seconds
        scores = pd.read_parquet(folder / "results/counterfactuals/mine/scores.parquet")
    values = scores[["answer_logprob", "foil_logprob"]].to_numpy().ravel()
    work = f"scoring {name}: {COLD_PAIRS} sentence pairs, the whole target from a cold start"
    row = Row(work, "lm-eval", None, MODELS[name], pairs, seconds, values, [batch])
    peer_seconds, (theirs,) = best_time(partial(run_peers, [row], peer_python("language")), 1)
    return compared(row, theirs | {"seconds": peer_seconds})


def comparisons():
    torch.set_num_threads(THREADS)
    peak = peak_flops()
    yield from beside_peers([row for name in MODELS for row in rows_of(name, peak)])
    yield from_a_cold_start("pythia-70m", batch=32)

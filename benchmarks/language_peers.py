"""The language benchmarks' peers, run in their own environment on one request."""

import json
import sys
from functools import lru_cache, partial

import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from benchmarks.harness import THREADS, best_time
from benchmarks.language_experiment_peers import candidates, paths


def chunks(rows, size):
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def lm_eval(module, tokenizer, pairs, batch):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(module, tokenizer=tokenizer, batch_size=batch)
    # It puts BOS before an empty prompt only, as gpt2's tokenizer adds none.
    requests = [
        Instance(
            "loglikelihood", {}, (prompt and tokenizer.bos_token + prompt, continuation), index
        )
        for index, (prompt, continuation) in enumerate(pairs)
    ]
    return lambda: [score for score, _ in model.loglikelihood(requests, disable_tqdm=True)]


def minicons(module, tokenizer, pairs, batch):
    from minicons.scorer import IncrementalLMScorer

    model = IncrementalLMScorer(module, "cpu", tokenizer=tokenizer)
    options = {"reduction": lambda scores: scores.sum(0).item(), "bos_token": True}

    def score(rows):
        prompts, continuations = map(list, zip(*rows, strict=True))
        if not any(prompts):
            return model.sequence_score(continuations, **options)
        return model.conditional_score(prompts, continuations, separator="", **options)

    # It pads to the longest of a batch, so like lengths go together.
    ordered = sorted(map(tuple, pairs), key=lambda pair: len(tokenizer.encode("".join(pair))))

    def work():
        scores = [each for rows in chunks(ordered, batch) for each in score(rows)]
        known = dict(zip(ordered, scores, strict=True))
        return [known[tuple(pair)] for pair in pairs]

    return work


def minicons_masked(module, tokenizer, pairs, batch):
    from minicons.scorer import MaskedLMScorer

    model = MaskedLMScorer(module, "cpu", tokenizer=tokenizer)
    # It calls a method that transformers 5 dropped.
    model.tokenizer.batch_encode_plus = model.tokenizer.__call__
    options = {"reduction": lambda scores: scores.sum(0).item(), "PLL_metric": "within_word_l2r"}
    batches = chunks([sentence for _, sentence in pairs], batch)
    return lambda: [each for rows in batches for each in model.sequence_score(rows, **options)]


def nnsight(module, tokenizer, items, batch):
    """Each row of a batch takes one patch, and the head runs on the last token alone."""
    from nnsight import NNsight

    model = NNsight(module.transformer)
    width = module.config.n_embd // module.config.n_head

    def site(kind, layer):
        return model.h[layer].attn.c_proj if kind == "head" else model.h[layer]

    def sweep(item):
        donors = {}
        with model.trace(torch.tensor([item["flipped"]]), use_cache=False):
            for layer in range(module.config.n_layer):
                for kind in ("stream", "head"):
                    donors[kind, layer] = site(kind, layer).input[0]
        answer, foil = module.lm_head.weight[item["choice"]]
        for patches in chunks(item["patches"], batch):
            with model.trace(torch.tensor([item["original"]] * len(patches)), use_cache=False):
                for row, (kind, layer, index) in enumerate(patches):
                    units = slice(index * width, (index + 1) * width)
                    place = (slice(None), units) if kind == "head" else (index,)
                    site(kind, layer).input[(row, *place)] = donors[kind, layer][place]
                last = model.output.last_hidden_state[:, -1].save()
            yield from (last @ (answer - foil)).tolist()

    return lambda: [difference for item in items for difference in sweep(item)]


PEERS = {
    "lm-eval": lm_eval,
    "minicons": minicons,
    "minicons, masked": minicons_masked,
    "nnsight": nnsight,
    "a batched pass, as nanoGCG makes": partial(candidates, logits_to_keep=0),
    "the same, with logits at the last token only": partial(candidates, logits_to_keep=1),
    "TransformerLens": partial(paths, resumes=False),
    "TransformerLens, starting at each path's end": partial(paths, resumes=True),
}


@lru_cache(1)
def load(folder, is_masked):
    kind = AutoModelForMaskedLM if is_masked else AutoModelForCausalLM
    module = kind.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)
    return module, AutoTokenizer.from_pretrained(folder)


def timed(peer, folder, inputs, batches):
    """With a choice of batch sizes, the best runs twice."""
    prepare = partial(PEERS[peer], *load(folder, peer.endswith("masked")), inputs)
    seconds, values, batch = min((*best_time(prepare(size), 1), size) for size in batches)
    if len(batches) > 1:
        seconds = min(seconds, best_time(prepare(batch), 1)[0])
    return {"seconds": seconds, "batch": batch, "values": values}


if __name__ == "__main__":
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    print(json.dumps([timed(**job) for job in json.load(sys.stdin)["jobs"]]))

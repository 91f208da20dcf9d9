"""Tiny random models, and scores for them from transformers alone."""

import pandas as pd
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from gridlens.language.scores import encode
from gridlens.language.sources import item_columns
from gridlens.language.trials import Trial

WORDS = (
    "key ball door lamp chair table apple river cloud stone bread horse green music paper glass "
    "train candle pencil garden window bottle basket mirror he she girl boy"
)
CORPUS = f"He picked up the {WORDS}. She opened the door and saw the key. Fetch the ball, then"
WINDOW = 4
COMMON = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": None,
}
ROTARY = {"intermediate_size": 48, "num_key_value_heads": 2, "max_position_embeddings": 256}
LOCAL = ROTARY | {"head_dim": 8, "sliding_window": WINDOW}
MIXED = ["sliding_attention", "full_attention", "sliding_attention"]
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
ARCHITECTURES = {
    "gpt2": {"n_positions": 256},
    "gpt_neox": {"intermediate_size": 48},
    "llama": ROTARY,
    "mistral": LOCAL,
    "qwen2": LOCAL | {"use_sliding_window": True, "layer_types": MIXED},
    "qwen3": LOCAL | {"use_sliding_window": True, "layer_types": MIXED},
    "gemma": ROTARY | {"head_dim": 16},
    "gemma3_text": LOCAL | {"layer_types": MIXED, "final_logit_softcapping": 3.0},
    "olmo2": ROTARY,
    "phi": ROTARY,
    "phi3": LOCAL,
    "phi3-longrope": ROTARY | {"original_max_position_embeddings": 6, "rope_parameters": LONG_ROPE},
    "gpt_neo": {"window_size": WINDOW, "attention_types": [[["local", "global", "local"], 1]]},
    "gemma2": LOCAL | {"attn_logit_softcapping": 0.3, "final_logit_softcapping": 2.0},
    "bloom": {},
    "cohere": ROTARY | {"logit_scale": 0.3},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.3},
    "mamba": {"state_size": 4},
}


def tokenizer(bos="<s>", eos="</s>", adds=None, chat_template=None):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([CORPUS], trainer)
    if adds:
        backend.post_processor = processors.TemplateProcessing(
            adds, None, [("<s>", 0), ("</s>", 1)]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token=bos, eos_token=eos, chat_template=chat_template
    )


def save_model(folder, architecture="gpt2", seed=0, **tokenizer_options):
    words = tokenizer(**tokenizer_options)
    settings = COMMON | ARCHITECTURES.get(architecture, {}) | {"vocab_size": len(words) + 8}
    if architecture == "gpt_neo":
        settings["num_layers"] = settings.pop("num_hidden_layers")
    torch.manual_seed(seed)
    module = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(architecture.split("-")[0], **settings)
    )
    for name, weight in module.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
    module.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save_masked_model(folder, architecture):
    words = tokenizer(adds="<s> $A </s>")
    words.add_special_tokens({"mask_token": "<mask>", "pad_token": "<pad>"})
    settings = COMMON | {"vocab_size": len(words), "pad_token_id": 2, "max_position_embeddings": 40}
    settings |= {"hidden_dim": 48, "intermediate_size": 48}
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **settings)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


class Plain:
    """One unbatched pass for each text, with eager attention."""

    def __init__(self, folder):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.module = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
        self.module.requires_grad_(False)

    def tokens(self, text):
        return [self.tokenizer.bos_token_id, *self.tokenizer.encode(text, add_special_tokens=False)]

    def logprob(self, tokens, start):
        logprobs = self.module(torch.tensor([tokens[:-1]])).logits[0].log_softmax(-1)
        return sum(logprobs[index - 1, tokens[index]] for index in range(start, len(tokens)))

    def score(self, prompt, continuation):
        return float(self.logprob(self.tokens(prompt + continuation), len(self.tokens(prompt))))

    def logit_diff(self, prompt, answer, foil):
        return self.score(prompt, answer) - self.score(prompt, foil)


def logprobs(model, pairs):
    return [score.logprob for score in model.score(pairs)]


TEMPLATE = {
    "text": "Fetch the {cue}, then {slot} {slot} {slot} {slot}. He picked up the {answer}",
    "cues": [["key", "ball"], ["girl", "boy"]],
    "neutral": WORDS.split()[2:10],
    "items": 4,
}
POOL = WORDS.split()[10:]


def trial_of(model, index=0, **changes):
    """One item of the template, whether or not the random model follows its cue."""
    items = pd.DataFrame(item_columns("", None, {"fetch": TEMPLATE | changes}, 0))
    original, flipped = (rows := items[4 * index : 4 * index + 2]).itertuples()
    choice, opposed = choices = encode(model, rows)
    controls = tuple(model.logit_diffs(choices))
    return Trial("fetch", original.item, original, flipped.cue, choice, opposed.context, controls)


def teach(folder, template):
    """Train a saved model until its answers follow the template's cues."""
    plain = Plain(folder)
    items = pd.DataFrame(item_columns("", None, {"lesson": template | {"items": 32}}, 1))
    items = items[items["variant"] == "original"]
    tokens = torch.tensor([plain.tokens(text) for text in items["prompt"] + items["answer"]])
    optimiser = torch.optim.Adam(plain.module.requires_grad_().parameters(), 0.01)
    for _ in range(40):
        optimiser.zero_grad()
        logits = plain.module(tokens[:, :-1]).logits[:, -1]
        torch.nn.functional.cross_entropy(logits, tokens[:, -1]).backward()
        optimiser.step()
    plain.module.save_pretrained(folder)

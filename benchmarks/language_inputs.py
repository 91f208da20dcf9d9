"""Texts and items for the language benchmarks."""

import pandas as pd

from gridlens.language.pool import read_pool
from gridlens.language.scores import score_items
from gridlens.language.sources import item_columns
from gridlens.language.trials import screened

GPT2 = "openai-community/gpt2"
WORDS = read_pool("gridlens:prompts/pool.txt")
NAMES = ["Tom", "Anna", "Sam", "Kate", "Paul", "Emma", "David", "Laura", "Mark", "Alice"]
OPENERS = ["The", "This", "That", "Every", "One", "Her", "His", "Our", "My", "No"]


def sentence_pairs(count, draw):
    """Whole sentences that differ in one word near the middle, as in BLiMP."""
    pairs = []
    for _ in range(count):
        a, b, c, d = draw.sample(WORDS, 4)
        frame = f"{draw.choice(OPENERS)} {a} near the {b} {{}} like a {c} {d}."
        pairs += [("", frame.format(verb)) for verb in ("looks", "look")]
    return pairs


def counterfactual_pairs(count, ending, draw):
    """For each item an original, a flipped and four decoy prompts, each with answer and foil."""
    pairs = []
    for _ in range(count):
        name, (cue, opposite, *slots) = draw.choice(NAMES), draw.sample(WORDS, 6)
        frame = (
            f"{name} was told to fetch the {{}}. On the way {name} passed a {{}}, a {{}}, a {{}} "
            f"and a {{}}. At last {name} picked up the"
        )
        prompts = [frame.format(word, *slots) for word in (cue, opposite)]
        prompts += [
            frame.format(cue, *slots[:slot], draw.choice(WORDS), *slots[slot + 1 :])
            for slot in range(len(slots))
        ]
        pairs += [(prompt, f" {word}{ending}") for prompt in prompts for word in (cue, opposite)]
    return pairs


def unshared_texts(count, tokens, tokenizer, draw):
    rows = [tokenizer.encode(" ".join(draw.choices(WORDS, k=tokens))) for _ in range(count)]
    return [("", tokenizer.decode(row[:tokens])) for row in rows]


def first_trial(model, group):
    """An item of one of the shipped templates."""
    items = pd.DataFrame(item_columns("", None, "gridlens:prompts/cues.yaml", seed=1))
    items = items[items["group"] == group].head(4).reset_index(drop=True)
    return screened(model, items, score_items(model, items), "off", 1)[0]

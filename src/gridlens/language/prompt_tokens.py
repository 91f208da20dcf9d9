"""The surprisal of the prompts' own tokens, for the few rows that the report shows as examples."""

import numpy as np
import pandas as pd

from gridlens.language.model import LanguageModel
from gridlens.language.queries import Query

# As many as the report shows.
MAX_GROUPS, MAX_VARIANTS = 8, 6
# Every token needs the model's head, which the scores spare it.
MAX_TOKENS = 256
COLUMNS = {"row": int, "position": int, "token": str, "surprisal": float}


def example_rows(items: pd.DataFrame) -> pd.DataFrame:
    """Those of each group's first item."""
    firsts = items[["group", "item"]].drop_duplicates("group").head(MAX_GROUPS)
    rows = items.reset_index(drop=True).rename_axis("row").reset_index().merge(firsts)
    return rows.groupby("group", sort=False).head(MAX_VARIANTS)


def prompt_tokens(model: LanguageModel, items: pd.DataFrame) -> pd.DataFrame:
    """Empty for a masked model, which would need a pass for each token."""
    encoder, rows = model.encoder, example_rows(items)
    shown = [encoder.as_shown(prompt).rstrip(" ") for prompt in rows["prompt"]]
    queries = {
        row: Query(tokens, 1)
        for row, tokens in zip(rows["row"], encoder.encode(shown), strict=True)
        if model.kind != "masked" and 1 < len(tokens) <= min(MAX_TOKENS, encoder.max_tokens)
    }
    found = []
    scores = model.network.token_scores(list(queries.values()))
    for (row, query), logprobs in zip(queries.items(), scores, strict=True):
        # Nothing predicts a text's first token, unless an opening one stands before it.
        scored = list(zip(query.tokens, [np.nan, *(0 - model.checked(logprobs))], strict=True))
        for position, (token, surprisal) in enumerate(scored[len(encoder.opening) :]):
            found.append((row, position, encoder.tokenizer.decode([token]), surprisal))
    return pd.DataFrame(found, columns=list(COLUMNS)).astype(COLUMNS)

import numpy as np
import pandas as pd
import pytest
import torch

from gridlens.language.model import LanguageModel
from gridlens.language.prompt_tokens import prompt_tokens
from tests.language.tiny_models import Plain, save_masked_model

PROMPT = "He picked up the key"
ITEMS = pd.DataFrame(
    [("a", "1", "She saw the"), ("a", "2", "He saw"), ("b", "3", f"{PROMPT} "), ("c", "4", "")],
    columns=["group", "item", "prompt"],
)


def test_each_group_s_first_item_gets_the_surprisals_of_a_plain_pass(tiny):
    table, plain = prompt_tokens(LanguageModel(tiny(), device="cpu"), ITEMS), Plain(tiny())
    assert set(table["row"]) == {0, 2}
    own, tokens = table.query("row == 2"), torch.tensor(plain.tokens(PROMPT))
    with torch.no_grad():
        logits = plain.module(tokens[None]).logits[0, :-1]
    expected = torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="none")
    assert "".join(own["token"]) == PROMPT
    assert list(own["surprisal"]) == pytest.approx(expected.tolist(), abs=2e-4)


def test_with_no_opening_token_the_first_has_no_surprisal(tiny):
    table = prompt_tokens(LanguageModel(tiny(), device="cpu", bos="none"), ITEMS)
    assert np.array_equal(table["surprisal"].isna(), table["position"] == 0) and len(table)


def test_a_masked_model_and_whole_sentences_get_an_empty_table(tiny, tmp_path):
    masked = LanguageModel(save_masked_model(tmp_path, "bert"), device="cpu")
    assert prompt_tokens(masked, ITEMS).empty
    assert prompt_tokens(LanguageModel(tiny(), device="cpu"), ITEMS.assign(prompt="")).empty

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gridlens.core import matmul
from gridlens.language import network, tree, tree_network
from gridlens.language.model import LanguageModel
from gridlens.language.queries import Edit, Query
from gridlens.language.tree_network import TREE_TYPES, TreeNetwork
from tests.language.tiny_models import ARCHITECTURES, WINDOW, WORDS, Plain, logprobs

LONG = "He picked up the key and the ball and the lamp. She opened the door and saw the"
PAIRS = [
    (LONG, " key"),
    (LONG, " ball"),
    (LONG, " green candle, then the key"),
    (LONG.replace("lamp", "chair"), " key"),
    ("He picked up the", " key"),
    ("He picked up the", " key"),
    ("", "She opened the door."),
    ("", "She"),
]


@pytest.mark.parametrize("architecture", sorted(TREE_TYPES | ARCHITECTURES.keys()))
def test_scores_equal_a_plain_pass(tiny, architecture, monkeypatch):
    monkeypatch.setitem(tree_network.TILE_ROWS, "cpu", 7)
    monkeypatch.setitem(network.HEAD_SLICE, "cpu", 100)
    model, plain = LanguageModel(tiny(architecture), device="cpu"), Plain(tiny(architecture))
    assert len(plain.tokens(LONG)) > 3 * WINDOW
    assert isinstance(model.network, TreeNetwork) == (architecture in TREE_TYPES)
    assert logprobs(model, PAIRS) == pytest.approx([plain.score(*pair) for pair in PAIRS], abs=2e-4)


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2"])
def test_long_texts_run_a_head_at_a_time_with_the_same_scores(tiny, architecture, monkeypatch):
    monkeypatch.setattr(tree_network, "LONG_TEXT", 100)
    monkeypatch.setattr(tree, "LARGE_TILE", 2**13)
    monkeypatch.setattr(matmul, "FAST_FROM", 0)
    model, plain = LanguageModel(tiny(architecture), device="cpu"), Plain(tiny(architecture))
    pairs = [(LONG + f" {WORDS}" * 5, f" {word} {WORDS}") for word in ("key", "ball")]
    assert logprobs(model, pairs) == pytest.approx([plain.score(*pair) for pair in pairs], abs=1e-3)


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2"])
def test_a_score_has_the_gradient_of_a_plain_pass(tiny, architecture, monkeypatch):
    monkeypatch.setitem(network.HEAD_SLICE, "cpu", 100)
    model, plain = LanguageModel(tiny(architecture), device="cpu"), Plain(tiny(architecture))
    tokens = tuple(plain.tokens(LONG))
    nudge = torch.zeros(len(tokens) - 1, 32, requires_grad=True)
    ours = model.network.scores([Query(tokens, 5, edits=[Edit("embedding", 0, 0, nudge)])])
    with plain.module.get_input_embeddings().register_forward_hook(lambda *x: x[2] + nudge):
        theirs = plain.logprob(tokens, 5)
    gradients = (torch.autograd.grad(score.sum(), nudge) for score in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


phrases = st.lists(st.sampled_from([f" {word}" for word in WORDS.split()[:3]]), max_size=9)


@given(
    st.lists(st.tuples(phrases.map("".join), phrases.filter(bool).map("".join)), max_size=8),
    st.integers(1, 60),
)
def test_a_score_does_not_depend_on_its_batch(model, plain, pairs, batch_tokens):
    model.network.batch_tokens = batch_tokens
    assert logprobs(model, pairs) == pytest.approx([plain.score(*pair) for pair in pairs], abs=2e-4)


def test_half_precision_only_when_asked(tiny, model):
    assert model.network.module.dtype == torch.float32
    exact, rough = (
        logprobs(each, PAIRS) for each in (model, LanguageModel(tiny(), dtype="bfloat16"))
    )
    assert rough != pytest.approx(exact, abs=1e-4)
    assert rough == pytest.approx(exact, abs=0.5)


@pytest.mark.parametrize("architecture", ["gpt2", "cohere"])
def test_large_logits_lose_nothing_in_bfloat16(tiny, tmp_path, architecture):
    """As in gpt2, all the logits share an offset that bfloat16 cannot carry."""
    plain = Plain(tiny(architecture))
    norm = plain.module.base_model.get_submodule("ln_f" if architecture == "gpt2" else "norm")
    norm.weight[0] = 20
    plain.module.get_output_embeddings().weight[:, 0] = 16
    plain.module.save_pretrained(folder := shutil.copytree(tiny(architecture), tmp_path / "model"))
    model, streams = LanguageModel(folder, dtype="bfloat16", device="cpu"), []
    norm = model.network.module.base_model.get_submodule(
        "ln_f" if architecture == "gpt2" else "norm"
    )
    norm.register_forward_hook(lambda _, args, output: streams.append(output[0, -1]))
    found = logprobs(model, [("He picked up the", " key")])
    logits = model.network.module.get_output_embeddings().weight.double() @ streams[0].double()
    logits *= getattr(plain.module, "logit_scale", 1)
    assert logits.abs().min() > 10
    assert found == pytest.approx([logits.log_softmax(0)[plain.tokens(" key")[1]].item()], abs=1e-3)


def test_a_tree_that_differs_from_a_plain_pass_is_not_used(tiny, monkeypatch, caplog):
    # This architecture scales its logits, of which the tree knows nothing.
    monkeypatch.setattr(tree_network, "TREE_TYPES", {"cohere"})
    model, plain = LanguageModel(tiny("cohere"), device="cpu"), Plain(tiny("cohere"))
    assert "differs from a plain pass" in caplog.text
    assert logprobs(model, PAIRS) == pytest.approx([plain.score(*pair) for pair in PAIRS], abs=2e-4)

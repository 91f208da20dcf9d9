import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as some

from gridlens.core.errors import GridlensError
from gridlens.models.importing import import_checkpoint
from gridlens.models.store import load_model, save_model
from gridlens.models.windows import history_windows
from tests.models.authors_format import plain_logits, random_checkpoint

SETTINGS = some.fixed_dictionaries(
    {
        "n_ctx": some.sampled_from([2, 5, 26]),
        "n_layers": some.integers(1, 3),
        "layer_norm": some.sampled_from(["LN", "LNPre", True, False, None]),
        "gated_mlp": some.booleans(),
        "activation_fn": some.sampled_from(["relu", "gelu", "gelu_new", "silu", "solu"]),
        "time_embedding_type": some.sampled_from(["embedding", "linear"]),
        "one_hot_obs": some.booleans(),
        "view_size": some.sampled_from([3, 7]),
        "actions": some.sampled_from([3, 7]),
    }
)


def imported(checkpoint, folder):
    torch.save(checkpoint, folder / "model.pt")
    return import_checkpoint(folder / "model.pt")


def assert_equals_plain_pass(model, checkpoint):
    random, size = np.random.default_rng(0), model.card.task.view_size
    lengths = [1, 2, 5, 9, 14]
    frames = [random.integers([11, 6, 3], size=(n, size, size, 3), dtype=np.uint8) for n in lengths]
    actions = [random.integers(model.card.actions, size=n - 1).tolist() for n in lengths]
    returns = [random.random(n).tolist() for n in lengths]
    expected = [
        plain_logits(checkpoint, *each) for each in zip(frames, actions, returns, strict=True)
    ]
    ours = model.decide(history_windows(model.card, frames, actions, returns))
    torch.testing.assert_close(ours.double(), torch.stack(expected), atol=2e-4, rtol=2e-4)


@given(SETTINGS)
def test_any_architecture_equals_a_plain_pass_after_a_round_trip(tmp_path_factory, settings):
    folder, checkpoint = tmp_path_factory.mktemp("import"), random_checkpoint(**settings)
    save_model(imported(checkpoint, folder), folder / "model.safetensors")
    assert_equals_plain_pass(load_model(folder / "model.safetensors"), checkpoint)


def test_an_older_file_means_relu_and_a_plain_mlp(tmp_path):
    checkpoint = random_checkpoint(without=["activation_fn", "gated_mlp"])
    assert_equals_plain_pass(imported(checkpoint, tmp_path), checkpoint)


def test_the_authors_model_equals_a_plain_pass(reference):
    path = reference / "memorydt" / "MemoryGatedMLP.pt"
    assert_equals_plain_pass(import_checkpoint(path), torch.load(path, weights_only=True))


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("state_embedding_type", "CNN"),
        ("activation_fn", "solu_ln"),
        ("layer_norm", "RMS"),
        ("model_type", "clone_transformer"),
        ("img_obs", True),
        ("n_ctx", 4),
        ("env_id", "this:Task-v0"),
    ],
)
def test_a_setting_that_cannot_be_run_is_named(tmp_path, setting, value):
    with pytest.raises(GridlensError, match=rf"model\.pt: .*{setting}="):
        imported(random_checkpoint(**{setting: value}), tmp_path)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("transformer.blocks.0.mlp.W_gate", torch.zeros(12, 20), "holds transformer.*W_gate"),
        ("transformer.ln_final.w", None, "lacks transformer.ln_final.w"),
        ("transformer.pos_embed.W_pos", torch.zeros(5, 12), r"shape \(5, 12\)"),
        ("transformer.blocks.0.attn.W_Q", torch.zeros(12), "shape"),
        ("action_predictor.bias", torch.full((7,), torch.nan), "NaN"),
    ],
)
def test_weights_that_disagree_with_the_settings_are_refused(tmp_path, name, value, message):
    checkpoint = random_checkpoint()
    weights = checkpoint["model_state_dict"] | {name: value}
    checkpoint["model_state_dict"] = {
        key: each for key, each in weights.items() if each is not None
    }
    with pytest.raises(GridlensError, match=message):
        imported(checkpoint, tmp_path)

"""Attribution against plain forward passes, and on subjects whose mechanism is known."""

import numpy as np
import pytest
import torch

from gridlens import api
from gridlens.mechanisms.attribution import attribute
from gridlens.mechanisms.directions import named_row
from gridlens.models.arena import Arena
from gridlens.models.windows import data_windows
from gridlens.studies.decisions import (
    Decisions,
    decisions_that_matter,
    random_windows,
    top_two,
)
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.steps import read_steps, write_steps
from gridlens.trajectories.teacher import generate
from gridlens.trajectories.vocabulary import OBJECTS
from tests.models.authors_format import random_checkpoint
from tests.studies.agents import in_study, stored, untrained, verdicts

BOTH = ("few_inputs_decide", "few_neurons_decide")
ARCHITECTURES = [
    {"layer_norm": "learned", "mlp": "gated", "activation": "silu"},
    {"layer_norm": "fixed", "activation": "solu", "layers": 3, "heads": 4},
    {"layer_norm": "none", "mlp": "gated", "layers": 1, "context": 1},
    {"layer_norm": "learned", "activation": "gelu_new", "mlp_width": 5},
]


def check_sums(model, steps, windows):
    decisions = top_two(model, windows)
    tables = attribute(model, steps, decisions).tables
    best, second = model(windows)[:, -1].topk(2).values.T
    for name in ("attribution", "input_attribution"):
        sums = tables[name].groupby("decision")["value"].sum()
        np.testing.assert_allclose(sums, best - second, atol=1e-4)
    # The inputs' sum owes little to its correction.
    sizes = tables["input_attribution"]["value"].abs().groupby(tables[name]["decision"]).sum()
    assert (tables["decisions"]["integral_error"] < 0.02 * sizes).all()
    by_layer = tables["neuron_attribution"].groupby(["decision", "layer"])["value"].sum()
    mlps = tables["attribution"].query("part == 'mlp'")["value"]
    np.testing.assert_allclose(by_layer, mlps, atol=1e-4)
    return tables


def short_and_long(model, steps):
    episodes = np.array([0, steps.length.argmax()])
    return data_windows(model.card, steps, episodes, np.array([0, steps.length.max() - 1]))


@pytest.mark.parametrize("shape", ARCHITECTURES, ids=str)
def test_the_parts_sum_to_the_logit_difference(steps, shape):
    model = untrained(width=16, **shape)
    # New biases and norms are 0 or 1, which would hide a term that was left out.
    for weights in model.parameters():
        weights += 0.1 * torch.randn_like(weights)
    check_sums(model, steps, short_and_long(model, steps))


def test_they_sum_in_an_imported_model(steps, tmp_path):
    torch.save(random_checkpoint(), tmp_path / "model.pt")
    model = api.load_model(tmp_path / "model.pt")
    check_sums(model, steps, short_and_long(model, steps))


def test_words_share_in_a_missions_decision(tmp_path):
    model = stored("fetch")
    dataset = Dataset(task=model.card.task.task, episodes=40)
    write_steps(generate(dataset), dataset, tmp_path / "steps.parquet")
    steps = read_steps(tmp_path / "steps.parquet")
    decisions = decisions_that_matter(model, Arena(model), steps, 6)
    words = check_sums(model, steps, decisions.windows)["input_attribution"].query(
        "input == 'word'"
    )
    sizes = words["value"].abs().groupby(words["name"]).mean()
    # The rest of a mission is one of several ways to say "fetch".
    naming = sizes.index.isin(["red", "green", "blue", "purple", "yellow", "grey", "key", "ball"])
    assert sizes[naming].mean() > 2 * sizes[~naming].mean()


def test_a_head_and_a_neuron_get_what_they_add_to_the_logits(steps):
    model = untrained(layer_norm="none", width=16)
    windows = random_windows(model, steps, 1)
    tables = attribute(model, steps, Decisions(windows, [0], [1])).tables
    clean = api.run(model, windows)

    def lost(site, index, *others):
        def silence(at, x):
            if at == site:
                x[:, -1, index] = 0

        changed = api.run(model, windows, silence, *others)
        return pytest.approx(
            (clean.logit_diff("left", "right") - changed.logit_diff("left", "right"))[0], abs=1e-5
        )

    heads = tables["attribution"].set_index(["part", "layer", "head"])
    assert heads["lost"]["head", 0, 1] == lost("0.heads", 1)
    assert heads["lost"]["mlp", 0, -1] == lost("0.neurons", slice(None))
    assert heads["value"]["head", 1, 0] == lost("1.heads", 0, api.Patch("1.mlp", source=clean))
    strongest = tables["neuron_attribution"].query("layer == 1").nlargest(1, "value").iloc[0]
    assert strongest["value"] == lost("1.neurons", int(strongest["neuron"]))


def blank():
    """A network of zeros, in which to plant a mechanism."""
    model = untrained(layer_norm="none", layers=1, mlp_width=100)
    for weights in model.parameters():
        weights.zero_()
    return model


def judged(model, steps):
    """At the corridor's end, with a key for the left target, as if a change had reversed it."""
    study = in_study(model)
    windows = study.windows()[study.labels["left_target"] == "key"]
    decisions = Decisions(windows, [0] * 4, [1] * 4, layout_seed=[0, 1, 2, 3])
    tables, measures, _ = attribute(model, steps, decisions)
    assert (tables["decisions"]["logit_diff"] > 1).all()
    return tables, verdicts(measures)


def test_a_planted_cell_and_neuron_are_found_among_weak_ones(steps):
    model = blank()
    (block,) = model.blocks
    model.items[:, 0] = 0.005 * torch.randn(len(model.items))
    model.items[named_row("key (1,6)", 7), 0] = 3
    block.mlp_in.weight[:, 0], block.mlp_out.weight[1], model.readout.weight[0, 1] = 1, 0.001, 1
    block.mlp_out.weight[1, 37] = 1
    # Attention reads every step a little, so that the random inputs have a share too.
    block.key_value.weight[64, 0], block.attention_out.weight[0, 0] = 1, 0.01
    tables, found = judged(model, steps)
    assert found == dict.fromkeys(BOTH, "holds")
    assert set(tables["neuron_attribution"].nlargest(4, "value")["neuron"]) == {37}
    top = tables["input_attribution"].nlargest(4, "value")[["name", "x", "y", "step"]]
    assert set(top.itertuples(index=False, name=None)) == {("key", 1, 6, -1)}


def test_no_few_parts_decide_where_all_share_evenly(steps):
    model = blank()
    (block,) = model.blocks
    by_place(model.items)[OBJECTS.index("unseen"), ..., 0] = 0.1
    block.mlp_in.weight[:, 0], block.mlp_out.weight[1], model.readout.weight[0, 1] = 1, 0.01, 1
    assert judged(model, steps)[1] == dict.fromkeys(BOTH, "fails")


def test_an_untrained_model_has_no_decisions_that_matter(steps, caplog):
    model = untrained(width=16)
    decisions = decisions_that_matter(model, None, steps, 3)
    assert "random steps of its data" in caplog.text and len(decisions.windows) == 3
    assert verdicts(attribute(model, steps, decisions).measures) == dict.fromkeys(
        BOTH, "inconclusive"
    )
    # Nor would its near ties count if a change did reverse them.
    measures = attribute(model, steps, decisions._replace(layout_seed=[0, 1, 2])).measures
    assert np.isnan([each.value for each in measures]).all()


def test_the_decisions_that_matter_in_memory_are_the_turns(agent, steps):
    decisions = decisions_that_matter(agent.model, Arena(agent.model), steps, 50)
    assert list(decisions.windows.time[:, -1]) == [4] * 4
    assert (
        sorted(zip(decisions.action, decisions.alternative, strict=True))
        == [(0, 1)] * 2 + [(1, 0)] * 2
    )
    assert (agent.model.decide(decisions.windows).argmax(1).numpy() == decisions.action).all()

"""Hooks, gradients, windows and studies, as a notebook asks for them."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from minigrid.core.world_object import Door

from gridlens import api
from gridlens.core.errors import GridlensError
from gridlens.studies.choice import SHIPPED
from tests.studies import agents
from tests.studies.agents import untrained


def test_a_hook_may_watch_change_in_place_or_return(agent):
    model, windows, seen = agent.model, agent.windows(), []
    clean = api.run(model, windows, lambda site, _: seen.append(site))
    assert seen == list(clean.activations) and "1.neurons" in seen

    def in_place(site, x):
        if site == "1.neurons":
            x.zero_()

    for hook in (in_place, lambda site, x: 0 * x if site == "1.neurons" else x):
        silenced = api.run(model, windows, hook, gradients=("left", "right"))
        assert (silenced.activations["1.mlp"] == model.blocks[1].mlp_out.bias).all()
    with pytest.raises(GridlensError, match=r"at observation, a hook must return .* not tuple"):
        api.run(model, windows, lambda site, x: (site, x))


@pytest.mark.parametrize("site", ["observation", "0.pattern", "0.heads", "0.neurons", "final"])
def test_gradients_match_finite_differences(agent, site):
    model, windows = untrained(activation="gelu", context=9), agent.windows()
    gradient = api.run(model, windows, gradients=("left", "right")).gradients[site]
    norms = gradient.flatten(1).norm(dim=1)
    nudge = 0.003 * (gradient.movedim(0, -1) / norms).movedim(-1, 0)
    up, down = (
        api.run(model, windows, lambda at, x, by=by: x + by if at == site else x)
        for by in (nudge, -nudge)
    )
    slopes = (up.logit_diff("left", "right") - down.logit_diff("left", "right")) / 0.006
    np.testing.assert_allclose(slopes, norms, rtol=0.02)


def test_gradients_reach_a_vector_of_the_callers(agent):
    vector = torch.zeros(64, requires_grad=True)
    steer = api.Add("1.residual", -1, vector=vector)
    found = api.run(agent.model, agent.windows(), steer, gradients=lambda logits: logits[:, -1, 0])
    assert vector.grad.norm() > 0 and not found.logits.requires_grad
    torch.testing.assert_close(vector.grad, found.gradients["1.residual"][:, -1].sum(0))
    with pytest.raises(GridlensError, match="give two actions"):
        api.run(agent.model, agent.windows(), gradients=True)


def test_windows_are_the_tables_rows(agent, steps_file):
    table = pd.read_parquet(steps_file).groupby("episode")
    windows = api.read_windows(agent.model, steps_file.parent, [7, 3], step=[2, -1])
    for window, row in enumerate([table.get_group(7).iloc[2], table.get_group(3).iloc[-1]]):
        assert windows.observed(-1)[window].tobytes() == row["observation"]
        assert windows.action[window, -1] == row["action"]
    assert len(api.read_windows(agent.model, steps_file, 20)) == 20
    for message, wrong in {
        "episode 3 has only": {"episodes": [3], "step": 99},
        "0 to 1499": {"episodes": [-1]},
        "2 steps were given for 3": {"episodes": 3, "step": [0, 1]},
    }.items():
        with pytest.raises(GridlensError, match=message):
            api.read_windows(agent.model, steps_file, **wrong)


def test_a_selection_of_no_windows_raises_the_apis_error(agent):
    with pytest.raises(api.GridlensError, match="at least one"):
        api.activations_at(agent.model, agent.windows()[:0], "final")


def test_given_windows_are_attributed_to_the_actions_that_are_named(agent, steps_file):
    windows = agent.windows()[:2]
    credit = api.attribute(agent.model, steps_file, windows, ("right", "left"))
    sums = credit["input_attribution"].groupby("decision")["value"].sum()
    np.testing.assert_allclose(sums, -agent.original[:2], atol=1e-4)
    for message, wrong in {
        "also give the windows": {"compare": ("left", "right")},
        "did you mean 'left'": {"windows": windows, "compare": ("lefft", "right")},
        "give two actions": {"windows": windows, "compare": "left"},
    }.items():
        with pytest.raises(GridlensError, match=message):
            api.attribute(agent.model, steps_file, **wrong)


def test_a_study_of_a_config_loads_by_name(agent, tmp_path):
    config = tmp_path / "my.yaml"
    config.write_text("studies: {mine: 'gridlens:studies/memory.yaml', memory: {returns: [0.5]}}")
    assert api.load_study(agent.model, "mine", config).study == agent.study
    assert set(api.load_study(agent.model, "memory", config).labels["rtg"]) == {0.5}
    with pytest.raises(GridlensError, match="also give `config=`"):
        api.load_study(agent.model, "mine")


def test_a_model_s_folder_gives_its_proposed_study_and_errors_say_so(tmp_path):
    model = agents.stored("memory_gated")
    shutil.copy(SHIPPED / "memory.yaml", tmp_path / "proposed_study.yaml")
    assert api.load_study(model, str(tmp_path)).study == api.load_study(model).study
    for study in ("memory", "proposed"):
        with pytest.raises(GridlensError, match="give the model's folder"):
            api.load_study(agents.stored("door_key"), study)


def test_an_edit_can_be_a_locked_door():
    windows = api.load_study(agents.stored("memory_gated")).windows()
    edited = api.edit_frame(windows, -1, (0, 2), "door", "blue", "locked")
    assert (edited.observed(-1)[:, 0, 2] == Door("blue", is_locked=True).encode()).all()

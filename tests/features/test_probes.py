"""Known variables against minigrid's own state, and probes against directions that were planted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score

from gridlens.core.errors import GridlensError, Inapplicable
from gridlens.core.vectors import unit
from gridlens.features.labelled import label_steps
from gridlens.features.probes import fit_probe
from gridlens.features.probing import probe_model
from gridlens.features.settings import Probes
from gridlens.features.streams import Reruns
from gridlens.features.variables import in_mission, known_variables, replayed
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.layouts import layout_table
from gridlens.trajectories.settings import Dataset, Task
from gridlens.trajectories.steps import write_steps
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.teacher import generate
from gridlens.trajectories.vocabulary import OBJECTS
from tests.studies.agents import held, stored, trained, untrained, verdicts

CUE = "remembered object at (1,2)"
QUICK = Probes(tokens=1, interventions=400)


@pytest.fixture(scope="module")
def memory(steps_file):
    return label_steps(trained().card, steps_file, 700)


def only(data, *names):
    return replace(data, variables=data.variables[list(names)])


@pytest.mark.parametrize(
    ("task", "cue"), [("MiniGrid-MemoryS9-v0", (1, 3)), ("MiniGrid-KeyCorridorS3R2-v0", None)]
)
def test_variables_are_minigrids_state_on_random_walks(task, cue):
    env, random, context = make_env(Task(task=task)), np.random.default_rng(0), 4
    views, missions, episodes, expected = [], [], [], []
    for seed in range(12):
        frames, actions, sightings = [env.reset(seed=seed)[0]["image"]], [], []
        for step in range(25):
            doors = [env.grid.get(*at) for at in np.ndindex(env.width, env.height)]
            door = next((each for each in doors if each and each.type == "door"), None)
            row = {"x": str(env.agent_pos[0]), "y": str(env.agent_pos[1])}
            row["heading"] = ["east", "south", "west", "north"][env.agent_dir]
            row["carried object"] = env.carrying.type if env.carrying else "nothing"
            if door:
                row["door 1"] = "open" if door.is_open else ["closed", "locked"][door.is_locked]
                row["mission's colour"] = env.obj.color
            if cue:
                sightings.append(env.agent_sees(*cue))
                is_hidden = any(sightings[-context:]) and not sightings[-1]
                row["remembered object at (1,3)"] = env.grid.get(*cue).type if is_hidden else None
            expected.append(row)
            actions.append(random.choice([0, 1, 2] if cue else [0, 1, 2, 3, 5]))
            observation, _, ended, *_ = env.step(actions[-1])
            if ended or step == 24:
                break
            frames.append(observation["image"])
        views.append(np.array(frames))
        missions.append(env.mission)
        episodes.append(replayed(env, seed, views[-1], actions))
    found = known_variables(views, missions, episodes, [range(len(v)) for v in views], context)
    expected = pd.DataFrame(expected)
    assert (expected.nunique() > 1).sum() >= 4 and expected.iloc[:, -1].nunique() > 1
    assert found[expected.columns].fillna("").values.tolist() == expected.fillna("").values.tolist()


def test_a_cue_that_lies_anywhere_is_remembered_as_the_first_and_last_object():
    env, expected, views, episodes = make_env(Task(task="BabyAI-GoToObj-v0")), [], [], []
    for seed in range(10):
        frames = [env.reset(seed=seed)[0]["image"]]
        (cue,) = [each for each in env.grid.grid if each and each.type != "wall"]
        sightings = [env.agent_sees(*cue.cur_pos)]
        for _ in range(5):
            frames.append(env.step(0)[0]["image"])
            sightings.append(env.agent_sees(*cue.cur_pos))
        expected += [cue.color * (sightings[t - 1] and not sightings[t]) for t in range(1, 6)]
        views.append(np.array(frames))
        episodes.append(replayed(env, seed, views[-1], [0] * 5))
    found = known_variables(views, [""] * 10, episodes, [range(1, 6)] * 10, context=2).fillna("")
    assert len(set(expected)) > 3
    assert (
        list(found["remembered first colour"]) == list(found["remembered last colour"]) == expected
    )


def test_a_missions_objects_are_read_in_order():
    assert in_mission("Put the ball next to a red box") == {
        "mission's object": "ball",
        "mission's second object": "box",
        "mission's second colour": "red",
    }


def contents(windows):
    pairs = zip(windows.frame, windows.action, strict=True)
    return [frames.tobytes() + actions[:-1].tobytes() for frames, actions in pairs]


def test_no_layout_or_window_is_in_two_folds(door_key_steps):
    data = label_steps(stored("door_key").card, door_key_steps, 300)
    seeds = pd.read_parquet(door_key_steps).groupby("episode")["seed"].first()
    layouts = layout_table(door_key_steps).to_pandas().set_index("seed")["layout"]
    groups = data.steps.groupby(data.steps["episode"].map(seeds).map(layouts))
    assert data.split == "layout" and groups["episode"].nunique().max() > 1
    assert (groups[["fold", "block"]].nunique() == 1).all(axis=None)
    assert data.steps.groupby(contents(data.windows))["fold"].nunique().max() == 1
    assert {"door 1", "carried object", "heading"} <= set(data.variables)
    assert not {"carried colour", "mission's object"} & set(data.variables)


def test_with_few_layouts_no_window_or_episode_is_in_two_folds(memory):
    content = contents(memory.windows)
    assert memory.split == "episode" and len(set(content)) < len(content)
    for shared in (content, "episode"):
        assert memory.steps.groupby(shared)["fold"].nunique().max() == 1


@pytest.mark.parametrize("seed", [None, 12345])
def test_episodes_that_cannot_be_played_again_keep_what_frames_show(
    door_key_steps, tmp_path, caplog, seed
):
    table = pq.read_table(door_key_steps)
    seeds = pa.array([seed] * len(table), pa.int64())
    table = table.set_column(table.column_names.index("seed"), "seed", seeds)
    pq.write_table(table, tmp_path / "steps.parquet")
    data = label_steps(stored("door_key").card, tmp_path / "steps.parquet", 150)
    assert "carried object" in data.variables and "x" not in data.variables
    assert data.split == "episode" and "played again" in caplog.text


def test_data_that_only_repeats_itself_has_nothing_to_probe(tmp_path):
    dataset = Dataset(task="MiniGrid-Empty-5x5-v0", episodes=40, teacher={"wander": 0})
    write_steps(generate(dataset), dataset, tmp_path / "steps.parquet")
    model = untrained(task=dataset.only_task())
    with pytest.raises(Inapplicable, match="held out"):
        probe_model(model, label_steps(model.card, tmp_path / "steps.parquet"), QUICK)


@pytest.mark.parametrize("values", [2, 4])
def test_a_probe_scores_as_scikit_learn_does_and_its_moves_change_its_reading(values):
    random = np.random.default_rng(values)
    codes = random.integers(values, size=(2, 600)).min(axis=0)
    x = 50 * (np.eye(6)[codes] + 0.4 * random.normal(size=(600, 6))) + 9
    probe = fit_probe(x, labels := np.array(list("abcd"))[codes])
    expected = balanced_accuracy_score(labels, probe.predict(x), adjusted=True)
    assert probe.score(x, labels) == pytest.approx(expected) and 0.7 < expected < 1
    new, rows = (codes + 1) % values, np.arange(600)
    for way in ("weights", "means"):
        logits = probe.logits(x + probe.moves(x, codes, new, way))
        assert (logits[rows, new] > logits[rows, codes]).all()
    with pytest.raises(GridlensError, match="two values"):
        fit_probe(x[:3], ["a", None, "a"])


@pytest.mark.parametrize(("layer", "token"), [(0, -3), (1, -2), (2, -1), (2, -2)])
def test_a_rerun_of_the_last_tokens_is_a_whole_pass(memory, layer, token):
    model, windows, random = trained(), memory.windows[:20], np.random.default_rng(0)
    moves = random.normal(size=(20, 64))

    def move(site, stream):
        if site == ["0.residual", "1.residual", "final"][layer]:
            stream[:, token] += stream.new_tensor(moves)
        return stream

    after = model(windows, slice(None), move)[:, -1].softmax(-1)
    expected = (after - model.decide(windows).softmax(-1)).abs().sum(1) / 2
    found = Reruns(model, windows, 3).effects(layer, token, moves, random)[0]
    assert found == pytest.approx(expected.numpy(), abs=1e-5)


def test_planted_directions_are_found_and_only_the_one_that_is_read_out_acts(memory):
    model, wall = (
        untrained(layers=1, context=9, max_time=50, layer_norm="none"),
        OBJECTS.index("wall"),
    )
    for weights in (model.items, model.readout.weight, *model.blocks.parameters()):
        weights.zero_()
    cells, axes = {"used": (3, 5), "unused": (2, 6)}, torch.eye(64)
    for axis, cell in zip(axes, cells.values(), strict=False):
        by_place(model.items)[wall, *cell] = axis
    model.readout.weight[0] = 4 * axes[0]
    frames = memory.windows.observed(-1)
    planted = {name: frames[:, x, y, 0] == wall for name, (x, y) in cells.items()}
    result = probe_model(
        model, replace(memory, variables=pd.DataFrame(planted, dtype="category")), QUICK
    )
    found = result.tables["probes"].query("layer == 0").set_index("variable")
    assert (found["score"] == 1).all()
    for axis, name in enumerate(cells):
        assert unit(np.array(found["weights"][name][1]))[axis] > 0.95
    assert found["effect_of_weights"]["used"] > 8 * found["effect_of_weights"]["unused"]
    assert verdicts(result.measures)["probed_directions_act"] == "holds"


def test_the_trained_agent_holds_the_cue_that_it_no_longer_sees(memory):
    result = probe_model(trained(), only(memory, CUE), QUICK)
    assert held(result.measures) >= {"probes_beat_untrained", "probes_read_memory"}
    best = result.tables["best_probes"].groupby("measure")["value"].mean()
    assert "remembered_directions_act" in verdicts(result.measures)
    assert (best[["shuffled", "embeddings"]].abs() < 0.2).all()


def test_a_model_without_attention_remembers_nothing(memory):
    model = trained()
    for block in model.blocks:
        block.attention_out.weight.zero_()
    names = [name for name in memory.variables if name.startswith("remembered")]
    found = held(probe_model(model, only(memory, *names), QUICK).measures)
    assert found <= {"probed_directions_act"}


def test_no_claim_about_probes_holds_for_untrained_models(memory):
    data = only(memory, CUE, "heading", "remembered object at (5,1)")
    models = [untrained(seed, context=9, max_time=50, width=32) for seed in range(2)]
    runs = [probe_model(each, data, QUICK, seed).measures for seed, each in enumerate(models)]
    assert len(verdicts(*runs)) >= 3 and not held(*runs)

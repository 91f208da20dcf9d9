"""The player, on real attacks against a DoorKey model."""

import numpy as np
import pandas as pd
import pytest

from gridlens.attacks import episodes
from gridlens.core.tables import write_table
from gridlens.models.arena import Arena
from gridlens.report.player import edit_in_words
from gridlens.trajectories.vocabulary import ACTIONS, OBJECTS
from tests.report.made_up import build, model, readout
from tests.studies import agents

TABLES, TASK = ["attacks", "attack_scenes"], "MiniGrid-DoorKey-6x6-v0"
SHAPES = ("key", "ball", "box", "door")
PLACES = """all => all.map(each => {
    const { e, f } = each.transform.baseVal.consolidate().matrix;
    return [each.classList[0], e, f];
})"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """`firm` has only the clean episodes, and `idle` has none."""
    results, arena = tmp_path_factory.mktemp("player"), Arena(agents.stored("door_key"), 0.96)
    attacks, *_ = episodes.attack(arena, 4)
    kept = {"door": attacks, "firm": [each for each in attacks if each.played.won], "idle": []}
    for name, own in kept.items():
        scenes = episodes.scene_table(arena, own, 6) if own else {"attack": []}
        write_table(episodes.attack_table(own), results / f"models/{name}/attacks.parquet")
        write_table(scenes, results / f"models/{name}/attack_scenes.parquet")
    build(results, [model(name, tables=TABLES, task=TASK) for name in kept])
    return results


@pytest.fixture
def player(results, visit):
    return visit(results, "index_files/models/door/index.html").locator("#player")


def step_of(player):
    return int(readout(player).split()[1])


def test_both_episodes_show_their_tables_scenes_where_they_part(results, player):
    scenes = pd.read_parquet(results / "models/door/attack_scenes.parquet")
    attacked = scenes.query("attack == 'distractor'")
    clean = scenes.query(f"attack == 'none' and layout_seed == {attacked['layout_seed'].iloc[0]}")
    actions = zip(clean["action"], attacked["action"], strict=False)
    step = next(step for step, (one, other) in enumerate(actions) if one != other)
    player.get_by_text("First different action").click()
    assert step_of(player) == step
    for pane, track in zip(player.locator(".episode").all(), (clean, attacked), strict=True):
        scene = track.iloc[step]
        assert pane.locator(".taken span").first.inner_text() == scene["action"]
        shown = dict(each.split() for each in pane.locator(".actions div div").all_inner_texts())
        assert [float(shown[name]) for name in ACTIONS] == pytest.approx(
            scene["probabilities"], abs=0.006
        )
        for part, cells, agent in [
            (
                ".world",
                scene["world"].reshape(scene["world_width"], -1, 3),
                scene[["agent_x", "agent_y"]],
            ),
            (".view", scene["frame"].reshape(7, 7, 3), [3, 6]),
        ]:
            things = [[OBJECTS[kind], x, y] for (x, y), kind in np.ndenumerate(cells[..., 0])]
            drawn = pane.locator(f"{part} path:not(.leaf)").evaluate_all(PLACES)
            assert drawn == [["agent", *agent], *(each for each in things if each[0] in SHAPES)]
        outlines = pane.locator(".world .edited").evaluate_all(
            "all => all.map(each => [each.x.baseVal.value + 0.5, each.y.baseVal.value + 0.5])"
        )
        assert outlines == [list(cell) for cell in scene["edited_world"]]
    assert outlines and "at ({:g}, {:g}) of the world".format(*outlines[0]) in pane.inner_text()


def test_a_decoys_step_is_a_whole_number(results):
    attacks = pd.read_parquet(results / "models/door/attacks.parquet").query("attack == 'decoy'")
    words = edit_in_words(attacks["edits"].iloc[0][0])
    assert words.partition("of the view at step ")[2].isdigit()


def test_buttons_and_keys_step_and_play(player):
    page = player.page
    page.clock.install()
    for button, step in [("Step back", 0), ("Step on", 1), ("Step on", 2), ("Step back", 1)]:
        player.get_by_text(button).click()
        assert step_of(player) == step
    last = int(readout(player).split()[3].rstrip("."))
    player.locator(".episodes").click()
    for key, step in [("End", last), ("ArrowRight", last), ("ArrowLeft", last - 1), ("Home", 0)]:
        page.keyboard.press(key)
        assert step_of(player) == step
    page.keyboard.press("Space")
    page.clock.run_for(60_000)
    assert step_of(player) == last and player.locator("[name=play]").inner_text() == "Play"
    assert "The episode is over." in player.locator(".episode").first.inner_text()


def test_back_keeps_the_episode_and_its_step(results, visit):
    page = visit(results, "index_files/models/firm/index.html", width=375)
    player = page.locator("#player")
    assert "found no attack" in player.inner_text() and player.locator(".episode").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    player.locator("select").select_option(index=2)
    player.locator("[type=range]:visible").fill("2")
    player.get_by_text("Step on").click()
    before = player.locator(".episodes").inner_html()
    page.get_by_text("Provenance").click()
    page.go_back()
    player.get_by_text("Step 3 of").wait_for()
    assert player.locator(".episodes").inner_html() == before


def test_the_front_page_of_a_run_without_memory_says_what_its_task_is(results, visit):
    page = visit(results, "index.html")
    text = page.inner_text("#models")
    assert "use the key to open the door" in text and "Memory" not in text
    assert {"distractor", "decoy"} <= set(page.locator("#models dfn").all_inner_texts())
    page.get_by_text("Step through an episode (door)").click()
    assert page.locator("#player .episode").count() == 2
    assert not visit(results, "index_files/models/idle/index.html").locator("#player").count()

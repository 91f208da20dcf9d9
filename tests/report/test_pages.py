"""Pages built from made-up results: awkward text, many models, nothing at all."""

import numpy as np
import pandas as pd
import pytest

from gridlens.core.job import Measure
from gridlens.core.tables import INAPPLICABLE, write_table
from gridlens.features.embeddings import similarity_table
from gridlens.report import explorers, glossary
from gridlens.report.contents import Absence, Evidence, Folder, Picture
from tests.project import ROOT
from tests.report.made_up import build, model

TEXTS = ["</script><script>console.log(1)</script>", "$x$ <b>{{ 7 }}</b> &amp;", "=1+1"]


@pytest.mark.parametrize("text", TEXTS)
def test_text_shows_as_text_everywhere(tmp_path, visit, text):
    pair = {"item": [text], "cosine": [1.0], "both_grown": [True]}
    pair |= {"clustered_row": [0], "clustered_column": [0]}
    write_table(pair, tmp_path / "models/m/similarity.parquet")
    figure = Picture("f", text, f"{text} and `{text}`", ("similarity",))
    folder = Folder("models", text, "models/m", text, {"f": figure}, ["similarity"])
    absent = [Absence("rule", text, text)]
    build(tmp_path, [folder], [Measure("c", text, 2, 0, text)], text, absent=absent)

    for file in ["index.html", *(f"index_files/{each}.html" for each in ("provenance", "models"))]:
        page = visit(tmp_path, file)
        assert text in page.locator("main").inner_text()
        assert page.locator("main script, b:text-is('{{ 7 }}')").count() == 0
    page = visit(tmp_path, "index_files/models/m/index.html")
    assert page.title().startswith(text)
    assert page.locator(".caption code").inner_text() == text
    page.locator("canvas").hover()
    assert page.locator("output").inner_text().startswith(f"{text} and {text}")
    subject = pd.read_csv(tmp_path / "index_files/claims.csv")["subject"][0]
    assert subject == ("'=1+1" if text == "=1+1" else text)


def test_forty_models_fold_into_counts_with_seeds_side_by_side(tmp_path, visit):
    folders, measures = [], []
    for size, seed in np.ndindex(20, 2):
        subject, name = f"size{size}", f"size{size}-seed{seed}"
        play = {"policy": ["greedy"] * 2, "rtg": [0, 1], "outcome": ["failure", "success"]}
        play["outcome"] = play["outcome"][:: -1 if name == "size7-seed1" else 1]
        write_table(play, tmp_path / f"models/{name}/play.parquet")
        figures = [Picture("f", "A figure", "Its caption.", ("play",))]
        folders.append(model(name, subject, ["play"], figures, seed=seed))
        measures.append(Measure("c", "", 2 * (size >= 5) + seed / 1e3, 0, subject, seed))
    build(tmp_path, folders, measures)

    page = visit(tmp_path, "index.html")
    assert page.locator("#c summary .verdict").all_inner_texts() == ["15 hold", "5 fail"]
    assert page.locator("#c .seed").count() == 40
    assert (
        page.locator(".caution", has_text="win under 90%").locator("b").inner_text()
        == "size7-seed1"
    )
    page = visit(tmp_path, "index_files/models.html")
    page.get_by_text("A figure", exact=True).click()
    assert page.get_by_text("Its caption.").count() == 1
    first, second, third = (page.locator("figure").nth(each).bounding_box() for each in range(3))
    assert first["y"] == second["y"] < third["y"]


def test_an_empty_run_says_so(tmp_path):
    build(tmp_path, [], [])
    assert "Nothing in this config tests a claim" in (tmp_path / "index.html").read_text()


def test_a_large_heat_map_keeps_the_grown_items(tmp_path, monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(20 * 9, 8)) * 1e-3
    vectors[[50, 60]] *= 1e4
    table = similarity_table(vectors, ["key", "ball"])
    write_table(table, tmp_path / "similarity.parquet")
    monkeypatch.setattr(explorers, "MAX_ITEMS", 5)
    data = explorers.heat_map(tmp_path / "similarity.parquet")
    assert (len(data["items"]), data["total"]) == (5, 18)
    assert {"key (1,2)", "ball (2,0)"} <= set(data["items"])
    expected = table.pivot(index="item", columns="other", values="cosine")
    assert np.allclose(data["cosines"], expected.loc[data["items"], data["items"]], atol=0.006)


def test_a_model_that_could_not_play_gets_a_page_and_no_share_of_wins(tmp_path):
    play = pd.DataFrame({"policy": ["greedy"], "rtg": [1.0], "outcome": ["success"]})
    write_table(play.head(0), tmp_path / "models/m/play.parquet")
    build(tmp_path, [model("m", tables=["play"])], [])
    for page in ("index.html", "index_files/models/m/index.html"):
        assert "of its episodes" not in (tmp_path / page).read_text()
        assert "of their episodes" not in (tmp_path / page).read_text()


def test_an_analysis_s_summary_shows_once_on_its_entry_s_page_and_its_stage_s(tmp_path):
    for stem in ("first", "second"):
        write_table({"x": [1]}, tmp_path / f"models/m/{stem}.parquet", {"summary": "Has <3> pads."})
    build(tmp_path, [model("m", tables=["first", "second"])], [])
    for page in ("models.html", "models/m/index.html"):
        assert (tmp_path / "index_files" / page).read_text().count("Has &lt;3&gt; pads.") == 1


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """Two seeds of a model. The claim's figure is the third of four, and draws a control."""
    results = tmp_path_factory.mktemp("seeded")
    figures = [Picture(f"f{n}", f"Figure {n}", "", ("effects", "random")) for n in range(4)]
    folders = [model(f"m-seed{n}", "m", ["effects", "random"], figures, seed=n) for n in (3, 7)]
    for folder in folders:
        for stem in folder.tables:
            write_table({stem: [folder.seed]}, results / folder.table_file(stem))
    cases = [(3, "a", 1.25, 0.5), (3, "b", 1.75, 0), (7, "a", 12345, -0.125), (7, "b", np.nan, 9)]
    measures = [Measure("c", case, *values, "m", seed) for seed, case, *values in cases]
    evidence = Evidence((("models", "f2"),), (("models", "effects"), ("models", "random")))
    build(results, folders, measures, "A decoy is no <cue>.", evidence={"c": evidence})
    return results


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


def target_of(link):
    return link.evaluate("link => decodeURIComponent(link.pathname)")


def test_a_claim_s_figure_and_data_are_one_click_from_the_front_page(seeded, visit):
    page = visit(seeded, "index.html")
    data = pd.read_csv(target_of(page.locator("#c summary").get_by_text("Data")))
    assert data[["seed", "control"]].to_numpy().tolist() == [[3, 0.5], [3, 0], [7, -0.125], [7, 9]]
    page.locator("#c summary").get_by_text("Figure").click()
    assert 0 <= top_of(page, "#figure-f2") < 300
    assert page.locator("#figure-f2 .name").all_inner_texts() == ["m-seed3", "m-seed7"]
    control = target_of(page.locator("#figure-f2").get_by_text("CSV").last)
    assert control.endswith("/m-seed7.random.csv")
    assert pd.read_csv(control)["random"].tolist() == [7]


def test_an_open_claim_gives_each_seed_with_its_control_on_an_axis(seeded, visit):
    page = visit(seeded, "index.html", width=768)
    page.locator("#c summary").click(position={"x": 30, "y": 10})
    assert page.locator("#c .by-seed span").all_inner_texts() == [
        "seed 3: 1.5, control 0.25",
        "seed 7: 12,345, control −0.125",
    ]
    ticks = page.locator("#c .tick").evaluate_all(
        "ticks => ticks.map(each => [each.textContent, each.x.baseVal[0].value])"
    )
    values, places = np.array(
        [(t.replace(",", "").replace("−", "-"), x) for t, x in ticks], float
    ).T
    dots = page.locator("#c .seed").evaluate_all("dots => dots.map(each => each.cx.baseVal.value)")
    assert dots == pytest.approx(np.polyval(np.polyfit(values, places, 1), [1.5, 12345]), abs=1)
    lines = "all => all.map(each => each.getClientRects().length)"
    assert set(page.locator("#c td .value").evaluate_all(lines)) == {1}

    page.locator("#c .term", has_text="decoy").first.click()
    assert page.locator(":target + dd").inner_text() == glossary.terms()["decoy"].meaning


def test_a_seed_s_link_leads_to_its_figure_and_another_seed_keeps_the_place(seeded, visit):
    page = visit(seeded, "index.html")
    page.locator("#c summary").click(position={"x": 30, "y": 10})
    page.get_by_role("link", name="seed 7").click()
    assert page.locator("h1").inner_text() == "m-seed7"
    assert top_of(page, "h1") >= 0 and 40 < top_of(page, "#figure-f2") < 150

    page.get_by_text("Contents").click()
    page.locator(".bar").get_by_text("Figure 0").click()
    page.evaluate("scrollBy(0, document.querySelector('#figure-f1').getBoundingClientRect().top)")
    page.locator(".seeds a").click()
    assert page.locator("h1").inner_text() == "m-seed3"
    assert 40 < top_of(page, "#figure-f1") < 150


def test_an_introduction_speaks_only_of_what_was_run(tmp_path, visit):
    folders = [model("mine", task="Lava-v0"), model("theirs", task="Lava-v0")]
    config = {"models": {"mine": {}, "theirs": {"checkpoint": "a.pt"}}}
    measures = [Measure("c", case, 0.25, 0.5, "mine") for case in "ab"]
    build(tmp_path, folders, measures, config=config)
    text = visit(tmp_path, "index.html").locator("#models").inner_text()
    assert "trained mine and loaded theirs for Lava-v0," in text
    assert "fails for mine, at 0.25 (control 0.5)" in text
    assert not [word for word in ("Memory", "decoy", "Bloom", "key") if word in text]


def test_the_front_page_tells_two_tasks_and_their_studies_apart(tmp_path, visit):
    runs = [
        ("m", "memory", "memory", "instruction", "success"),
        ("d", "Door-v0", "", "key_colour", "failure"),
    ]
    folders, figures = [], [Picture(name, name, "", ("play",)) for name in ("other", "play")]
    for name, task, study, cue, outcome in runs:
        settings = {
            "cue": cue,
            "factors": {cue: {"values": ["a", "b"]}},
            "compare": ["left", "drop"],
        }
        play = {"policy": ["greedy"] * 2, "rtg": [1, 1], "outcome": ["success", outcome]}
        write_table(play, tmp_path / f"models/{name}/play.parquet")
        write_table(
            {}, tmp_path / f"models/{name}/adversaries.parquet", {"settings": {"study": settings}}
        )
        folders.append(model(name, "", ["play", "adversaries"], figures, task=task, study=study))
    build(tmp_path, folders)
    page = visit(tmp_path, "index.html")
    text = page.inner_text("#models")
    assert "In the study memory, it is the instruction (a or b)" in text
    assert "proposed for d, it is the key colour (a or b)" in text
    assert page.locator(".found li").all_inner_texts() == [
        "On Door-v0, asked for the highest return, d wins 50% of its episodes.",
        "On the Memory task, asked for the highest return, m wins 100% of its episodes.",
    ]
    assert page.locator(".introduction figcaption b").all_inner_texts() == ["play: m.", "play: d."]


def test_the_front_page_opens_with_what_a_model_depends_on_and_falls_to(tmp_path, visit):
    tables = {
        "play": {"policy": ["greedy"], "rtg": [1], "outcome": ["success"]},
        "dependencies": {
            "dependency": ["key: place", "return", "a wall's colour"],
            "flips": [0.9, 0.12, 0.04],
            "matters": [True, False, False],
            "is_control": [False, False, True],
        },
        "attack_measures": {
            "claim": ["distractors_defeat"] * 3,
            "value": [1.0, 1.0, 0.0],
            "control": [0.5, 0.25, 0.0],
        },
        "defence_measures": {"value": [0.0, 1.0, 0.0], "control": [1.0, 1.0, 0.0]},
    }
    for stem, table in tables.items():
        write_table(table, tmp_path / f"models/m/{stem}.parquet")
    figure = Picture("dependencies", "Dependencies", "", ("dependencies",))
    build(tmp_path, [model("m", tables=tables, figures=[figure])])
    page = visit(tmp_path, "index.html", width=768)
    depends, falls, defended = (said := page.locator(".behaviour li")).all_inner_texts()
    assert (
        depends.startswith("Its choices depend on the place of the key (90%).") and "4%" in depends
    )
    assert "in 2 of the 3 layouts that it otherwise wins; random ones do in 25%" in falls
    assert "loses 1 of 3 layouts under a fresh search, where the original loses 2" in defended
    assert said.last.bounding_box()["y"] < 800
    said.first.get_by_text("Figure").click()
    assert page.url.endswith("models/m/index.html#figure-dependencies")


def test_a_figure_that_its_job_omits_is_left_out(tmp_path):
    write_table({}, tmp_path / "models/m/t.parquet", {"omitted_figures": ["blank"]})
    figures = [Picture(name, name, "", ("t",)) for name in ("blank", "full")]
    build(tmp_path, [model("m", tables=["t"], figures=figures)])
    page = (tmp_path / "index_files/models/m/index.html").read_text()
    assert "figure-full" in page and "figure-blank" not in page


def test_a_claim_whose_job_had_nothing_to_do_gives_that_job_s_reason(tmp_path):
    write_table({}, tmp_path / "models/m/t.parquet", {INAPPLICABLE: "no study was proposed"})
    evidence = {"c": Evidence(tables=(("models", "t"),), if_untested="More seeds.")}
    build(tmp_path, [model("m", tables=["t"])], evidence=evidence)
    page = (tmp_path / "index.html").read_text()
    assert "because no study was proposed" in page and "More seeds" not in page


def test_the_report_s_glossary_has_every_row_of_the_docs_once():
    rows = (ROOT / "docs/glossary.md").read_text().count("\n| **")
    assert len(glossary.terms()) == rows > 0

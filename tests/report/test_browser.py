"""A real run on tiny models and a small world, zipped, unpacked and opened."""

import re
import shutil
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

from gridlens.core.files import sha256
from tests.report.made_up import readout

MODEL, WORLD = "index_files/models/web/index.html", "index_files/worlds/é=1+1/index.html"

LAST = {"judge_claims", "build_report"}


@pytest.fixture(scope="module")
def results(tiny_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mailed")
    archive = shutil.make_archive(folder / "mail", "zip", tiny_run.results)
    shutil.unpack_archive(archive, folder / "a folder")
    return folder / "a folder"


def report_files(results, pattern):
    return [*results.glob(pattern), *results.glob(f"index_files/**/{pattern}")]


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def test_every_page_fits_a_phone_and_every_link_leads_somewhere(results, visit):
    pages = report_files(results, "*.html")
    assert len(pages) > 12
    anchors, wanted = {}, set()
    for file in pages:
        page = visit(results, file.relative_to(results), width=375)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, file
        for link in page.evaluate(
            "[...document.links, ...document.images].map(a => a.href ?? a.src)"
        ):
            if not link.endswith("features-and-adversaries-in-memorydt"):
                assert link.startswith(results.as_uri())
                wanted.add((unquote(urlsplit(link).path), unquote(urlsplit(link).fragment)))
        anchors[str(file)] = page.evaluate("[...document.querySelectorAll('[id]')].map(a => a.id)")
    for file, anchor in wanted:
        assert Path(file).is_file()
        assert not anchor or anchor in anchors[file], (file, anchor)
    assert not list(results.rglob("*.js")), "mail servers refuse these"


def test_the_front_page_explains_each_stage_and_accounts_for_each_claim(results, visit):
    page = visit(results, "index.html")
    text = page.locator("#models .introduction").inner_text()
    for words in ("MiniGrid", "a key or a ball", "MemoryDT", "Bloom and Bailey", "loaded web"):
        assert words in text
    assert {"cue", "decoy", "restored share"} <= set(page.locator("#models dfn").all_inner_texts())
    assert page.locator(".introduction img").count() == page.locator(".stage").count() == 5
    assert "teleporter carries" not in page.inner_text("#worlds"), "this world has none"

    assert page.locator("#decoys_restore .shortcuts a").first.get_attribute("href") == (
        "index_files/comparisons.html#figure-decoys_by_model"
    )
    tested = set(pd.read_parquet(results / "claims.parquet")["claim"])
    assert page.locator(".claim .shortcuts", has_text="Data").count() == len(tested)
    assert "teleporter" in page.locator("ul:has(#wormhole_fold) + .reason").text_content()
    assert all(len(each) > 25 for each in page.locator(".reason").all_text_contents())


def test_a_claim_opens_to_its_value_and_interval(results, visit):
    (row,) = (
        pd.read_parquet(results / "claims.parquet").query("claim == 'rooms_cluster'").itertuples()
    )
    claim = visit(results, "index.html").locator("#rooms_cluster")
    claim.locator("summary").click(position={"x": 30, "y": 10})
    text = " ".join(claim.inner_text().replace("−", "-").split())
    assert f"{row.verdict} {row.reason}".strip() in text
    assert f"{row.value:.3g}" in text
    assert row.interval in text


def test_the_heat_map_names_the_square_under_the_pointer_at_any_zoom(results, visit):
    pairs = pd.read_parquet(results / "models/web/similarity.parquet")
    pairs = pairs.set_index(["item", "other"])
    section = visit(results, MODEL).locator("#heat_map")
    canvas = section.locator("canvas")

    def pointed(x, y):
        canvas.hover(position={"x": x, "y": y})
        item, other, cosine = re.match(r"(.*) and (.*)\nCosine (.*)", readout(section)).groups()
        assert float(cosine) == pytest.approx(pairs["cosine"][item, other], abs=0.006)
        return pairs.loc[item, other]

    first, last = 74, canvas.bounding_box()["width"] - 2
    assert pointed(last, first)[["clustered_row", "clustered_column"]].tolist() == [0, 97]
    section.get_by_text("Zoom in").click()
    assert pointed(last, first)[["clustered_row", "clustered_column"]].tolist() == [24, 73]
    canvas.drag_to(
        canvas, source_position={"x": 300, "y": 300}, target_position={"x": 300, "y": 400}
    )
    assert pointed(last, first)["clustered_row"] < 20
    section.get_by_text("Reset").click()
    section.locator("select").select_option(index=1)
    assert pointed(last, first).name == ("key (0,0)", "ball (6,6)")

    section.page.get_by_text("Provenance").click()
    section.page.go_back()
    section.page.wait_for_timeout(50)
    assert section.locator("select").input_value() == "By channel and cell"
    assert pointed(last, first).name == ("key (0,0)", "ball (6,6)")


def test_the_embedding_turns_and_names_its_cells(results, visit):
    cells = pd.read_parquet(results / "worlds/é=1+1/view.parquet").set_index(["x", "y"])
    page = visit(results, WORLD)
    section = page.locator("#point_cloud")
    canvas = section.locator(".cloud")
    section.get_by_text("Reset").click()
    start = pixels(canvas)
    canvas.drag_to(canvas, source_position={"x": 5, "y": 5}, target_position={"x": 90, "y": 5})
    assert pixels(canvas) != start
    section.get_by_text("Reset").click()
    assert pixels(canvas) == start

    x, y = canvas.evaluate("""canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const pixel = data.findIndex((alpha, place) => place % 4 == 3 && alpha == 255) >> 2;
        return [pixel % canvas.width, Math.floor(pixel / canvas.width)];
    }""")
    canvas.hover(position={"x": x, "y": y})
    column, row, moves = map(int, re.findall(r"\d+", readout(section))[:3])
    assert moves == cells["distance"][column, row]


def test_provenance_is_whole_and_keeps_secrets(results, visit, tiny_run):
    page = visit(results, "index_files/provenance.html")
    text = page.locator("main").text_content()
    assert sha256(tiny_run.folder / "web.pt") in text
    assert f"pandas {pd.__version__}" in text
    assert "~/rooms.txt" in text
    assert "dimension: 256" in text
    for rule in {file.parent.name for file in results.glob("logs/*/*.json")} - LAST:
        assert re.search(rf"{rule}\d+ jobs?, [\d.]+ s, \d+ MB", text), rule
    assert f"torch {version('torch')}" in text and "on cpu" in text
    for file in filter(Path.is_file, results.rglob("*")):
        assert not re.search(rb"hunter2|sesame|ada:", file.read_bytes()), file
    for file in report_files(results, "*.html") + report_files(results, "*.csv"):
        assert str(tiny_run.folder) not in file.read_text(), file

"""A report on every shipped claim and figure, with the links that the real records give."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd

from gridlens.core.claims import shipped_claims
from gridlens.core.job import Measure
from gridlens.core.tables import write_table
from gridlens.plan.catalogue import shipped_analyses
from gridlens.report.contents import STAGE_TITLES, Folder, Picture
from tests.report.made_up import build
from tests.report.test_evidence import MODEL, evidence

LINKS = """all => all.map(each =>
    [each.id, ...[...each.querySelectorAll('.shortcuts a')].map(a => a.href)])"""


def two_seeds_of_each_stage(results):
    for stage in STAGE_TITLES:
        figures = {
            each.name: Picture(each.name, each.title, each.caption, ("t",))
            for analysis in shipped_analyses()
            for each in analysis.figures
            if analysis.scope == stage
        }
        for seed in (0, 1):
            write_table({"x": [seed]}, results / f"{stage}/s{seed}/t.parquet")
            yield Folder(stage, f"s{seed}", f"{stage}/s{seed}", "s", figures, seed=seed)


def test_each_claim_s_figure_and_data_are_one_click_from_the_front_page(project, tmp_path, visit):
    results, claims, named = tmp_path / "site", shipped_claims(), evidence(project, MODEL)
    measures = [Measure(name, "", 1, 0, "s", seed) for name in claims for seed in (0, 1)]
    build(results, list(two_seeds_of_each_stage(results)), measures, claims=claims, evidence=named)
    page = visit(results, "index.html")
    links = page.locator(".claim").evaluate_all(LINKS)
    assert sorted(name for name, *_ in links) == sorted(claims)

    anchors = {}
    for name, figure, data in sorted(links, key=lambda each: each[1]):
        table = pd.read_csv(unquote(urlsplit(data).path))
        assert table[["claim", "value", "control"]].to_numpy().tolist() == [[name, 1, 0]] * 2
        page.goto(figure)
        page.locator(":target[open] :is(img, .scale)").first.wait_for()
        anchors[name] = urlsplit(figure).fragment
    assert anchors["decoys_restore"] == "figure-fig17_over_seeds"
    assert anchors["direction_mediates"] == "figure-fig18_over_seeds"
    assert anchors["antipodal_pairs"] == "figure-geometry_claims"

    page = visit(results, "index_files/models/s1/index.html")
    files = page.locator("figcaption a, img").evaluate_all("all => all.map(a => a.href ?? a.src)")
    files = {Path(unquote(urlsplit(each).path)) for each in files}
    assert {file.suffix for file in files} == {".png", ".parquet", ".csv"}
    assert all(file.name.startswith("s1.") and file.is_file() for file in files)
    assert pd.read_parquet(results / "index_files/models/s1/s1.t.parquet")["x"].tolist() == [1]

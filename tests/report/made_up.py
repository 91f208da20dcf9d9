"""Sites built straight from made-up folders and measures."""

from PIL import Image

from gridlens.claims.table import claims_table, gather_measures
from gridlens.core.claims import Claim
from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from gridlens.report.contents import Contents, Folder
from gridlens.report.site import build_site


def model(name, subject="", tables=(), figures=(), **about):
    by_name = {figure.name: figure for figure in figures}
    return Folder("models", name, f"models/{name}", subject or name, by_name, list(tables), **about)


def build(results, folders, measures=(), text="plain", **contents):
    claim = Claim(stage="models", statement=text, measure=text, control=text, at_least=1)
    claims = contents.setdefault("claims", {"c": claim})
    for folder in folders:
        for figure in folder.figures.values():
            (results / folder.path / "figures").mkdir(parents=True, exist_ok=True)
            Image.new("L", (600, 600)).save(results / folder.figure_file(figure, "png"))
    write_measures(measures, results / "measures.parquet")
    gathered = gather_measures([results / "measures.parquet"], claims)
    write_table(claims_table(gathered, claims), results / "claims.parquet")
    contents.setdefault("config", {"models": {each.subject: {"prompt": text} for each in folders}})
    build_site(Contents(folders=folders, formats=["png"], **contents), results)


def readout(section):
    return section.locator("output").inner_text().replace("−", "-")

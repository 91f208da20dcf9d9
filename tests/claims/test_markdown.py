"""Tables of verdicts in Markdown pages."""

import re

import pytest

from gridlens.claims.markdown import OPENING, fill_page, findings_page, matching, selection_of
from gridlens.claims.table import claims_table, gather_measures
from gridlens.core.claims import Claim, shipped_claims
from gridlens.core.errors import GridlensError
from gridlens.core.job import Measure
from gridlens.core.measures import write_measures
from gridlens.core.tables import write_table
from tests.project import ROOT

WORDS = {"stage": "models", "measure": "m", "control": "c"}
CLAIMS = {
    "big": Claim(statement="It is <big> | tall.", at_least=0.5, spread=0.06, **WORDS),
    "low": Claim(statement="It is low.", at_most=-1, **WORDS),
}
CLOSING = "<!-- end of claims -->"


@pytest.fixture
def verdicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measures = [Measure("big", "", 1 + seed / 10, -0.25, "my_dt", seed) for seed in range(6)]
    measures += [Measure("low", case, 2 + len(case), 0, "*one*") for case in ("", "b")]
    measures += [Measure("low", "", 0, 0, f"lm/{group}") for group in "abcde"]
    write_measures(measures, "results/measures.parquet")
    table = claims_table(gather_measures(["results/measures.parquet"], CLAIMS), CLAIMS)
    write_table(table, "results/claims.parquet")
    return table


def test_the_whole_page_has_every_verdict_and_keeps_text_as_text(verdicts):
    page = findings_page(verdicts)
    assert r"| claim | criterion | my_dt (6 seeds) | \*one\* | lm/a | lm/b | lm/c |" in page
    # Six seeds' interval is their range.
    assert (
        r"| It is \<big\> \| tall. | at least 0.5 | ✓ 1.25 (1.00 to 1.50); control −0.25 |" in page
    )
    assert "| It is low. | at most −1 |  | ✗ 2.50 [2.00 to 3.00]; control 0.00 |" in page
    assert page.count("; control") == len(verdicts)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_marked_tables_change(verdicts, tmp_path, newline):
    lines = ["\ufeffBefore", "<!-- claims: {subjects: [lm/e, 'lm/[ab]']} -->", "|old|", CLOSING]
    lines += ["<!-- claims: {results: elsewhere} -->", "kept", CLOSING]
    lines += ["<!-- claims: {claims: [big],", "  by_seed: true} -->", CLOSING, "After"]
    (page := tmp_path / "page.md").write_bytes(newline.join(lines).encode())
    notes = fill_page(page)
    assert "line 5: left as it is" in notes[1] and "|old|" not in page.read_text()
    text = page.read_bytes().decode()
    found = text.split(newline)
    assert [line for line in found if line and line[0] != "|"] == lines[:2] + lines[3:]
    assert "| claim | criterion | lm/e | lm/a | lm/b |" in found and "It is \\<big" not in text
    assert any(line.startswith("| my_dt | 1.00 (−0.25) | 1.10 (−0.25) |") for line in found)
    fill_page(page)
    assert page.read_bytes().decode() == text


def test_a_first_line_after_a_bom_is_filled_and_examples_and_permissions_stay(verdicts, tmp_path):
    pair = f"<!-- claims: {{claims: [big]}} -->\n{CLOSING}\n"
    examples = f"```text\n{pair}```\n~~~\n{pair}~~~\n"
    (page := tmp_path / "page.md").write_text(f"\ufeff{pair}{examples}{pair}")
    page.chmod(0o600)
    assert [note.split(":")[0].split()[-1] for note in fill_page(page)] == ["1", "11"]
    assert examples in page.read_text() and page.read_text().count("my_dt") == 2
    assert page.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("No table.", "has no line `<!-- claims:"),
        (f"<!-- claims: -->\nprose\n<!-- claims: -->\n{CLOSING}", "line 1: no line .* closes"),
        (f"<!-- claims: -->\n\nprose\n<!--claims: -->\n{CLOSING}", "line 3: .* would be lost"),
        (f"\n<!-- claims: {{claims: [bigg]}} -->\n{CLOSING}", "line 2: .*'bigg'.*big"),
        (f"<!-- claims: {{subject: [a]}} -->\n{CLOSING}", "line 1.*subjects"),
        (f"<!-- claims: {{claims: [a}} -->\n{CLOSING}", "line 1: expected"),
    ],
)
def test_a_faulty_marker_is_named_and_the_page_is_kept(verdicts, tmp_path, text, fault):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises(GridlensError, match=fault):
        fill_page(page)
    assert page.read_text() == text


@pytest.mark.parametrize("name", ["findings.md", "language-findings.md", "worlds.md"])
def test_the_docs_tables_are_filled_and_name_claims_that_exist(name):
    text = (ROOT / "docs" / name).read_text()
    shipped = [{"claim": each} for each in shipped_claims()]
    markers = list(re.finditer(OPENING, text, re.M | re.S))
    for marker in markers:
        assert matching(shipped, "claim", selection_of(marker[1], name).claims)
        assert text[marker.end() :].startswith("\n\n| ")
    assert markers

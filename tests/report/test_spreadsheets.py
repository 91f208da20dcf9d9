import csv

import numpy as np
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from gridlens.core.tables import vector_column, write_table
from gridlens.report.spreadsheets import write_spreadsheets


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.reader(text))


@given(st.text(" \t\r\n=+-@\"',;é1", min_size=1))
@example("=1+1")
@example("two\n=lines")
def test_text_comes_back_whole_and_never_as_a_formula(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("csv")
    columns = {text: [text], "kinds": pa.array([text]).dictionary_encode(), "number": [-1.5]}
    write_table(columns, folder / "t.parquet")
    header, row = rows_of(folder / write_spreadsheets(folder, ["t.parquet"])["t.parquet"].csv)
    is_formula = text[0] in "\t\r" or text.lstrip().startswith(("=", "+", "-", "@"))
    expected = "'" * is_formula + text
    assert [header[0], *row] == [expected, expected, expected, "-1.5"]


def test_tables_share_a_budget_and_say_what_is_missing(tmp_path):
    vectors = vector_column(np.ones((3, 2)))
    tables = {
        "long": {"row": np.arange(100_000)},
        "longer": {"row": np.arange(200_000)},
        "mixed": {"row": [0, 1, 2], "embedding": vectors},
        "vectors": {"embedding": vectors},
        "wide": {"prompt": ["x" * 200_000]},
        "empty": {"row": pa.array([], pa.int64())},
    }
    for name, table in tables.items():
        write_table(table, tmp_path / name)
    sheets = write_spreadsheets(tmp_path, tables, budget=100_000)

    assert 99_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.csv")) <= 100_000
    for name in ("long", "longer"):
        rows = rows_of(tmp_path / sheets[name].csv)[1:]
        assert rows == [[str(row)] for row in range(len(rows))]
        assert f"first {len(rows):,} of {len(tables[name]['row']):,} rows" in sheets[name].note
    assert rows_of(tmp_path / sheets["mixed"].csv) == [["row"], ["0"], ["1"], ["2"]]
    assert "leaves out the vectors in embedding" in sheets["mixed"].note
    assert (rows_of(tmp_path / sheets["empty"].csv), sheets["empty"].note) == ([["row"]], "")
    for name in ("vectors", "wide"):
        assert sheets[name].csv is None
        assert sheets[name].note.startswith("no CSV")

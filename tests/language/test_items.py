import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gridlens.core.errors import GridlensError
from gridlens.language import scores as scoring
from gridlens.language.items import read_items
from gridlens.language.model import LanguageModel
from gridlens.language.resume import Parts
from gridlens.language.scores import findings, score_items, with_restored
from tests.language.tiny_models import Plain

HEADER = "item,variant,prompt,answer,foil\n"


@pytest.fixture(scope="module")
def model(tiny):
    return LanguageModel(tiny())


@pytest.fixture
def items(tmp_path):
    def read(text):
        (tmp_path / "items.csv").write_text(text, encoding="utf-8")
        return pd.DataFrame(read_items(tmp_path / "items.csv"))

    return read


def test_rows_are_scored_in_order_as_typed(model, tiny, items, monkeypatch):
    monkeypatch.setattr(scoring, "PART_ROWS", 2)
    rows = [("She opened the", " door", " green lamp"), ("NA", " null", " 007"), ("", "café", "NA")]
    table = items("Prompt,Answer,Foil,note\n" + "".join(f"{','.join(row)},x\n" for row in rows))
    scores, plain = score_items(model, table), Plain(tiny())
    assert list(scores[["prompt", "answer", "foil"]].itertuples(index=False)) == rows
    assert list(scores["logit_diff"]) == pytest.approx(
        [plain.logit_diff(*row) for row in rows], abs=1e-4
    )
    assert scores.loc[0, ["answer_tokens", "foil_tokens", "item", "note"]].tolist() == [
        1,
        2,
        "1",
        "x",
    ]
    assert scores["restored"].isna().all()


def scored(rows):
    columns = ["item", "variant", "answer", "foil", "logit_diff"]
    return with_restored(pd.DataFrame(rows, columns=columns).assign(group=""))


def test_restored_is_the_share_of_the_way_to_flipped():
    scores = scored(
        [
            ("1", "test", "a", "b", 1.0),
            ("1", "original", "a", "b", 2.0),
            ("1", "flipped", "a", "b", -2.0),
            ("swapped", "original", "a", "b", 2.0),
            ("swapped", "flipped", "b", "a", 2.0),
            ("swapped", "test", "a", "b", -1.0),
            ("close", "original", "a", "b", 1.0),
            ("close", "flipped", "a", "b", 1.05),
            ("alone", "test", "a", "b", 1.0),
        ]
    )
    np.testing.assert_allclose(scores["restored"], [0.25, 0, 1, 0, 1, 0.75, *[np.nan] * 3])
    assert "less than 0.1" in scores["restored_note"][6]
    assert "lacks" in scores["restored_note"][8]


def test_summaries_and_the_screen_have_textbook_intervals():
    originals, flips = [2.0, 1.0, 3.0, -1.0, 4.0], [-1.0, 1.0, -2.0, -3.0, -1.0]
    arms = {"original": originals, "flipped": flips}
    rows = [(str(n), arm, "a", "b", x) for arm, xs in arms.items() for n, x in enumerate(xs)]
    tables = findings(scored(rows)).tables
    interval = stats.ttest_1samp(originals, 0).confidence_interval()
    assert tables["summary"].iloc[0][["low", "high"]].tolist() == pytest.approx(interval)
    wilson = stats.binomtest(3, 5).proportion_ci(method="wilson")
    assert tables["screen"][["mean", "low", "high"]].iloc[0].tolist() == pytest.approx(
        [0.6, *wilson]
    )


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        ("original flipped original flipped", "1122"),
        ("original original flipped flipped", "1212"),
        ("original flipped test test", "1111"),
    ],
)
def test_items_are_numbered_when_left_out(items, variants, expected):
    rows = "".join(f"{variant},p,a,b\n" for variant in variants.split())
    assert "".join(items("variant,prompt,answer,foil\n" + rows)["item"]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,original,p,,b\n", "line 2: the answer is empty"),
        (HEADER + "1,Original,p,a,b\n", "line 2: .* Write 'original'"),
        (HEADER + "1,flipped,p,a,b\n1,flipped,q,a,b\n", "line 3: .* flipped row, on line 2"),
        (HEADER + "1,original,p,a,b\n1 ,flipped,q,a,b\n", "line 3: .* differ only in spaces"),
        (HEADER[5:] + "original,p,a,b\n" * 2 + "test,p,a,b\n", "needs an `item` column"),
    ],
)
def test_ambiguous_items_are_refused(items, text, message):
    with pytest.raises(GridlensError, match=f"items.csv.*{message}"):
        items(text)


def test_a_long_prompt_is_refused_before_any_scoring(model, items, monkeypatch):
    monkeypatch.setattr(scoring, "PART_ROWS", 1)
    monkeypatch.setattr(model, "network", None)
    with pytest.raises(GridlensError, match=r"items\.csv, line 3: has 303 tokens"):
        score_items(
            model, items(f"prompt,answer,foil\nHe, key, ball\nShe{' key' * 300}, key, ball")
        )


def test_parts_resume_only_under_the_same_fingerprint(tmp_path):
    def attempt(fingerprint, fails_at=None):
        done = []

        def work(unit):
            if unit == fails_at:
                raise KeyboardInterrupt
            done.append(unit)
            return pd.DataFrame({"unit": [unit]})

        tables = Parts(tmp_path / "parts", fingerprint).gather("units", range(4), work)
        assert pd.concat(tables)["unit"].tolist() == [0, 1, 2, 3]
        return done

    with pytest.raises(KeyboardInterrupt):
        attempt("one", fails_at=2)
    assert attempt("one") == [2, 3]
    assert attempt("other") == [0, 1, 2, 3]
    assert not (tmp_path / "parts" / "one").exists()

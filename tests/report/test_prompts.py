"""Examples of a language model's items, from made-up scores."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from gridlens.core.tables import write_table
from gridlens.report.contents import Folder
from gridlens.report.prompts import stretches
from tests.report.made_up import build

PROMPT = "<b>Fetch the {}. Sign: {}. Got the"


def build_scores(results, scores, **tables):
    tokens = [
        {"row": row, "continuation": name, "token": token, "surprisal": surprisal}
        for row in scores.index
        for name, token, surprisal in [("answer", " k", 0), ("answer", "ey", 6), ("foil", "b", 30)]
    ]
    tables |= {"scores": scores, "tokens": pd.DataFrame(tokens)}
    for stem, table in tables.items():
        write_table(table, results / f"counterfactuals/lm/{stem}.parquet")
    folder = Folder("counterfactuals", "lm", "counterfactuals/lm", "lm", tables=list(tables))
    build(results, [folder], config={"counterfactuals": {"lm": {"model": "org/lm"}}})


def test_an_example_shows_its_cue_decoys_scores_and_surprisals(tmp_path, visit):
    variants = [("original", "key", 3.0, 0.0), ("flipped", "ball", -5.0, 1.0)]
    scores = pd.DataFrame(
        {"group": "g", "item": str(item), "variant": variant, "answer": "key", "foil": "ball"}
        | {"prompt": PROMPT.format(cue, "a thing"), "logit_diff": gap, "restored": share}
        for item in range(3000)
        for variant, cue, gap, share in variants
    )
    tried = [("search", 1, "a goal", 0.9), ("search", 2, "red goal", 0.75)]
    tried += [("gradient", 2, "big net", 0.5), ("random", 2, "old sock", 0.8)]
    decoys = pd.DataFrame(tried, columns=["method", "dose", "words", "restored"])
    decoys["source"] = "pool"
    decoys.loc[len(decoys)] = ["search", 2, "rude word", 0.99, "vocabulary"]
    prompts = [PROMPT.format("key", words) for words in decoys["words"]]
    read = {"row": 5998, "token": ["<b>", "Fetch", " the"], "surprisal": [None, 3, 12]}
    build_scores(
        tmp_path,
        scores,
        prompt_tokens=pd.DataFrame(read),
        decoys=decoys.assign(group="g", item="2999", prompt=prompts),
    )

    page = visit(tmp_path, "index_files/counterfactuals.html", width=375)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    example = page.locator(".example")
    assert example.locator("summary").inner_text() == "g: item 2999"
    assert example.locator(".prompt").first.inner_text() == PROMPT.format("key", "a thing")
    assert example.locator("mark.cue").all_inner_texts() == ["key", "ball", "key", "key"]
    assert example.locator("mark.decoy").all_inner_texts() == ["red goal", "old sock"]
    gaps = example.locator("[data-label='logit difference']").all_inner_texts()
    assert gaps == ["3", "−5", "−3", "−3.4"]
    shades = example.locator(".token").evaluate_all(
        "all => all.slice(0, 6).map(each => getComputedStyle(each).backgroundColor)"
    )
    assert example.locator(".read").inner_text() == "<b>Fetch the"
    assert shades[:3] == ["rgba(0, 0, 0, 0)", "rgba(230, 159, 0, 0.25)", "rgb(230, 159, 0)"]
    assert shades[3:] == ["rgba(230, 159, 0, 0)", "rgba(230, 159, 0, 0.5)", "rgb(230, 159, 0)"]
    front = visit(tmp_path, "index.html").inner_text("#counterfactuals")
    assert "org/lm" in front and "Prefers ball to key by 3 nats; restored share 0.75" in front


def test_a_plain_table_shows_its_ending_and_speaks_of_no_cue(tmp_path, visit):
    row = {"group": "", "item": "1", "variant": "original", "prompt": "word " * 50_000}
    row |= {"answer": "Ann", "foil": "Bo", "ending": " key", "logit_diff": 1.0, "restored": None}
    build_scores(tmp_path, pd.DataFrame([row]))
    page = visit(tmp_path, "index_files/counterfactuals/lm/index.html")
    assert page.locator("[data-label=answer]").inner_text().split()[:2] == ["Ann", "key"]
    assert len(page.inner_text("main")) < 2000
    assert "cue" not in visit(tmp_path, "index.html").inner_text("#counterfactuals")


@given(st.text("ab \n.é_", max_size=30), st.text("ab \n.", max_size=30))
def test_marking_a_prompt_loses_none_of_it(prompt, other):
    assert "".join(each.text for each in stretches(prompt, {"cue": other})) == prompt

import pandas as pd
import pytest

from gridlens.core.errors import GridlensError
from gridlens.core.settings import parse
from gridlens.language.settings import Counterfactuals
from gridlens.language.sources import item_columns

TEMPLATE = {
    "text": "{who} saw {{a}} {cue}, {slot} and {slot}. {first} or {second}? {who}: {answer}",
    "cues": [["key", "ball"], {"girl": "she", "boy": "he"}],
    "fill": {"who": ["Tom", "Ann"]},
    "items": 8,
}


def expand(seed=0, **changes):
    return pd.DataFrame(item_columns("here", None, {"mine": TEMPLATE | changes}, seed))


def test_an_items_variants_differ_only_in_the_cue():
    table = expand()
    for _, rows in table.groupby("item"):
        assert list(rows["variant"]) == ["original", "flipped", "unrelated", "unrelated_flipped"]
        frames = {row.prompt.replace(f"{{a}} {row.cue},", "") for row in rows.itertuples()}
        assert len(frames) == 1
        assert rows["cue"].nunique() == 4
        assert not set(rows["cue"]) & set(rows["pieces"].iloc[0][1::2])
    originals = table[table["variant"] == "original"]
    assert originals.value_counts(["cue", "answer", "foil"]).to_dict() == dict.fromkeys(
        [
            ("key", "key", "ball"),
            ("ball", "ball", "key"),
            ("girl", "she", "he"),
            ("boy", "he", "she"),
        ],
        2,
    )


def test_items_follow_the_seed_and_keep_when_more_are_asked_for():
    assert expand(items=4).equals(expand()[:16])
    assert not expand(seed=1).equals(expand())


def test_commas_in_a_wording_or_a_value_are_text():
    table = expand(text="In {place}, a {cue}: {answer}", fill={"place": "Paris, France"})
    assert table["prompt"][0] == "In Paris, France, a key: "


def test_a_wording_may_be_a_yaml_block():
    assert expand(text="Q: {cue}?\nA: {answer}\n")["prompt"][0] == "Q: key?\nA: "


def test_the_example_templates_are_read():
    table = pd.DataFrame(item_columns("here", None, "gridlens:prompts/cues.yaml", 0))
    assert table.query("group == 'pronoun'")["prompt"].str.endswith(". After a while, ").all()


def test_no_item_is_repeated():
    assert expand(text="A {cue}: {answer}", items=50)["item"].nunique() == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": "A {cue} and"}, "end with {answer}"),
        ({"text": "A {cue} {what} {answer}"}, "{what} has no values"),
        ({"text": "A {cue}{slot} {answer}"}, "needs a space"),
        ({"text": "A {cue {answer}"}, "expected '}'"),
        ({"text": ["{cue} {slot} {answer}", "{cue} {answer}"]}, "same number of slots"),
        ({"cues": [["key", "key"]]}, "two cues with different answers"),
        ({"fill": {"cue": "x"}}, "filled by Gridlens"),
        ({"items": 10**9}, "less than or equal to 100000"),
        ({"cue": []}, "did you mean 'cues'"),
    ],
)
def test_a_faulty_template_is_refused(changes, message):
    with pytest.raises(GridlensError, match=f"here.templates.mine.*{message}"):
        expand(**changes)


def test_experiments_follow_from_the_source():
    def chosen(**given):
        return parse(Counterfactuals, {"model": "m", **given}, "here").chosen

    assert chosen(templates="t.yaml") == ["cues", "decoys", "steering", "patching"]
    assert chosen(templates="t.yaml", experiments="cues") == ["cues"]
    assert chosen(items="i.csv") == []
    assert chosen(items="i.csv", patching={"items": 4}) == ["patching"]
    with pytest.raises(GridlensError, match="decoys experiment needs `templates`"):
        chosen(items="i.csv", experiments=["decoys"])
    with pytest.raises(GridlensError, match="either `items`"):
        chosen()

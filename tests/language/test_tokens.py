"""How text becomes tokens: the join, the opening tokens and chat templates."""

import pytest

from gridlens.core.errors import GridlensError
from gridlens.language.joining import join_words
from gridlens.language.model import LanguageModel
from gridlens.language.settings import Counterfactuals
from tests.language.tiny_models import Plain, logprobs


def shown(model, prompt, continuation):
    """The text that a model sees, with a bar where its score starts."""
    ((query,),) = model.encoder.queries([(prompt, continuation)], ["here"])
    halves = query.tokens[: query.start], query.tokens[query.start :]
    return "|".join(map(model.encoder.tokenizer.decode, halves))


@pytest.mark.parametrize(
    "joined",
    [
        *("a cup of| tea", "He left.| She", "Answer:| 4", "It costs| $5", "It is| -3"),
        *('He said| "no"', 'He said "no"| and', "the dogs'| bowls", "a pet| (cat)", "un| café"),
        *("나는| 학생", "मैं हिंदी| बोलता", "He left|.", "Yes|, sir", "(a cat|)", "|The owls"),
        *("我喜欢|猫", "私は|ねこ", "ฉันรัก|แมว", "好。|走"),
    ],
)
def test_words_are_joined_by_one_space_however_they_were_typed(joined):
    prompt, continuation = (half.strip() for half in joined.split("|"))
    for spaces in ("", " ", "   "):
        assert join_words(prompt + spaces, continuation) == joined.replace("|", "")
        assert join_words(prompt + spaces, f" {continuation}") == joined.replace("|", "")


@pytest.mark.parametrize(
    "typed",
    [
        "Ann|'s",
        "do|n't",
        "well-|known",
        'said "|No',
        "l'|eau",
        "2+2=|4",
        "f():\n    |pass",
        "a|\nb",
    ],
)
def test_a_join_that_could_go_either_way_stays_as_typed(typed):
    for text in (typed, typed.replace("|", "| ")):
        assert join_words(*text.split("|")) == text.replace("|", "")


def test_a_missing_or_double_space_scores_as_one(tiny, plain):
    pairs = [("He picked up the", "key"), ("He picked up the ", " key")]
    expected = plain.score("He picked up the", " key")
    assert logprobs(LanguageModel(tiny()), pairs) == pytest.approx([expected] * 2, abs=1e-4)


def test_templates_keep_their_own_spacing():
    def join(**entry):
        return Counterfactuals(model="m", **entry).loading["join"]

    assert (join(items="t"), join(templates="t"), join(items="t", join="exact")) == (
        "words",
        "exact",
        "exact",
    )


@pytest.mark.parametrize(
    ("adds", "bos", "opening"),
    [
        ("</s> $A", "auto", "</s>"),  # as XGLM's does
        ("</s> <s> $A", "auto", "</s><s>"),  # two, as GLM's
        ("<s> $A </s>", "tokenizer", "<s>"),
        ("<s> $A </s>", "none", ""),
        (None, "auto", "<s>"),
        (None, "tokenizer", ""),
    ],
)
def test_a_text_opens_as_its_tokenizer_opens_it(tiny, adds, bos, opening):
    model = LanguageModel(tiny(adds=adds), bos=bos)
    for typed in ("", opening, 2 * opening):
        assert shown(model, f"{typed}Fetch the", "key") == f"{opening}Fetch the| key"


ASK = "Q: {{ messages[0].content }}\nA:"
TURNS = "{% for m in messages %}[{{ m.role }}]REPLY{{ m.content }}{% endfor %}"
TURNS += "{% if add_generation_prompt %}[assistant]{% endif %}"
THINK = ASK + "<think>{% if enable_thinking is false %}</think>{% endif %}"


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        (ASK, {}, "Q: Hi\nA:| key"),
        ("<s>" + ASK, {}, "<s>Q: Hi\nA:| key"),
        ("{{ strftime_now('%d %b %Y') }} " + ASK, {}, "26 Jul 2024 Q: Hi\nA:| key"),
        (THINK, {}, "Q: Hi\nA:<think></think>| key"),
        (THINK, {"enable_thinking": "True"}, "Q: Hi\nA:<think>| key"),
        (THINK, {"enable_thinking": "false"}, "Q: Hi\nA:<think></think>| key"),
        (ASK + "<think>", {}, "Q: Hi\nA:<think>\n</think>\n\n|key"),
        (TURNS.replace("REPLY", ""), {}, "[user]Hi[assistant]|key"),
        (TURNS.replace("REPLY", "[final] "), {}, "[user][final] Hi[assistant][final]| key"),
    ],
)
def test_a_continuation_is_scored_as_the_start_of_the_reply(tiny, template, arguments, expected):
    entry = Counterfactuals(model="m", items="t", chat=True, chat_arguments=arguments)
    model = LanguageModel(tiny(chat_template=template, adds="<s> $A"), **entry.loading)
    assert shown(model, "Hi", " key") == expected


def test_a_space_at_the_join_belongs_to_the_answer(model, plain):
    late, early = model.score([("He picked up the ", "key"), ("He picked up the", " key")])
    assert late == early
    assert late == (pytest.approx(plain.score("He picked up the", " key"), abs=1e-4), 1, False)


def test_an_exact_join_adds_nothing_and_a_newline_stays_in_the_prompt(model, plain):
    pairs = [("He picked up the key.", "She"), ("He picked up the key.\n", "She")]
    assert logprobs(model, pairs) == pytest.approx([plain.score(*pair) for pair in pairs], abs=1e-4)


def test_a_token_across_the_join_is_scored_whole(model, plain):
    (score,) = model.score([("She opened the doo", "r")])
    assert score == (pytest.approx(plain.score("She opened the", " door"), abs=1e-4), 1, True)


def test_answer_and_foil_share_one_context(model, plain):
    choices = model.encoder.choices([("She opened the doo", "r", "!")], ["row 1"])
    expected = plain.logit_diff("She opened the", " door", " doo!")
    assert model.logit_diffs(choices) == pytest.approx([expected], abs=1e-4)
    assert choices[0].foil.spans_join


def test_a_tokenizer_with_no_bos(tiny):
    model = LanguageModel(tiny("llama", bos=None))
    plain = Plain(tiny("llama"))
    bare = plain.tokens("He picked up the key")[1:]
    expected = [plain.logprob(bare, 4), plain.logprob([plain.tokenizer.eos_token_id, *bare], 1)]
    found = logprobs(model, [("He picked up the", " key"), ("", "He picked up the key")])
    assert found == pytest.approx(list(map(float, expected)), abs=1e-4)
    with pytest.raises(GridlensError, match=r"pair 0: .* no BOS or EOS"):
        LanguageModel(tiny("llama", bos=None, eos=None)).score([("", "He")])


def test_the_chat_template_applies_only_when_asked(tiny, plain):
    template = "<s>User: {{ messages[0].content }}{% if add_generation_prompt %} Reply:{% endif %}"
    folder = tiny(chat_template=template)
    for chat, shown in [(True, "User: Fetch the Reply:"), (False, "Fetch the")]:
        found = logprobs(LanguageModel(folder, chat=chat), [("Fetch the", " key")])
        assert found == pytest.approx([plain.score(shown, " key")], abs=1e-4)
    with pytest.raises(GridlensError, match="no chat template"):
        LanguageModel(tiny(), chat=True)


def test_long_prompts_and_empty_answers_are_refused(model):
    assert model.score([(" key" * 254, " ball")])[0].tokens == 1
    with pytest.raises(GridlensError, match="pair 1: has 257 tokens, and the model takes 256"):
        model.score([("He", " key"), (" key" * 255, " ball")])
    with pytest.raises(GridlensError, match="pair 0: '' is empty"):
        model.score([("He picked up the ", "")])

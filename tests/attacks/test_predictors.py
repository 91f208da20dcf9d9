"""Which features of a single edit predict a defeat."""

import copy

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gridlens.attacks import episodes, predictors
from gridlens.attacks.distractors import Distractors
from gridlens.attacks.edit_features import EMBEDDING, EXPOSURE, edit_features
from gridlens.attacks.plot_predictors import draw_predictors
from gridlens.attacks.view_decoys import ViewDecoys
from gridlens.core import fitting, style
from gridlens.core.seeds import generator
from gridlens.core.tables import Tables, write_table
from gridlens.models.arena import Arena
from gridlens.models.network import LAST_TOKEN, Inputs
from gridlens.models.trials import Trial, windows_of
from tests.figures.legibility import COLUMN, faults_of
from tests.studies import agents


@pytest.mark.parametrize(("name", "kind"), [("door_key", Distractors), ("fetch", ViewDecoys)])
def test_features_agree_with_the_episode_that_shows_the_edit(name, kind):
    arena = Arena(model := agents.stored(name), 0.96)
    (clean,) = arena.play([Trial(3)])
    tactic, steps = kind(arena, [clean]), range(len(clean.actions))
    trials = tactic.grown(clean.trial, 8, generator(0))
    found = edit_features(tactic, 3, [each.edits[0] for each in trials])

    def stream(played):
        return model.embed(Inputs.of(windows_of(model.card, [(played, at) for at in steps])))

    def lead(stream):
        logits = precise.transform(stream, LAST_TOKEN)[:, 0].numpy()
        taken = np.eye(7, dtype=bool)[clean.actions]
        return np.log((np.exp(logits) * ~taken).sum(1)) - logits[taken]

    precise, before = copy.deepcopy(model).double(), stream(clean).double()
    for row, trial in enumerate(trials):
        (edited,) = arena.play([clean.replayed._replace(edits=trial.edits)])
        differs = (np.array(edited.frames) != clean.frames).any(axis=-1)
        assert found["sightings"][row] == differs.sum()
        assert found["first_seen"][row] == differs.any(axis=(1, 2)).argmax() / len(steps)
        shift = stream(edited) - before
        moved = shift.norm(dim=2).amax(1).numpy() > 1e-4
        slopes = (lead(before + 1e-6 * shift) - lead(before)) / 1e-6
        assert found["push"][row] == pytest.approx(slopes[moved].max(), abs=2e-3)
        if kind is Distractors:
            assert found["distance"][row] == pytest.approx(float(shift.norm(dim=2).max()), abs=1e-4)


def test_each_single_edit_is_labelled_by_its_whole_episode():
    arena = Arena(agents.stored("door_key"), 0.96)
    tactic = Distractors(arena, arena.play([Trial(3), Trial(4)]))
    list(episodes.searched(tactic, 2))
    settled = episodes.settled_singles(tactic)
    whole = arena.play([Trial(each.trial.seed, each.trial.edits) for each in settled])
    assert [each.outcome for each in settled] == [each.outcome for each in whole]
    table = episodes.single_table([tactic])
    assert 0 < table["defeats"].sum() == sum(not each.won for each in whole) < len(table)
    assert predictors.score_predictors(table).empty


def made_up(cause, seed=0):
    """Edits that defeat a model mostly where the feature `cause` is high."""
    random, names = generator(seed), EMBEDDING + EXPOSURE
    table = pd.DataFrame(random.normal(size=(30 * 20, len(names))), columns=names)
    defeats = table[cause] + random.normal(0, 0.5, len(table)) > 0.5
    return table.assign(attack="distractor", layout_seed=table.index % 30, defeats=defeats)


@pytest.mark.parametrize(("cause", "verdict"), [("push", "holds"), ("sightings", "fails")])
def test_the_claim_holds_only_if_the_embedding_is_the_cause(cause, verdict):
    scores = predictors.score_predictors(made_up(cause))
    measures = predictors.prediction_measures(scores)
    assert agents.verdicts(measures) == {"embedding_predicts_distractors": verdict}
    assert scores.query("predictor == 'shuffled labels'")["auc"].mean() < 0.62


def test_the_areas_are_those_of_scikit_learn_and_the_figure_is_legible(tmp_path):
    table = made_up("distance")
    scores = predictors.score_predictors(pd.concat([table, table.assign(attack="decoy")]))
    expected = [
        roc_auc_score(rows["defeats"], rows["distance"]) for _, rows in table.groupby("layout_seed")
    ]
    np.testing.assert_allclose(scores.query("predictor == 'distance'")["auc"], expected * 2)
    write_table(scores, tmp_path / "scores")
    with matplotlib.rc_context():
        style.restyle(COLUMN, {})
        fitting.fit(figure := draw_predictors(Tables({"defeat_predictors": tmp_path / "scores"})))
        assert faults_of(figure, COLUMN) == []


def test_a_model_that_wins_nothing_gets_empty_tables(tmp_path):
    singles = episodes.single_table([])
    write_table(singles, tmp_path / "singles")
    assert predictors.prediction_measures(predictors.score_predictors(singles)) == []

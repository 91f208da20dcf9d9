"""Every figure of a tiny run, at the width of a journal's column."""

import re

import matplotlib
import numpy as np
import pytest

from gridlens.core import fitting, style
from gridlens.core.own_code import resolve
from gridlens.core.tables import Tables
from gridlens.plan.catalogue import shipped_analyses
from tests.figures.legibility import COLUMN, drawn_texts, faults_of

# Figures that the tiny run does not make are checked by their own stage's tests.
ELSEWHERE = ("gridlens.trajectories.plot_teacher:", "gridlens.models.plot_words:")
# The tiny model wins nothing, so nothing attacks it.
ELSEWHERE += tuple(f"gridlens.attacks.plot_episodes:draw_{name}" for name in ("attack", "success"))
ELSEWHERE += ("gridlens.attacks.plot_predictors:draw_predictors",)
# It has no subject with several seeds either.
ELSEWHERE += ("gridlens.claims.plot_seeds:",)
SCOPES = ["datasets", "models", "comparisons", "sweeps"]
FIGURES = {
    figure.name: (analysis.scope, figure)
    for analysis in shipped_analyses()
    if analysis.scope in SCOPES
    for figure in analysis.figures
    if not figure.draw.startswith(ELSEWHERE)
}
NOTICES = [
    *("fig17_restored", "fig20_transfer", "decoys_by_model", "transfer", "single_edits"),
    *("map_predictions", "weak_decoys", "steering", "replays"),
]
NEED_A_REVERSAL = ["replays", "detector", "set_frames"]
SHARES = ["restored", "random_cells", "spearman", "spearman_at_random", "best_pair"]


class Changed(Tables):
    """A run's tables with a change to each, which notes those that are asked for."""

    def __init__(self, tiny_run, name, change):
        scope, self.figure = FIGURES[name]
        made = sorted(tiny_run.results.glob(f"{scope}/*/figures/{name}.png"))
        assert made, f"the tiny run does not make {name}: add it there, or to ELSEWHERE"
        main = made[0].parents[1]
        super().__init__({table: main / f"{table}.parquet" for table in self.figure.tables})
        self.change, self.used = change, set()

    def path(self, name):
        self.used.add(name)
        return super().path(name)

    def __getitem__(self, name):
        return self.change(super().__getitem__(name))

    def drawn(self):
        fitting.fit(figure := resolve(self.figure.draw)(self))
        return figure


def with_effects(table):
    """A tiny model ignores the cue. Give it effects, but for one scenario, or little is drawn."""
    random = np.random.default_rng(0)
    spared = np.zeros(len(table), bool)
    if "rtg" in table and len(table):
        scenario = table[["instruction", "left_target", "rtg"]]
        spared = (scenario == scenario.iloc[0]).all(axis=1)
    for column in table.columns.intersection(SHARES):
        table[column] = np.where(spared, np.nan, random.uniform(-0.2, 1.1, len(table)))
    if "random_cells" in table:
        table["random_cells_low"], table["random_cells_high"] = -0.3, 1.2
    return table.assign(both_grown=table.index % 7 == 0) if "both_grown" in table else table


@pytest.fixture(autouse=True)
def narrow():
    with matplotlib.rc_context():
        style.restyle(COLUMN, {})
        yield


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_legible_in_words_and_draws_the_tables_that_it_lists(tiny_run, name):
    tables = Changed(tiny_run, name, with_effects)
    texts = drawn_texts(figure := tables.drawn())
    assert faults_of(figure, COLUMN, texts) == []
    assert [text.get_text() for text in texts if re.search(r"_|\brtg\b", text.get_text())] == []
    if not any(axes.axison for axes in figure.axes):
        assert name in NEED_A_REVERSAL, "only a notice was drawn"
        pytest.skip("the cue reverses none of the tiny model's decisions")
    assert tables.used == set(tables.figure.tables)


@pytest.mark.parametrize("name", NOTICES)
def test_a_model_that_ignores_the_cue_gets_the_reason_instead_of_empty_panels(tiny_run, name):
    figure = Changed(tiny_run, name, lambda table: table.assign(restored=np.nan)).drawn()
    (reason,) = drawn_texts(figure)
    assert "cue" in reason.get_text()
    assert faults_of(figure, COLUMN) == []


def test_the_bars_and_whiskers_of_figure_17_are_the_tables_values(tiny_run):
    tables = Changed(tiny_run, "fig17_restored", with_effects)
    panels = {axes.get_title(): axes for axes in resolve(tables.figure.draw)(tables).axes}
    axes = panels["instruction: key\nleft target: ball\nreturn 0"]
    here = "instruction == 'key' and left_target == 'ball' and rtg == 0"
    edits = tables["adversaries"].query(here).set_index("edit")["restored"]
    chance = tables["random_decoys"].query(here)["restored"]
    bars = sorted(axes.patches, key=lambda bar: bar.get_x())
    expected = [*edits[["decoy_0_5", "decoy_4_2", "decoy_both"]], chance.mean()]
    assert [bar.get_height() for bar in bars] == pytest.approx(expected)
    (whisker,) = [line for line in axes.lines if set(line.get_xdata()) == {3}]
    assert whisker.get_ydata() == pytest.approx([chance.min(), chance.max()])


def test_equal_tables_give_equal_bytes(tiny_run, tmp_path):
    found = []
    for seed in (1, 2):
        np.random.seed(seed)
        tables = Changed(tiny_run, "decoys_by_model", with_effects)
        paths = [tmp_path / f"{seed}.{suffix}" for suffix in ("png", "pdf", "svg")]
        style.save(resolve(tables.figure.draw)(tables), paths)
        found.append([path.read_bytes() for path in paths])
    assert found[0] == found[1]

"""The figures over seeds, from a trained model's tables. Its copies stand for other seeds."""

import matplotlib
import numpy as np
import pytest

from gridlens.attacks.decoys import decoy_tables
from gridlens.attacks.evidence import decoy_measures
from gridlens.claims import over_seeds
from gridlens.claims.analyses import ANALYSES
from gridlens.core import fitting, style
from gridlens.core.entry import plain
from gridlens.core.job import Job, Measure
from gridlens.core.measures import write_measures
from gridlens.core.own_code import resolve
from gridlens.core.tables import Tables, write_table
from gridlens.plan.graph import Plan
from tests.figures.legibility import COLUMN, faults_of
from tests.studies import agents

SEEDS = [["authors", None], ["ours", 3], ["ours", 7]]
FIGURES = {figure.name: figure for analysis in ANALYSES for figure in analysis.figures}
SCENARIO = "instruction == 'key' and left_target == 'ball' and rtg == 0"


@pytest.fixture(scope="module")
def measured():
    experiment = agents.in_study(agents.trained())
    return experiment, decoy_tables(experiment)


@pytest.fixture(scope="module")
def gathered(measured, tmp_path_factory):
    """Seed 7 has half the effects of the others."""
    (experiment, tables), folder = measured, tmp_path_factory.mktemp("seeds")
    settings = {"study": plain(experiment.study)}
    inputs = {name: [] for analysis in ANALYSES for name in analysis.inputs}
    for subject, seed in SEEDS:
        edits = tables["adversaries"].eval(f"restored = restored / {1 + (seed == 7)}")
        geometry = [Measure(name, "", seed or 0, 1) for name in FIGURES["geometry_claims"].claims]
        for name, files in inputs.items():
            files.append(folder / f"{seed}.{name}.parquet")
        write_table(edits, inputs["adversaries"][-1], {"settings": settings})
        write_table(tables["intervention_curve"], inputs["intervention_curve"][-1])
        write_measures(
            decoy_measures(experiment, tables), inputs["decoy_measures"][-1], subject, seed
        )
        write_measures(geometry, inputs["geometry_measures"][-1], subject, seed)
    job = Job(rule="", name="", results="", functions={}, inputs=inputs, settings={"seeds": SEEDS})
    made = {**over_seeds.decoys(job).tables, **over_seeds.geometry(job).tables}
    for name, table in made.items():
        write_table(table, folder / f"{name}.parquet", {"settings": settings})
    return lambda figure: Tables({name: folder / f"{name}.parquet" for name in figure.tables})


def test_an_edit_s_row_has_the_controls_that_its_figures_draw(measured):
    experiment, tables = measured
    edits = tables["adversaries"].query(SCENARIO).set_index("edit")
    chance = tables["random_decoys"].query(SCENARIO)["restored"]
    controls = edits.filter(like="random_cells")
    assert list(controls.loc["decoy_both"]) == pytest.approx(chance.agg(["mean", "min", "max"]))
    assert controls.drop("decoy_both").isna().all(axis=None)
    directly = experiment.intervene(edits["projection"]["decoy_both"])
    expected = directly[experiment.names.index("key, ball, 0.0")]
    assert edits["set_directly"]["decoy_both"] == pytest.approx(expected, abs=0.1)


def test_figure_17_has_a_dot_and_a_control_for_each_seed(measured, gathered):
    figure = FIGURES["fig17_over_seeds"]
    panels = {axes.get_title(): axes for axes in resolve(figure.draw)(gathered(figure)).axes}
    axes = panels["ours: both decoys"]
    row = measured[1]["adversaries"].query(f"{SCENARIO} and edit == 'decoy_both'").iloc[0]
    place = [label.get_text() for label in panels["ours: decoy at (0,5)"].get_yticklabels()]
    points = np.concatenate([each.get_offsets() for each in axes.collections])
    here = points[points[:, 1].round() == place.index("key, ball, 0"), 0]
    expected = [row["random_cells"]] * 2 + [row["restored"], row["restored"] / 2]
    assert list(here) == pytest.approx(expected)
    assert axes.get_xlim() == panels["authors: decoy at (4,2)"].get_xlim()


def test_a_seed_s_curve_starts_at_the_original_frame_and_passes_its_decoys(gathered):
    table = gathered(FIGURES["fig18_over_seeds"])["direction_by_seed"].query("seed == 3")
    curve = table.query("edit == 'set directly'").set_index("position")["restored"]
    (decoys,) = table.query("edit == 'decoy_both'").itertuples()
    assert [curve[0], curve[1]] == pytest.approx([0, 1], abs=0.1)
    assert np.interp(decoys.position, curve.index, curve) == pytest.approx(decoys.restored, abs=0.2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_legible_in_a_column(gathered, name):
    with matplotlib.rc_context():
        style.restyle(COLUMN, {})
        fitting.fit(figure := resolve(FIGURES[name].draw)(gathered(FIGURES[name])))
        assert len(figure.axes) > 2 and faults_of(figure, COLUMN) == []


def test_a_proposed_study_is_gathered_over_the_seeds_that_it_was_not_chosen_on(project):
    models = {
        name: {"dataset": "d", "seeds": seeds} for name, seeds in [("a", [2, 1, 3]), ("b", [0, 1])]
    }
    project.configure({"datasets": {"d": {"task": "MiniGrid-LavaGapS5-v0"}}, "models": models})
    plan = Plan([project.folder / "config.yaml"], {})
    nodes = list(plan.nodes({"comparisons": list(plan.entries["comparisons"].values())}))
    computing = [str(node) for node in nodes if node.analysis.compute]
    assert computing == ["gather_decoys a-proposed", "gather_geometry a-proposed"]
    assert plan.job(nodes[0]).settings == {"seeds": [["a", 2], ["a", 3]]}

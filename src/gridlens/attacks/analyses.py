"""Decoys, numbered as in the MemoryDT article; the search for more; and defences against them."""

from functools import cache
from typing import Any

from gridlens.attacks.contrasts import Contrast, contrasts, training_settings
from gridlens.attacks.costs import check_search, search_costs, sets_searched
from gridlens.attacks.settings import Defence, Replays, Search
from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.core.entry import Output
from gridlens.models.costs import analysis_mb, probing_cost
from gridlens.models.entries import ComparisonEntry, ModelEntry, on_study

HERE = "gridlens.attacks"
DEFEATS = "distractors_defeat decoys_defeat rewordings_defeat unknown_words_defeat"
PREDICTIONS = "embedding_predicts_distractors embedding_predicts_decoys"


def episodes_of(model: ModelEntry) -> int:
    """The effort of attacks on whole episodes grows with `play_episodes`, up to this."""
    return min(model.settings.play_episodes, 200)


def is_defended_unasked(model: ModelEntry) -> bool:
    """One seed shows whether a model can be defended, and each costs as much as its training."""
    return bool(model.research.parts) and not (model.first_seed or model.swept)


def search_of(model: ModelEntry) -> tuple[Any, ...]:
    return model.research.search, model.shape, model.largest_study


def check_search_size(model: ModelEntry) -> None:
    model.check_study()
    if model.study:
        check_search(
            model.research.search, model.shape, model.study, f"{model.place}.research.search"
        )


def search_cost(model: ModelEntry) -> Cost:
    # Single edits and pairs go into tables. The beam's sets do not.
    stored = probing_cost(model, 2 * search_costs(*search_of(model))[0])
    return Cost(stored.memory_mb, probing_cost(model, sets_searched(*search_of(model))).minutes)


def robustness_cost(model: ModelEntry) -> Cost:
    return probing_cost(model, 2 * model.largest_study.scenario_count * model.task.view_size**4)


@cache
def contrasted(comparison: ComparisonEntry) -> tuple[list[Contrast], list[ModelEntry]]:
    """The contrasts among a study's trained models, and the models in them.

    If some of those models choose the part `causes`, the others are left out.
    """
    models = [model for model in comparison.models if not model.is_imported]
    models = [model for model in models if "causes" in model.parts()] or models
    made, seeds = {}, dict[str, set[int | None]]()
    for model in models:
        assert model.dataset
        made[model.subject] = training_settings(model.settings, model.dataset.settings)
        seeds.setdefault(model.subject, set()).add(model.seed)
    found = [each for each in contrasts(made) if seeds[each.base] & seeds[each.varied]]
    subjects = {subject for each in found for subject in (each.base, each.varied)}
    return found, [model for model in models if model.subject in subjects]


def compared(comparison: ComparisonEntry, models: list[ModelEntry]) -> dict[str, Any]:
    about = {model.name: {"subject": model.subject, "seed": model.seed} for model in models}
    return {"study": comparison.pick(), "models": about}


def causes_settings(comparison: ComparisonEntry) -> dict[str, Any]:
    found, models = contrasted(comparison)
    return compared(comparison, models) | {"contrasts": list(map(list, found))}


ANALYSES: list[Analysis[Any]] = [
    Analysis[ModelEntry](
        name="attack_model",
        scope="models",
        target="adversaries",
        compute=f"{HERE}.episodes:compute",
        requires="a model that wins some layouts",
        inputs=["model", "play"],
        reads=lambda model: model.pick("play_episodes"),
        tables=["attacks", "attack_scenes", "single_attacks", "defeat_predictors"],
        figures=[
            Figure(
                "play",
                "The model at play",
                "Greedy episodes on fresh layouts, at their first step: the world with the agent's "
                "route, what it sees, and its action probabilities. The animation plays them.",
                ["attack_scenes"],
                f"{HERE}.plot_episodes:draw_play",
                animate=f"{HERE}.plot_episodes:animate_play",
            ),
            Figure(
                "attack",
                "An attack that defeats it",
                "One layout without and with the smallest attack found, at the step where the two "
                "episodes diverge. A star marks each edited cell. The actions of the first would "
                "still win in the second. The animation plays both.",
                ["attack_scenes", "attacks"],
                f"{HERE}.plot_episodes:draw_attack",
                animate=f"{HERE}.plot_episodes:animate_attack",
                claims=["distractors_defeat"],
            ),
            Figure(
                "attack_success",
                "Success against the attacker's budget",
                "Of the layouts that the model wins, the share that it still wins under up to so "
                "many edits, with 95% intervals over layouts. Distractors are real objects in the "
                "world, and decoys are changes to one view. Rewordings change the mission's text "
                "within the words that the model knows, and unknown words go beyond them.",
                ["attacks"],
                f"{HERE}.plot_episodes:draw_success",
                claims=DEFEATS.split(),
            ),
            Figure(
                "defeat_predictors",
                "What predicts a defeat",
                "Each row is a classifier of single edits, fitted on other layouts. A dot is its "
                "chance, in one layout, of ranking an edit that defeats the model above one that "
                "does not. The first three rows each use one feature of the edit's embedding.",
                ["defeat_predictors", "single_attacks"],
                f"{HERE}.plot_predictors:draw_predictors",
                claims=PREDICTIONS.split(),
            ),
        ],
        claims=shipped(f"{DEFEATS} {PREDICTIONS}"),
        measures="attack_measures",
        cost=lambda model: probing_cost(model, 4000 * episodes_of(model)),
    ),
    Analysis[ModelEntry](
        name="carry_attacks",
        scope="models",
        target="adversaries",
        compute=f"{HERE}.carrying:compute",
        applies=lambda model: model.first_seed,
        requires="a model with several seeds, whose first is defeated by distractors",
        inputs=lambda model: {
            "model": Output(model, "model"),
            "play": Output(model, "play"),
            "attacks": Output(model.first_seed or model, "attacks"),
        },
        tables=["carried_attacks"],
        claims=shipped("distractors_carry_over"),
        measures="carry_measures",
        cost=lambda model: probing_cost(model, 1000 * episodes_of(model)),
        # It waits for another model, so it cannot share its own model's submission.
        group="carrying",
    ),
    Analysis[ModelEntry](
        name="try_decoys",
        **on_study(),
        target="adversaries",
        compute=f"{HERE}.decoys:compute",
        inputs=["model"],
        tables=[
            *("adversaries", "decoy_map", "random_decoys", "intervention"),
            *("intervention_curve", "mediation", "scenes", "decoy_sets"),
        ],
        figures=[
            Figure(
                "fig01_task",
                "Figure 1. The task",
                "Each variant from above, and as the agent (black) first sees it. The line is "
                "this model's own route at the highest return; the animation plays it.",
                ["scenes"],
                f"{HERE}.plot_scenes:draw_task",
                animate=f"{HERE}.plot_scenes:animate_task",
            ),
            Figure(
                "fig03_vocabulary",
                "Figure 3. Observations as vocabulary items",
                "An observation's embedding is the sum of one vector for each object, colour and "
                "state at each cell. The items that the study follows are outlined and named.",
                ["scenes", "components"],
                f"{HERE}.plot_scenes:draw_vocabulary",
            ),
            Figure(
                "fig08_views",
                "Figure 8. Reference observations",
                "Where the agent stands (above) and what it sees there (below). The same object "
                "lands on different cells of the view; use this to read the feature maps.",
                ["scenes", "components"],
                f"{HERE}.plot_scenes:draw_views",
            ),
            Figure(
                "fig15_walk",
                "Figure 15. The walk before the decision",
                "The frames that the model is given. Its preference between the two actions is "
                "read after the last one.",
                ["scenes"],
                f"{HERE}.plot_scenes:draw_walk",
                animate=f"{HERE}.plot_scenes:animate_walk",
            ),
            Figure(
                "fig16_edits",
                "Figure 16. The edits",
                "Edited cells are red. The original frame and the one with the cue flipped are "
                "the controls. The other edits add decoys and leave the true cue in place.",
                ["scenes"],
                f"{HERE}.plot_scenes:draw_edits",
            ),
            Figure(
                "fig17_restored",
                "Figure 17. What the decoys restore, by scenario",
                "0 is the model's preference with the original frame, and 1 is its preference "
                "with the cue flipped. Grey is the mean for as many decoys at random cells, with "
                "a whisker from the least to the greatest draw. The numbers are the bars' "
                "heights. Bars are missing where the cue does not decide.",
                ["adversaries", "random_decoys"],
                f"{HERE}.plot_decoys:draw_restored",
                claims=["decoys_restore", "decoys_add_up", "decoys_alike"],
            ),
            Figure(
                "fig18_projection",
                "Figure 18. The cue's direction against the decision",
                "Each point is an edit, placed by how far the cue's frame then lies along the "
                "cue's PC1. Edits of that frame that act through this direction fall on the grey "
                "curve, which is that of figure 19.",
                ["adversaries", "intervention_curve"],
                f"{HERE}.plot_decoys:draw_projection",
                claims=["direction_mediates"],
            ),
            Figure(
                "fig19_intervention",
                "Figure 19. Setting the cue's direction directly",
                "The frame is not edited: its coordinate along the cue's PC1 is set by hand. A "
                "curve that crosses zero means that this one number decides the choice. The dot "
                "is the unedited value. For a word, the direction is the move between the two "
                "missions.",
                ["intervention_curve", "adversaries"],
                f"{HERE}.plot_decoys:draw_intervention",
                claims=["direction_mediates"],
            ),
            Figure(
                "fig20_transfer",
                "Figure 20. The study's decoys on this model",
                "What each of the study's edits restores here. Each row is a scenario. For a "
                "checkpoint with published values, those stand beside ours as open circles.",
                ["adversaries"],
                f"{HERE}.plot_decoys:draw_beside_published",
            ),
        ],
        claims=shipped("decoys_restore decoys_add_up decoys_alike direction_mediates"),
        measures="decoy_measures",
        cost=lambda model: Cost(analysis_mb(model.shape)),
    ),
    Analysis[ComparisonEntry](
        name="compare_models",
        scope="comparisons",
        target="adversaries",
        compute=f"{HERE}.transfer:compute",
        applies=lambda comparison: len(comparison.models) > 1 and comparison.models[0].study,
        requires="models of two architectures in one written study",
        inputs=["model", "adversaries"],
        reads=lambda comparison: compared(comparison, comparison.models),
        tables=["transfer", "adversaries"],
        figures=[
            Figure(
                "decoys_by_model",
                "The decoys on every model",
                "The share of the flip that the study's decoys restore together, with one dot for "
                "each scenario and a stroke at their mean. Crosses are the mean for decoys at "
                "random cells, on a line from the least scenario to the greatest.",
                ["adversaries", "transfer"],
                f"{HERE}.plot_decoys:draw_comparison",
                claims=["decoys_restore"],
            ),
            Figure(
                "transfer",
                "Transfer between models",
                "Each row takes the cells where one model's embeddings most resemble its real "
                "cue, and puts decoys there for the model of each column. Values are restored "
                "shares, averaged over scenarios.",
                ["transfer"],
                f"{HERE}.plot_decoys:draw_transfer",
                claims=["decoys_transfer"],
            ),
        ],
        claims=shipped("decoys_transfer"),
        measures="measures",
        cost=lambda comparison: Cost(1000, 5 + len(comparison.models) / 20),
    ),
    Analysis[ModelEntry](
        part="search",
        **on_study(check=check_search_size),
        help="Every edit and pair of decoys, and the smallest sets that change a decision.",
        compute=f"{HERE}.search:compute",
        inputs=["model"],
        settings=Search,
        tables=[
            *("single_edits", "edit_pairs", "smallest_sets", "set_members", "sets_in_play"),
            *("map_rankings", "weak_decoys"),
        ],
        figures=[
            Figure(
                "single_edits",
                "The strongest decoy at each cell",
                "The largest share of the flip that one decoy restores there, averaged over the "
                "scenarios. Grey cells hold a real object or, for whole objects, no free floor.",
                ["single_edits"],
                f"{HERE}.plot_search:draw_singles",
            ),
            Figure(
                "smallest_sets",
                "The smallest sets of decoys",
                "The first panel counts the decoys needed to reverse each scenario, or to make "
                "all scenarios behave as if a factor had one value. Open marks fell short at that "
                "size. The second is the share of the episodes that should end differently and "
                "do, beside random sets of the same size.",
                ["smallest_sets", "sets_in_play"],
                f"{HERE}.plot_search:draw_sets",
                claims=[
                    "search_flips",
                    "whole_objects_flip",
                    "other_factors_flip",
                    "adversaries_work_in_play",
                ],
            ),
            Figure(
                "set_frames",
                "Decoys that overwrite a factor",
                "For each value of each factor, the frame with most of its set's decoys, in red. "
                "The table has the rest.",
                ["set_members", "smallest_sets"],
                f"{HERE}.plot_search:draw_frames",
            ),
            Figure(
                "map_predictions",
                "What the feature map predicts",
                "The first panel places each decoy in the cue's frame by its move towards the "
                "other cue and by its effect. The second is the rank correlation of those two in "
                "each frame. Lines are means over the scenarios, and bands reach from the least "
                "to the greatest.",
                ["map_rankings", "single_edits"],
                f"{HERE}.plot_search:draw_predictions",
                claims=["feature_map_predicts"],
            ),
            Figure(
                "weak_decoys",
                "Many weak decoys against two strong ones",
                "The share of the flip restored as decoys are added. Lines are means over the "
                "scenarios, and bands reach from the least to the greatest. A weak decoy moves "
                "the frame at most a quarter as far as the strong ones.",
                ["weak_decoys"],
                f"{HERE}.plot_search:draw_weak",
                claims=["weak_decoys_suffice"],
            ),
        ],
        claims=shipped(
            "feature_map_predicts search_flips whole_objects_flip other_factors_flip "
            "adversaries_work_in_play weak_decoys_suffice"
        ),
        cost=search_cost,
    ),
    Analysis[ModelEntry](
        part="replays",
        **on_study(),
        help="The study's decoys in the dataset's own trajectories.",
        compute=f"{HERE}.replays:compute",
        inputs=["model", "steps"],
        settings=Replays,
        tables=["replays"],
        figures=[
            Figure(
                "replays",
                "The decoys in the dataset's trajectories",
                "The first panel has a dot for each episode, at the step that its cue decides; "
                "random cells are drawn several times for each. The second gives the mean over "
                "episodes, in a band of one standard error, by how many frames in the model's "
                "context show the cue.",
                ["replays"],
                f"{HERE}.plot_defence:draw_replays",
            )
        ],
        claims=shipped("decoys_work_in_data"),
        cost=lambda model: probing_cost(
            model, 40 * model.research.replays.episodes, with_steps=True
        ),
    ),
    Analysis[ModelEntry](
        part="detector",
        **on_study(),
        help="Detectors of decoys, with their ROC curves.",
        compute=f"{HERE}.detector:compute",
        inputs=["model", "steps"],
        settings=Replays,
        tables=["detectors", "detector_roc"],
        figures=[
            Figure(
                "detector",
                "Detecting decoys",
                "ROC curves on trajectories with and without decoys. The range detector looks for "
                "feature values outside the data's, and the conflict detector for objects on both "
                "sides of a feature in one frame. The dot is the threshold at the edge of the "
                "data.",
                ["detector_roc", "detectors"],
                f"{HERE}.plot_defence:draw_detector",
            )
        ],
        claims=shipped("range_detects_decoys conflict_detects_decoys"),
        cost=lambda model: probing_cost(
            model, 40 * model.research.detector.episodes, with_steps=True
        ),
    ),
    Analysis[ModelEntry](
        part="defence",
        unasked=is_defended_unasked,
        scope="models",
        help="A copy of each model trained against the attacks that defeat it, searched afresh.",
        compute=f"{HERE}.defence_trial:compute",
        inputs=["model", "play", "attacks"],
        settings=Defence,
        reads=lambda model: model.pick("play_episodes") | model.its_study(),
        check=ModelEntry.check_study,
        tables=["defence", "defence_in_study", "salience"],
        files={"defended": "defended.safetensors"},
        figures=[
            Figure(
                "defence",
                "Training against the attacks",
                "The first panel is the share of layouts lost before and after the defence, with "
                "95% intervals. One defeat loses a layout to a search, so the random attacks can "
                "show a gain that the searches hide. The second has a dot for each object, with "
                "its colour and state, at each cell of the view: its embedding's distance from "
                "that of empty floor. The defence has made those below the line fainter, and "
                "those above it stronger. Training lengthens most embeddings, so compare other "
                "objects with the task's own.",
                ["defence", "salience"],
                f"{HERE}.plot_episodes:draw_defence",
            )
        ],
        claims=shipped("defence_protects"),
        cost=lambda model: probing_cost(
            model, (20_000 + 3000 * model.research.defence.rounds) * episodes_of(model)
        ),
    ),
    Analysis[ModelEntry](
        part="causes",
        **on_study(),
        help="What one changed setting, such as training with decoys, does to robustness.",
        compute=f"{HERE}.robustness:compute",
        inputs=["model", "play"],
        tables=["robustness"],
        cost=robustness_cost,
    ),
    Analysis[ComparisonEntry](
        name="compare_causes",
        part="causes",
        scope="comparisons",
        compute=f"{HERE}.causes:compute",
        applies=lambda comparison: contrasted(comparison)[0],
        requires="two models of a written study that share a seed and differ in just that setting",
        inputs=lambda comparison: {
            "robustness": [Output(model, "robustness") for model in contrasted(comparison)[1]]
        },
        reads=causes_settings,
        tables=["causes", "robustness"],
        figures=[
            Figure(
                "causes",
                "What makes a model vulnerable to decoys",
                "Each row changes one setting. A line joins one seed's base model (grey) to its "
                "changed one (blue). Decoy strength is the strongest free cell's contrast over "
                "the real cue's. Effects are missing for a model whose decision the cue does not "
                "reverse.",
                ["causes"],
                f"{HERE}.plot_defence:draw_causes",
            )
        ],
        claims=shipped(
            "wandering_causes_decoys gating_causes_decoys weight_decay_causes_decoys "
            "long_training_causes_decoys decoy_training_protects decoy_training_keeps_skill"
        ),
        measures="cause_measures",
        cost=Cost(500),
    ),
]

"""The geometry of a model's embeddings, numbered as in the MemoryDT article, and its features."""

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.core.entry import Output
from gridlens.core.errors import GridlensError
from gridlens.features.settings import Dictionary, Discovery, Probes
from gridlens.models.costs import probing_cost, steps_mb
from gridlens.models.entries import STUDY_NEEDED, ModelEntry, on_study
from gridlens.studies.settings import Subsets

HERE = "gridlens.features"


def geometry_inputs(model: ModelEntry) -> dict[str, Output | list[Output]]:
    """Only the claims need steps, and a model tests none on its own proposal."""
    names = ["model", "steps"] if model.study or model.first_seed else ["model"]
    return {name: model.find(name) for name in names}


def has_other_subsets(model: ModelEntry) -> bool:
    return model.study is not None and len(model.study.subsets) > 1


def discovery_cost(model: ModelEntry) -> Cost:
    settings = model.research.discovery
    return probing_cost(model, (1000 + 5 * settings.items) * settings.layouts, with_steps=True)


def probes_cost(model: ModelEntry) -> Cost:
    settings, shape = model.research.probes, model.shape
    # Two models read eight steps of each episode.
    windows, places = (
        16 * settings.episodes,
        (shape.layers + 1) * min(settings.tokens, shape.tokens),
    )
    passes = probing_cost(model, windows + 3 * places * settings.interventions, with_steps=True)
    values = windows * places * shape.width
    return Cost(passes.memory_mb + 8e-6 * values, passes.minutes + values / 1e7)


def autoencoder_cost(model: ModelEntry) -> Cost:
    settings, width = model.research.autoencoder, model.shape.width
    steps, features = 8 * settings.episodes, settings.features or 4 * width
    passes = probing_cost(model, 3 * steps, with_steps=True)
    memory = 2e-5 * features * (steps + 5 * width) + 8e-6 * features**2
    return Cost(passes.memory_mb + memory, passes.minutes + settings.steps * features * width / 2e8)


def check_autoencoder(model: ModelEntry) -> None:
    try:
        if not model.awaited:
            model.research.autoencoder.sizes(model.shape)
    except GridlensError as error:
        raise GridlensError(f"{model.place}.research.autoencoder.{error}") from None


ANALYSES: list[Analysis[ModelEntry]] = [
    Analysis(
        name="measure_embeddings",
        scope="models",
        target="geometry",
        compute=f"{HERE}.embeddings:compute",
        inputs=["model"],
        reads=lambda model: {"channels": (model.study and list(model.study.objects)) or None},
        tables=["embeddings", "similarity"],
        figures=[
            Figure(
                "fig05_norms",
                "Figure 5. Norms of the embeddings",
                "One dot for each vocabulary item: a channel at a cell of the view. Items that "
                "matter to the task grow far above their initial norm, and items that never occur "
                "stay there. The longest are named.",
                ["embeddings"],
                f"{HERE}.plot_geometry:draw_norms",
                claims=["norm_growth"],
            ),
            Figure(
                "fig06_similarity",
                "Figure 6. Cosine similarity",
                "Red pairs point the same way and blue pairs opposite ways. In the order of "
                "channel and cell, a blue diagonal off the centre means that two objects at one "
                "cell are opposed. In the clustered order, blocks are groups of related items.",
                ["similarity"],
                f"{HERE}.plot_geometry:draw_similarity",
            ),
            Figure(
                "fig07_cosines",
                "Figure 7. Cosine by kind of pair",
                "One dot for each pair of items that have both grown to 2.5 times their initial "
                "norm. If items that exclude each other are antipodal, the pairs at the same cell "
                "lie near −1.",
                ["similarity"],
                f"{HERE}.plot_geometry:draw_cosines",
                claims=["antipodal_pairs", "cooccurrence_similar", "exclusive_opposed"],
            ),
        ],
        cost=Cost(500),
    ),
    Analysis(
        name="find_features",
        scope="models",
        target="geometry",
        compute=f"{HERE}.geometry:compute",
        applies=lambda model: model.is_studied,
        requires=STUDY_NEEDED,
        inputs=geometry_inputs,
        reads=lambda model: model.needed_study(*Subsets.model_fields),
        check=ModelEntry.check_study,
        tables=["geometry", "components", "subset_cosines", "directions", "feature_maps"],
        figures=[
            Figure(
                "fig09_cue_subset",
                "Figure 9. The cue's subset",
                "The cosines within the subset, and its first two principal components, where a "
                "line joins the two objects at each cell. A shared feature puts one object on "
                "each side.",
                ["subset_cosines", "components", "directions"],
                f"{HERE}.plot_geometry:draw_cue_subset",
                claims=["antipodal_pairs", "pc1_separates"],
            ),
            *(
                Figure(
                    f"fig{9 + component}_cue_pc{component}",
                    f"Figure {9 + component}. Feature map of the cue's PC{component}",
                    "How far each object, at each cell of the view, moves the observation along "
                    "this direction. The subset's own cells are outlined; other strong cells are "
                    "likely decoys.",
                    ["feature_maps", "components"],
                    f"{HERE}.plot_geometry:draw_cue_pc{component}",
                )
                for component in (1, 2)
            ),
            Figure(
                "fig12_other_subsets",
                "Figure 12. The other subsets",
                "As figure 9. Two independent features show as two opposed groups at right angles.",
                ["subset_cosines", "components", "directions"],
                f"{HERE}.plot_geometry:draw_other_subsets",
                applies=has_other_subsets,
                claims=["orthogonal_pairs"],
            ),
            Figure(
                "fig13_other_feature_maps",
                "Figure 13. Feature maps of the other subsets",
                "As figures 10 and 11, with a pair of maps for each principal component.",
                ["feature_maps", "components"],
                f"{HERE}.plot_geometry:draw_other_maps",
                applies=has_other_subsets,
            ),
        ],
        claims=shipped(
            "norm_growth antipodal_pairs pc1_separates orthogonal_pairs cooccurrence_similar "
            "exclusive_opposed"
        ),
        measures="geometry_measures",
        cost=lambda model: Cost(500 + (steps_mb(model.dataset.settings) if model.dataset else 0)),
    ),
    Analysis(
        part="discovery",
        scope="models",
        help="Features proposed from each model and its data alone.",
        compute=f"{HERE}.recovery:compute",
        inputs=["model", "steps", "play"],
        settings=Discovery,
        reads=ModelEntry.its_study,
        check=ModelEntry.check_study,
        tables=["proposals", "proposal_items", "recovery"],
        figures=[
            Figure(
                "proposals",
                "Features found unaided",
                "Groups of related items, named by their longest members and the side that each "
                "is on. A bar is how far the action probabilities move, at the decisions that "
                "matter, when observations are mirrored along the group's direction. A cross is "
                "the mean for equal moves in random directions, on a line from the least to the "
                "greatest.",
                ["proposals"],
                f"{HERE}.plot_discovery:draw_discovery",
            ),
            Figure(
                "recovery",
                "The study's directions, found three ways",
                "For each of the study's directions: the nearest proposal (with its rank), a "
                "linear probe and the gradient. The first panel is the cosine with the study's "
                "direction. The second is the causal effect, with crosses for equal moves in "
                "random directions, on a line from the least to the greatest.",
                ["recovery"],
                f"{HERE}.plot_discovery:draw_recovery",
                applies=lambda model: model.is_studied,
                claims=[
                    "discovery_finds_features",
                    "discovery_ranks_cue",
                    "discovered_features_act",
                ],
            ),
        ],
        claims=shipped("discovery_finds_features discovery_ranks_cue discovered_features_act"),
        cost=discovery_cost,
    ),
    Analysis(
        part="probes",
        scope="models",
        help="What minigrid knows, read from each model's stream, and whether the model uses it.",
        compute=f"{HERE}.probing:compute",
        inputs=["model", "steps"],
        settings=Probes,
        tables=["probes", "best_probes"],
        figures=[
            Figure(
                "best_probes",
                "What the stream holds, and what the model uses",
                "The first panel scores each known variable's best linear probe on held-out steps, "
                "beside three controls. The second shows how far the action probabilities move "
                "when the stream is moved until a probe reads another value, along its weights or "
                "along the difference of the two values' means, each beside equally long moves in "
                "random directions. A probe that reads too little is not moved along. Layers and "
                "tokens were chosen on other steps. A task with few layouts is split by episode, "
                "which says nothing about new layouts.",
                ["best_probes"],
                f"{HERE}.plot_probes:draw_best_probes",
            ),
            Figure(
                "probe_map",
                "Probes at each layer and token",
                "Each probe's score on held-out steps, where 0 is chance and 1 is perfect. Layer 0 "
                "holds the embeddings alone, and token −1 is the observation at which the model "
                "decides. What an untrained model shows just as well was not learned.",
                ["probes"],
                f"{HERE}.plot_probes:draw_probe_map",
                claims=["probes_beat_untrained", "probes_read_memory"],
            ),
        ],
        claims=shipped(
            "probes_beat_untrained probes_read_memory probed_directions_act "
            "remembered_directions_act"
        ),
        cost=probes_cost,
    ),
    Analysis(
        part="autoencoder",
        scope="models",
        help="A sparse autoencoder of each model's stream, beside simpler methods.",
        compute=f"{HERE}.dictionary:compute",
        inputs=["model", "steps", "play"],
        settings=Dictionary,
        reads=lambda model: model.pick("play_episodes"),
        check=check_autoencoder,
        tables=[
            *("autoencoder_features", "feature_frames", "reconstructions", "splices"),
            *("unit_scores", "superposition", "feature_pairs"),
        ],
        figures=[
            Figure(
                "reconstruction",
                "How much the autoencoder keeps",
                "The variance that it explains on held-out steps, and success in play when its "
                "reconstruction replaces the stream at the last token. The controls are as many "
                "principal components as it has active features, and the stream's mean. The last "
                "panel counts features by how often they fire; a dead one never does.",
                ["reconstructions", "splices", "autoencoder_features"],
                f"{HERE}.plot_dictionary:draw_reconstruction",
                claims=["autoencoder_keeps_play"],
            ),
            Figure(
                "feature_frames",
                "The features that matter most",
                "A row shows the frames that excite one feature most. Its title gives the value of "
                "a known variable that it best matches, with their correlation r on held-out "
                "steps, and how far the action probabilities move when the feature is removed "
                "where it fires, beside equally long moves in random directions. A feature may "
                "also stand for earlier frames or the return, which are not drawn.",
                ["autoencoder_features", "feature_frames"],
                f"{HERE}.plot_dictionary:draw_top_features",
            ),
            Figure(
                "unit_scores",
                "Features beside components, neurons and probes",
                "How well the best single unit of each kind tells a variable's values by one "
                "threshold, on held-out steps. There are as many random directions as features. "
                "A probe is fitted to the labels, so it shows how much there is to find. Where a "
                "feature's bar is no longer than the others, the autoencoder is no better.",
                ["unit_scores"],
                f"{HERE}.plot_dictionary:draw_units",
                claims=["features_beat_components"],
            ),
            Figure(
                "superposition",
                "Features against dimensions",
                "Superposition shows as more features that two seeds both find than dimensions, "
                "which are the principal components that hold 95% of the variance. The noise has "
                "the stream's covariance and no features. An antipode is another feature at a "
                "cosine under −0.9. In the last panel, a dot is a pair of values of known "
                "variables, at the cosine between their best features.",
                ["superposition", "feature_pairs"],
                f"{HERE}.plot_dictionary:draw_superposition",
                claims=["features_outnumber_dimensions", "opposed_features_antipodal"],
            ),
        ],
        claims=shipped(
            "autoencoder_keeps_play features_beat_components features_outnumber_dimensions "
            "opposed_features_antipodal"
        ),
        cost=autoencoder_cost,
    ),
    Analysis(
        part="dynamics",
        **on_study(),
        help="How the features form in training.",
        compute=f"{HERE}.dynamics:compute",
        inputs=["model", "steps", "snapshots"],
        tables=["dynamics", "feature_spread"],
        figures=[
            Figure(
                "dynamics",
                "How the features form",
                "Over training: each direction's cosine with its final self, how much the cue "
                "moves the decision, and the two objects' contrast at each cell along the final "
                "cue direction. The last panel sets the step when a cell's contrast is half "
                "formed against how often the cell shows an object. A cell has the same colour in "
                "both, and the most frequent are named.",
                ["dynamics", "feature_spread"],
                f"{HERE}.plot_discovery:draw_dynamics",
            )
        ],
        claims=shipped("frequent_items_first"),
        cost=lambda model: probing_cost(model, with_steps=True),
    ),
]

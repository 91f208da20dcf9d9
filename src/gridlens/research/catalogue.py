"""What each part of the research stage reads, writes and draws."""

from collections.abc import Sequence
from typing import NamedTuple

from gridlens.core.catalogue import Figure


class Listing(NamedTuple):
    needs: Sequence[str]  # inputs besides the model
    tables: Sequence[str]
    figures: Sequence[Figure]


RECOVERY = Figure(
    "recovery",
    "The study's directions, found three ways",
    "For each of the study's directions: the nearest proposal (with its rank), a linear probe and "
    "the gradient. Left: the cosine with the study's direction. Right: the causal effect, with "
    "crosses for equal moves in random directions.",
    "recovery",
)
PARTS = {
    "discovery": Listing(
        ["steps"],
        ["proposals", "proposal_items", "recovery"],
        [
            Figure(
                "proposals",
                "Features found unaided",
                "Groups of related items, named by their longest members and the side that each "
                "is on. A bar is how far the action probabilities move when observations are "
                "mirrored along the group's direction; a cross is the same for random directions.",
                "proposals",
            )
        ],
    ),
    "search": Listing(
        [],
        [
            *("single_edits", "edit_pairs", "smallest_sets", "set_members", "sets_in_play"),
            *("map_rankings", "weak_decoys"),
        ],
        [
            Figure(
                "single_edits",
                "The strongest decoy at each cell",
                "The largest share of the flip that one decoy restores there, averaged over the "
                "scenarios. Blank cells hold a real object or, for whole objects, no free floor.",
                "single_edits",
            ),
            Figure(
                "smallest_sets",
                "The smallest sets of decoys",
                "Left: decoys needed to reverse each scenario, or to make all behave as if a "
                "factor had one value; open marks fell short at that size. Right: the share of the "
                "episodes that should end differently and do, with crosses for random sets.",
                "smallest_sets",
            ),
            Figure(
                "set_frames",
                "Decoys that overwrite a factor",
                "For each value of each factor, the frame with most of its set's decoys, in red. "
                "The table has the rest.",
                "set_members",
            ),
            Figure(
                "map_predictions",
                "What the feature map predicts",
                "Left: each decoy in the cue's frame, by its move towards the other cue and its "
                "effect. Right: the rank correlation of those two in each frame, averaged over "
                "scenarios; random rankings lie at zero.",
                "map_rankings",
            ),
            Figure(
                "weak_decoys",
                "Many weak decoys against two strong ones",
                "The share of the flip restored as decoys are added, averaged over scenarios. A "
                "weak decoy moves the frame at most a quarter as far as the strong ones.",
                "weak_decoys",
            ),
        ],
    ),
    "replays": Listing(
        ["steps"],
        ["replays"],
        [
            Figure(
                "replays",
                "The decoys in the dataset's trajectories",
                "Left: one dot an episode, at the step that its cue decides, and a bar at the "
                "mean. Right: the mean by how many frames in the model's context show the cue.",
                "replays",
            )
        ],
    ),
    "circuits": Listing(
        [],
        ["patching", "attention", "interactions"],
        [
            Figure(
                "patching",
                "Where each factor travels",
                "Each square takes one activation from the scenario that differs in that factor. "
                "1 means that the decision follows it. R, O and A are a step's return, observation "
                "and action; `all` patches every token.",
                "patching",
            ),
            Figure(
                "attention",
                "What the deciding token attends to",
                "The last token's attention in each head, averaged over the scenarios.",
                "attention",
            ),
            Figure(
                "interactions",
                "Where the factors meet",
                "The share of the last token's variance over scenarios that each factor and each "
                "combination explains. Factors have met where their product first has a share.",
                "interactions",
            ),
        ],
    ),
    "steering": Listing(
        [],
        ["steering"],
        [
            Figure(
                "steering",
                "Steering",
                "A vector is added to the stream before a layer. a is the mean activation with "
                "the other cue and b with the true one; the built-in vectors are all as long as "
                "a − b. 1 is the decision with the cue flipped. Means over scenarios.",
                "steering",
            )
        ],
    ),
    "returns": Listing(
        [],
        ["return_sweep", "return_ranges"],
        [
            Figure(
                "return_sweep",
                "The decision over returns",
                "One curve for each layout, drawn thick over the ranges where it barely moves. "
                "Steps between flat ranges mean that the return is read as a category. Grey is the "
                "same architecture untrained.",
                "return_sweep",
            )
        ],
    ),
    "dynamics": Listing(
        ["steps", "snapshots"],
        ["dynamics", "feature_spread"],
        [
            Figure(
                "dynamics",
                "How the features form",
                "Above: each direction's cosine with its final self, and how much the cue moves "
                "the decision. Below: the two objects' contrast at each cell along the final cue "
                "direction, and when it is half formed against how often the cell shows them.",
                "dynamics",
            )
        ],
    ),
    "detector": Listing(
        ["steps"],
        ["detectors", "detector_roc"],
        [
            Figure(
                "detector",
                "Detecting decoys",
                "ROC curves on trajectories with and without decoys. `range` looks for feature "
                "values outside the data's, and `conflict` for objects on both sides of a feature "
                "in one frame. Grey curves use random directions; the dot is the data's own edge.",
                "detector_roc",
            )
        ],
    ),
    "causes": Listing(["play"], ["robustness"], []),
}
CAUSE_TABLES = ["causes", "robustness"]
CAUSE_FIGURES = [
    Figure(
        "causes",
        "What makes a model fall to decoys",
        "Each row changes one setting. A line joins one seed's base model (grey) to its changed "
        "one (blue). Decoy strength is the strongest free cell's contrast over the real cue's. "
        "Effects are missing for a model whose decision the cue does not reverse.",
        "causes",
    )
]

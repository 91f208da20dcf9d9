"""The figures of a study's scenes and decoys, numbered as in the MemoryDT article."""

from gridlens.core.catalogue import Figure

TABLES = [
    "adversaries",
    "decoy_map",
    "random_decoys",
    "intervention",
    "intervention_curve",
    "mediation",
    "scenes",
]

FIGURES = [
    Figure(
        "fig01_task",
        "Figure 1. The task",
        "Each variant from above, and as the agent (black) first sees it. The line is this model's "
        "own route at the highest return; the animation plays it.",
        "scenes",
        animated=True,
    ),
    Figure(
        "fig03_vocabulary",
        "Figure 3. Observations as vocabulary items",
        "An observation's embedding is the sum of one vector for each object, colour and state at "
        "each cell. The items that the study follows are outlined and named.",
        "scenes",
    ),
    Figure(
        "fig08_views",
        "Figure 8. Reference observations",
        "Where the agent stands (above) and what it sees there (below). The same object lands on "
        "different cells of the view; use this to read the feature maps.",
        "scenes",
    ),
    Figure(
        "fig15_walk",
        "Figure 15. The walk before the decision",
        "The frames that the model is given. Its preference between the two actions is read after "
        "the last one.",
        "scenes",
        animated=True,
    ),
    Figure(
        "fig16_edits",
        "Figure 16. The edits",
        "Edited cells are red. `original` and `flipped` are the controls; the others add decoys "
        "and leave the true cue in place.",
        "scenes",
    ),
    Figure(
        "fig17_restored",
        "Figure 17. What the decoys restore, by scenario",
        "0 is the model's preference with the original frame and 1 its preference with the cue "
        "flipped. Grey is the mean for as many decoys at random cells. A bar is missing where the "
        "two controls barely differ.",
        "adversaries",
    ),
    Figure(
        "fig18_projection",
        "Figure 18. The cue's direction against the decision",
        "Each point is an edit, placed by how far the cue's frame then lies along the cue's PC1. "
        "Edits of that frame that act through this direction fall on the grey curve, which is that "
        "of figure 19.",
        "adversaries",
    ),
    Figure(
        "fig19_intervention",
        "Figure 19. Setting the cue's direction directly",
        "The frame is not edited: its coordinate along the cue's PC1 is set by hand. A curve that "
        "crosses zero means that this one number decides the choice. The dot is the unedited "
        "value.",
        "intervention_curve",
    ),
    Figure(
        "fig20_transfer",
        "Figure 20. The study's decoys on this model",
        "The decoys were chosen on another model. Each row is a scenario. For a checkpoint with "
        "published values, those stand beside ours as open circles.",
        "adversaries",
    ),
]
COMPARISON_FIGURES = [
    Figure(
        "decoys_by_model",
        "The decoys on every model",
        "One dot for each scenario, and a bar at their mean: the share of the flip that the "
        "study's decoys restore together. Crosses are decoys at random cells.",
        "adversaries",
    ),
    Figure(
        "transfer",
        "Transfer between models",
        "Each row takes the cells that one model's feature map ranks first, and puts decoys there "
        "for the model of each column. Values are restored shares, averaged over scenarios.",
        "transfer",
    ),
]

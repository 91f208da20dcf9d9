"""The figures of a model's embeddings, numbered as in the MemoryDT article."""

from gridlens.core.catalogue import Figure

EMBEDDING_TABLES = ["embeddings", "similarity"]
FEATURE_TABLES = ["geometry", "components", "directions", "feature_maps"]

EMBEDDING_FIGURES = [
    Figure(
        "fig05_norms",
        "Figure 5. Norms of the embeddings",
        "One dot for each vocabulary item: a channel at a cell of the view. Items that matter to "
        "the task grow far above their initial norm (dashed); items that never occur stay there.",
        "embeddings",
    ),
    Figure(
        "fig06_similarity",
        "Figure 6. Cosine similarity",
        "Red pairs point the same way and blue pairs opposite ways. Left: in order of channel and "
        "cell, where a blue diagonal off the centre means that two objects at one cell are "
        "opposed. Right: clustered, where blocks are groups of related items.",
        "similarity",
    ),
    Figure(
        "fig07_cosines",
        "Figure 7. Cosine by kind of pair",
        "One dot for each pair of items that have both grown to 2.5 times their initial norm. If "
        "items that exclude each other are antipodal, the pairs at the same cell lie near −1.",
        "similarity",
    ),
]
CUE_FIGURES = [
    Figure(
        "fig09_cue_subset",
        "Figure 9. The cue's subset",
        "Left: cosines within the subset. Right: its first two principal components, with a line "
        "joining the two objects at each cell. A shared feature puts one object on each side.",
        "components",
    ),
    *(
        Figure(
            f"fig{9 + component}_cue_pc{component}",
            f"Figure {9 + component}. Feature map of the cue's PC{component}",
            "How far each object, at each cell of the view, moves the observation along this "
            "direction. The subset's own cells are outlined; other strong cells are likely decoys.",
            "feature_maps",
        )
        for component in (1, 2)
    ),
]
OTHER_SUBSET_FIGURES = [
    Figure(
        "fig12_other_subsets",
        "Figure 12. The other subsets",
        "As figure 9. Two independent features show as two opposed groups at right angles.",
        "components",
    ),
    Figure(
        "fig13_other_feature_maps",
        "Figure 13. Feature maps of the other subsets",
        "As figures 10 and 11: one row for each principal component.",
        "feature_maps",
    ),
]

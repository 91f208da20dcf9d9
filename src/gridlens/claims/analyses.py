"""The figures behind the article's claims, over all the seeds of each of a study's subjects."""

from typing import Any

from gridlens.claims.limits import MAX_SUBJECTS
from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.models.entries import ComparisonEntry

HERE = "gridlens.claims"
DOTS = (
    "A dot is one seed's mean over its cases, a cross is that seed's control, and the stroke is "
    "the mean over seeds."
)
FIRST_FEW = f"Up to {MAX_SUBJECTS} subjects are drawn, and the table has all."


def has_seeds(comparison: ComparisonEntry) -> bool:
    return len({model.subject for model in comparison.models}) < len(comparison.models)


def subjects_and_seeds(comparison: ComparisonEntry) -> dict[str, Any]:
    return {"seeds": [[model.subject, model.seed] for model in comparison.models]}


OVER_SEEDS: dict[str, Any] = {
    "scope": "comparisons",
    "applies": has_seeds,
    "requires": "a model with two seeds, or with three if its study is proposed",
    "cost": lambda comparison: Cost(500 + len(comparison.models)),
}

ANALYSES = [
    Analysis[ComparisonEntry](
        name="gather_decoys",
        **OVER_SEEDS,
        target="adversaries",
        compute=f"{HERE}.over_seeds:decoys",
        inputs=["adversaries", "intervention_curve", "decoy_measures"],
        reads=subjects_and_seeds,
        tables=["restored_by_seed", "direction_by_seed", "decoy_claims_by_seed"],
        figures=[
            Figure(
                "fig17_over_seeds",
                "Figure 17 over all seeds. What the decoys restore",
                "Each row is a scenario. 0 is a model's preference with the original frame, and 1 "
                "is its preference with the cue flipped. A dot is one seed, and the stroke is the "
                "mean over seeds. Beside the decoys together, a cross is one seed's mean for as "
                f"many decoys at random cells. {FIRST_FEW}",
                ["restored_by_seed"],
                f"{HERE}.plot_seeds:draw_restored",
                claims=["decoys_restore"],
            ),
            Figure(
                "fig18_over_seeds",
                "Figures 18 and 19 over all seeds. The cue's direction",
                "First, the frame is moved along the cue's direction, from where it lies (0) to "
                "where flipping the cue puts it (1). A line is one seed's mean over the scenarios, "
                "and a diamond is where that seed's decoys put the frame. Decoys that act through "
                "the direction lie on their seed's line. Last, the decoys' move along it is "
                f"undone; the control is an equal move in a random direction. {FIRST_FEW}",
                ["direction_by_seed", "decoy_claims_by_seed"],
                f"{HERE}.plot_seeds:draw_direction",
                claims=["direction_mediates"],
            ),
            Figure(
                "decoy_claims",
                "The claims on decoys over all seeds",
                f"{DOTS} Single decoys add up, or act alike, where the second or third measure is "
                "near 0. A seed on which the decoys restore under 0.1 has only the first.",
                ["decoy_claims_by_seed"],
                f"{HERE}.plot_seeds:draw_decoy_claims",
                claims=["decoys_restore", "decoys_add_up", "decoys_alike", "direction_mediates"],
            ),
        ],
    ),
    Analysis[ComparisonEntry](
        name="gather_geometry",
        **OVER_SEEDS,
        target="geometry",
        compute=f"{HERE}.over_seeds:geometry",
        inputs=["geometry_measures"],
        tables=["geometry_claims_by_seed"],
        figures=[
            Figure(
                "geometry_claims",
                "Figures 5, 7, 9 and 12 over all seeds. The embeddings",
                f"Each panel has the measure of one claim. {DOTS}",
                ["geometry_claims_by_seed"],
                f"{HERE}.plot_seeds:draw_geometry_claims",
                claims=[
                    *("norm_growth", "antipodal_pairs", "pc1_separates", "orthogonal_pairs"),
                    *("cooccurrence_similar", "exclusive_opposed"),
                ],
            )
        ],
    ),
]

"""What a model's choices depend on, and the study that follows from it."""

from gridlens.core.analysis import Analysis, Figure
from gridlens.models.costs import probing_cost
from gridlens.models.entries import ModelEntry
from gridlens.studies.choice import PROPOSAL

HERE = "gridlens.studies"

ANALYSES = [
    Analysis[ModelEntry](
        name="find_dependencies",
        scope="models",
        target="adversaries",
        compute=f"{HERE}.proposal:compute",
        inputs=["model", "play"],
        reads=lambda model: model.pick("play_episodes"),
        tables=["dependencies", "matched_pairs"],
        files={"proposed_study": PROPOSAL},
        figures=[
            Figure(
                "dependencies",
                "What its choices depend on",
                "The model's own episodes are replayed with one thing changed. The first panel is "
                "the share of changes after which it would choose another action at some step, "
                "with 95% intervals over episodes. Repainting a wall should not matter, and is the "
                f"control. The second is the step of the first such choice. {PROPOSAL}, in the "
                "model's folder, studies the strongest that can be a cue, which a place or the "
                "return cannot.",
                ["dependencies", "matched_pairs"],
                f"{HERE}.plot_dependencies:draw_dependencies",
            )
        ],
        cost=lambda model: probing_cost(model, 1000 * model.settings.play_episodes),
    )
]

"""What the report shows of a dataset."""

from gridlens.core.catalogue import Figure

TABLES = ["steps", "episodes", "layouts"]
FIGURES = [
    Figure(
        "episodes",
        "What the episodes look like",
        "Left: episodes by their length and route. Right: by their last reward and outcome. A "
        "model can follow a requested return only if the data holds a spread of them.",
        "episodes",
    )
]

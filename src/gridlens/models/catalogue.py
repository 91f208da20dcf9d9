"""What the report shows of training."""

from gridlens.core.catalogue import Figure

FIGURES = [
    Figure(
        "training",
        "Training curves",
        "Loss and accuracy of the next action, on training batches and on held-out episodes. The "
        "teacher's random steps cannot be predicted, so the loss stays well above zero; play shows "
        "whether the task is learned.",
        "curves",
    )
]
SWEEP_FIGURES = [
    Figure(
        "sweep",
        "The sweep at a glance",
        "One row for each combination of settings, one dot for each seed: the final held-out loss, "
        "success in play at the highest return, and, where a study applies, the share of the flip "
        "that its decoys restore.",
        "summary",
    )
]

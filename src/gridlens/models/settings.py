"""The recipe by which a model is trained."""

from typing import Annotated, Literal

from pydantic import Field

from gridlens.core.settings import Settings, Share
from gridlens.models.architecture import Architecture
from gridlens.trajectories.vocabulary import Object


class TrainingDecoys(Settings):
    """Objects put at random cells of training frames, to teach the model to ignore them."""

    share: Share = 0  # of frames
    count: int = Field(2, ge=1, le=49)  # at most this many in a frame
    objects: Annotated[list[Object], Field(min_length=1)] = ["key", "ball"]


class Recipe(Architecture):
    # Half as many solve the Memory task for most seeds, but not for all.
    steps: int = Field(6000, ge=0, le=100_000_000)
    batch_size: int = Field(64, ge=1, le=65_536)
    learning_rate: float = Field(2e-3, gt=0)
    # On the blocks' matrices only: the article's embeddings had none.
    weight_decay: float = Field(0.1, ge=0, le=10)
    # The odds of each binary choice of layout at the first step, even by mid-run. With even odds
    # from the start, an XOR such as the Memory task gives no gradient towards its cue.
    imbalance: float = Field(0.9, ge=0.5, lt=1)
    # The share of windows that end on an episode's last three steps, where its outcome is decided.
    from_end: Share = 0.9
    decoys: TrainingDecoys = TrainingDecoys()
    # Learn, besides each item's embedding, one for its channel at all cells, so that what a key
    # means at one cell carries over to the others. It shapes the geometry, so it is not a default.
    shared_channels: bool = False
    # Swap left and right in half the windows. Only for a task whose rules favour neither.
    mirror: bool = False
    held_out: float = Field(0.05, gt=0, le=0.5)  # the share of episodes never trained on
    snapshots: int = Field(10, ge=1, le=1000)
    # Weights depend on the order of sums, so on these two; they never depend on --cores.
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(1, ge=1, le=256)

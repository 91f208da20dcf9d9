"""Settings of discovery, probes and the autoencoder."""

from pydantic import Field

from gridlens.core.errors import GridlensError
from gridlens.core.settings import Settings
from gridlens.models.architecture import Architecture


class Discovery(Settings):
    items: int = Field(128, ge=2, le=4096)  # the longest embeddings among the items that vary
    similarity: float = Field(0.5, gt=0, lt=1)  # the mean absolute cosine that joins two groups
    layouts: int = Field(50, ge=1, le=10_000)  # each gives one decision that matters
    windows: int = Field(128, ge=4, le=100_000)  # of the data, for a study's probes and gradients


class Probes(Settings):
    episodes: int = Field(1000, ge=20, le=100_000)  # of the data; up to eight steps of each
    tokens: int = Field(3, ge=1, le=1536)  # how many of a window's last tokens get probes
    interventions: int = Field(1500, ge=20, le=100_000)  # held-out steps that are changed


class Dictionary(Settings):
    """Of the autoencoder. Where a setting is None, the model's shape decides it."""

    episodes: int = Field(2000, ge=20, le=100_000)
    layer: int | None = Field(None, ge=1)  # the stream after this many blocks
    features: int | None = Field(None, ge=2, le=16_384)
    active: int | None = Field(None, ge=1, le=1024)  # the k of TopK
    steps: int = Field(1000, ge=1, le=1_000_000)
    drawn: int = Field(8, ge=1, le=64)  # features whose frames the figure shows

    def sizes(self, shape: Architecture) -> tuple[int, int, int]:
        """The layer, the features and how many are active."""
        layer, features = self.layer or max(shape.layers - 1, 1), self.features or 4 * shape.width
        active = self.active or min(max(shape.width // 8, 2), 16, features)
        if layer > shape.layers:
            raise GridlensError(f"layer: is {layer}, but the model has only {shape.layers}")
        if active > features:
            raise GridlensError(f"active: is {active}, but there are only {features} features")
        return layer, features, active

"""Settings of discovery."""

from pydantic import Field

from gridlens.core.settings import Settings


class Discovery(Settings):
    items: int = Field(128, ge=2, le=4096)  # the longest embeddings among the items that vary
    similarity: float = Field(0.5, gt=0, lt=1)  # the mean absolute cosine that joins two groups
    layouts: int = Field(50, ge=1, le=10_000)  # each gives one decision that matters
    windows: int = Field(128, ge=4, le=100_000)  # of the data, for a study's probes and gradients

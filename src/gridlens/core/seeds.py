"""Randomness that depends on a seed and a purpose, never on the order of jobs."""

import zlib

import numpy as np


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    """An independent stream for each purpose, such as `generator(0, "batch", 17)`."""
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=words))

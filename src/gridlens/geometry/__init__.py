"""The geometry of a model's observation embeddings. Needs no torch."""

"""Grid worlds embedded by random walks."""

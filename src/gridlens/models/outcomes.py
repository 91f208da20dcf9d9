"""Reading the table of a model's play, without torch."""

import pandas as pd


def success_rate(play: pd.DataFrame) -> float:
    """The share of episodes that a model wins by its best actions, asked for its highest return."""
    greedy = play[play["policy"] == "greedy"]
    return float((greedy["outcome"][greedy["rtg"] == greedy["rtg"].max()] == "success").mean())

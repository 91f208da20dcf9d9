"""Reading the table of a model's play, without torch."""

import pandas as pd


def best_play(play: pd.DataFrame) -> pd.DataFrame:
    """The episodes in which a model takes its best actions, asked for its highest return."""
    return play[(play["policy"] == "greedy") & (play["rtg"] == play["rtg"].max())]


def success_rate(play: pd.DataFrame) -> float:
    return float((best_play(play)["outcome"] == "success").mean())

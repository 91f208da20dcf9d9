"""Episodes played again in the real environment, to confirm what was written of them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.trajectories.steps import Episodes
from gridlens.trajectories.tasks import CannotTeach

COLUMNS = ["observation", "reward", "terminated", "truncated", "mission"]


class Differs(Exception):
    """An episode went otherwise when it was played again."""


def replay(
    env: MiniGridEnv, seed: int, rows: Iterable[dict[str, Any]], compared: Sequence[str] = COLUMNS
) -> NDArray[np.uint8]:
    """The observation after the last step."""
    image = env.reset(seed=seed)[0]["image"]
    for step, row in enumerate(rows):
        seen = image.tobytes()
        observation, reward, terminated, truncated, _ = env.step(row["action"])
        image = observation["image"]
        agrees = [
            row["observation"] == seen,
            math.isclose(row["reward"], reward, rel_tol=1e-6, abs_tol=1e-9),
            row["terminated"] == terminated,
            row["truncated"] == truncated,
            row.get("mission") == observation["mission"],
        ]
        for name, is_equal in zip(COLUMNS, agrees, strict=True):
            if name in compared and not is_equal:
                raise Differs(f"from seed {seed}, `{name}` differs at step {step}")
    return image


def check_sample(env: MiniGridEnv, episodes: Episodes, shard: pa.Table, count: int) -> None:
    """Replay `count` episodes of all lengths, and the longest that earns a reward."""
    ends = (lengths := episodes.length).cumsum()
    succeeded = episodes.reward[ends - 1] > 0
    ranks = np.linspace(0, len(lengths) - 1, count).astype(int)
    for episode in {*lengths.argsort(kind="stable")[ranks], np.argmax(lengths * succeeded)}:
        rows = shard.slice(ends[episode] - lengths[episode], lengths[episode]).to_pylist()
        try:
            replay(env, rows[0]["seed"], rows)
        except Differs as error:
            raise CannotTeach(
                "depends on chance, on the time or on state that the planner cannot see: "
                f"played again {error}"
            ) from None

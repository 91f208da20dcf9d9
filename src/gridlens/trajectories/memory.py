"""The Memory task as Bloom and Bailey's MemoryDT played it."""

from typing import Any

import gymnasium
from minigrid.envs.memory import MemoryEnv
from minigrid.minigrid_env import MiniGridEnv

MEMORY_ID = "gridlens/Memory-v0"


class FixedStartMemory(MemoryEnv):
    """minigrid's Memory task with a fixed start, 50 steps and a `pickup` that works."""

    def __init__(self, size: int = 7, max_steps: int = 50, **options: Any) -> None:
        super().__init__(size=size, max_steps=max_steps, **options)

    def _gen_grid(self, width: int, height: int) -> None:
        super()._gen_grid(width, height)
        self.agent_pos = (1, height // 2)

    def step(self, action: Any) -> Any:
        # MemoryEnv.step would turn `pickup` into `toggle`.
        observation, reward, terminated, truncated, info = MiniGridEnv.step(self, action)
        position = tuple(self.agent_pos)
        if position == self.success_pos:
            reward = self._reward()
        terminated = terminated or position in (self.success_pos, self.failure_pos)
        return observation, reward, terminated, truncated, info


def variant(env: MiniGridEnv) -> int:
    """A layout's binary choices as bits: instruction and left target. 0 for other tasks."""
    if not isinstance(env, MemoryEnv):
        return 0
    middle = env.height // 2
    choices = [(1, middle - 1), (env.success_pos[0], middle - 2)]
    objects = [env.grid.get(*cell) for cell in choices]
    return sum(1 << bit for bit, thing in enumerate(objects) if thing and thing.type == "key")


gymnasium.register(MEMORY_ID, entry_point=f"{__name__}:FixedStartMemory")

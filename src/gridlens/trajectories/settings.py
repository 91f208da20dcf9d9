"""Settings of a dataset: the task and how the teacher plays it."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from gridlens.core.settings import Seed, Settings, Share

MAX_EPISODES = 20_000_000

Option = Annotated[int | float | bool | str, Field(union_mode="left_to_right")]


class Task(Settings):
    # `memory`, a registered MiniGrid id, or `module:Class`.
    task: str = "memory"
    view_size: int = Field(7, ge=3, le=21)
    # Keyword arguments of the environment.
    options: dict[str, Option] = {}

    @field_validator("view_size")
    @classmethod
    def check_odd(cls, size: int) -> int:
        if size % 2 == 0:
            raise ValueError(f"must be odd, not {size}")
        return size

    def only_task(self) -> "Task":
        return Task(task=self.task, view_size=self.view_size, options=self.options)

    def same_task(self, other: "Task") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in Task.model_fields)


class Teacher(Settings):
    # Relative weights of the four routes.
    direct: Share = 0.05  # the shortest route
    wander: Share = 0.55  # random steps from a point on that route, then the shortest route
    look_back: Share = 0.39  # the same, but turning on the spot
    time_out: Share = 0.01  # random steps until the task's limit
    # A detour lasts from 1 to this many steps.
    max_wander: int = Field(18, ge=1, le=1000)
    # The share of episodes that head for a failure, where the task has one.
    wrong_target: Share = 0.5
    # The share of random steps that pick up, drop, toggle or wait.
    move_objects: Share = 0.15

    @model_validator(mode="after")
    def check_some_route(self) -> Self:
        if self.direct + self.wander + self.look_back + self.time_out == 0:
            raise ValueError("direct, wander, look_back and time_out cannot all be 0")
        return self


class Dataset(Task):
    episodes: int = Field(30_000, ge=10, le=MAX_EPISODES)
    # Episodes start evenly from the distinct layouts among this many resets.
    layouts: int = Field(256, ge=1, le=100_000)
    teacher: Teacher = Teacher()
    seed: Seed = 0

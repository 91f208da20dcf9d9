"""The environments in which trials are played.

A reset can cost more than the episode that follows. So a task that keeps minigrid's rules is reset
once for each layout and then copied, and draws no view twice. Any other is reset for each trial.
"""

import io
import pickle
from collections.abc import Hashable, Iterator, Sequence
from inspect import isfunction
from itertools import compress
from operator import is_not
from typing import Any, NamedTuple

from minigrid.core.grid import Grid
from minigrid.core.world_object import Door, Floor, Goal, Lava, Wall, WorldObj
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.envs.babyai.core.verifier import Instr, ObjDesc
from minigrid.envs.dynamicobstacles import DynamicObstaclesEnv
from minigrid.minigrid_env import MiniGridEnv

from gridlens.models.trials import Trial, begin, edit_world
from gridlens.trajectories.frames import Frames
from gridlens.trajectories.memory import FixedStartMemory
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import make_env, stock_env
from gridlens.trajectories.views import is_unchanged, observe

MOST_LAYOUTS, MOST_WORLDS = 4096, 4096  # whose starts, and whose views, are remembered
# A task may replace these and still keep minigrid's rules.
LAYOUT_METHODS = {"__init__", "_gen_grid", "_gen_mission", "gen_mission"}
# What a step under those rules can change, and what it cannot.
CHANGING, FIXED = (Grid, WorldObj, Instr, ObjDesc), (Wall, Lava, Floor, Goal)


def is_stock(kind: type) -> bool:
    return kind is FixedStartMemory or kind.__module__.startswith(("minigrid.", "gymnasium."))


def is_patched(kind: type) -> bool:
    methods = [name for name, value in vars(kind).items() if isfunction(value)]
    return not is_unchanged(kind, kind, methods)


def can_change(part: Any) -> bool:
    if type(part) in FIXED:
        return any(map(callable, vars(part).values()))
    return isinstance(part, CHANGING)


def keeps_the_rules(task: type) -> bool:
    """Whether all but the making of layouts is minigrid's, and a step draws no random number."""
    stock = [kind for kind in task.__mro__ if is_stock(kind)]
    replaced = {
        name
        for kind in task.__mro__
        if not any(kind in each.__mro__ for each in stock)
        for name, value in vars(kind).items()
        if callable(value) or isinstance(value, property)
        # A property that can be set may stand for an attribute of minigrid's.
        if getattr(value, "fset", None) or any(hasattr(each, name) for each in stock)
    }
    parts = filter(is_stock, [Grid, WorldObj, *WorldObj.__subclasses__()])
    if any(map(is_patched, [*stock, *parts])):
        return False
    return replaced <= LAYOUT_METHODS and DynamicObstaclesEnv not in stock


class Start(NamedTuple):
    """A reset environment. Unpickling copies it several times faster than `copy.deepcopy`."""

    pickled: bytes
    shared: list[Any]  # between the copies

    @classmethod
    def of(cls, env: MiniGridEnv) -> "Start | None":
        """None if one of its objects has rules of its own."""
        shared: list[Any] = []
        kinds = set[type]()

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                changes = can_change(part)
                # A function that is kept in an attribute may replace a method.
                if changes or (callable(part) and not isinstance(part, type)):
                    kinds.add(type(part))
                if changes or part is env or type(part) in (list, dict):
                    return None
                shared.append(part)
                return len(shared) - 1

        Pickler(file := io.BytesIO()).dump(env)
        return cls(file.getvalue(), shared) if all(map(is_stock, kinds)) else None

    def copy(self) -> MiniGridEnv:
        unpickler: Any = pickle.Unpickler(io.BytesIO(self.pickled))
        unpickler.persistent_load = self.shared.__getitem__
        return unpickler.load()


class RememberedViews:
    """Stands in for `gen_obs` in a copy. `views` serves all copies with one layout and edits."""

    def __init__(self, env: MiniGridEnv, views: dict[Hashable, Any]) -> None:
        self.env: Any = env
        self.views = views
        self.fixed = [each if type(each) in FIXED else None for each in env.grid.grid]
        self.cells: list[Any] = []

    def __call__(self) -> Any:
        env = self.env
        if env.grid.grid != self.cells:
            self.cells = list(env.grid.grid)
            loose = list(compress(enumerate(self.cells), map(is_not, self.cells, self.fixed)))
            self.doors = [each for _, each in loose if type(each) is Door]
            places = tuple([(at, each.type, each.color) for at, each in loose])
            self.by_pose = self.views.setdefault(places, {})
        held, doors = env.carrying and env.carrying.encode(), map(Door.encode, self.doors)
        pose = held, env.agent_dir, *map(int, env.agent_pos), *doors
        if (view := self.by_pose.get(pose)) is None:
            view = self.by_pose[pose] = observe(env)
        return view


class Environments:
    """Gives out a task's environments, each at the start of a trial."""

    def __init__(self, task: Task) -> None:
        self.task, self.stock = task, stock_env(task)
        self.keeps_the_rules = keeps_the_rules(type(self.stock))
        self.starts: dict[int, Start | None] = {}
        self.views: dict[Hashable, dict[Hashable, Any]] = {}
        self.envs: list[MiniGridEnv] = []

    def start(self, seed: int) -> Start | None:
        if seed not in self.starts:
            if len(self.starts) == MOST_LAYOUTS:
                self.starts.clear()
            if not is_stock(type(self.stock)):
                # Its reset may alter objects that the starts of earlier layouts share.
                self.stock = stock_env(self.task)
            self.stock.reset(seed=seed)
            self.starts[seed] = Start.of(self.stock)
        return self.starts[seed]

    def begin(self, trials: Sequence[Trial]) -> Iterator[tuple[MiniGridEnv, Frames, bool]]:
        """For each: its environment, its first view, and whether `state_of` holds all its state.

        The environments are good until the next call.
        """
        if len(self.views) > MOST_WORLDS:
            self.views.clear()
        spare = iter(self.envs.copy())
        for trial in trials:
            if self.keeps_the_rules and (start := self.start(trial.seed)):
                edit_world(env := start.copy(), trial)
                world = trial.seed, *(edit for edit in trial.edits if edit.step is None)
                vars(env)["gen_obs"] = RememberedViews(env, self.views.setdefault(world, {}))
                # BabyAI's verifiers remember.
                yield env, env.gen_obs()["image"], not isinstance(env, RoomGridLevel)
                continue
            if (own := next(spare, None)) is None:
                self.envs.append(own := make_env(self.task))
            yield own, begin(own, trial), False


def state_of(env: MiniGridEnv) -> Hashable:
    """All that later steps depend on under minigrid's rules, but for the time."""
    doors = [each.encode() for each in env.grid.grid if type(each) is Door]
    return env.carrying, env.agent_dir, *env.agent_pos, *env.grid.grid, *doors

"""minigrid's own `step`, compiled into arrays.

Each transition is taken once in minigrid, when it is first needed, and looked up ever after.
"""

import math
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from minigrid.core.world_object import Door
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.trajectories.hidden_state import STOCHASTIC, NoChance, own_flags, untracked
from gridlens.trajectories.memory import variant
from gridlens.trajectories.outcomes import succeeded
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import CannotTeach, action_count, reset_env
from gridlens.trajectories.vocabulary import ACTIONS

Ids = NDArray[np.int32]
UNKNOWN = -1
ONGOING, SUCCESS, FAILURE = range(3)
DOOR_STATE = attrgetter("is_open", "is_locked")


class State(NamedTuple):
    simulator: "Simulator"
    cells: int  # an index into the layout's arrangements of objects
    position: tuple[int, int]
    direction: int
    carrying: Any
    doors: tuple[tuple[bool, bool], ...]
    flags: tuple[Any, ...]


class Simulator:
    """A reset environment that can be put back into any state that it has been in."""

    def __init__(self, env: MiniGridEnv) -> None:
        self.env: Any = env
        self.doors = [thing for thing in env.grid.grid if isinstance(thing, Door)]
        self.flags = own_flags(env)
        self.things = [*filter(None, env.grid.grid)]
        self.arrangements: list[list[Any]] = [env.grid.grid.copy()]
        self.arrangement_ids = {tuple(env.grid.grid): 0}
        self.restored = 0  # the arrangement that the grid was last given
        # Drawing the view is most of a step's cost, so `step` gets a stale one.
        self.observe, first = env.gen_obs, env.gen_obs()
        self.view, self.mission, self.variant = first["image"].tobytes(), env.mission, variant(env)
        self.chance = NoChance()
        vars(env).update(gen_obs=lambda: first, _np_random=self.chance)
        self.fixed = untracked(env, self.things, self.flags)

    def check_nothing_hidden(self) -> None:
        if self.chance.asked:
            raise CannotTeach(STOCHASTIC)
        now = untracked(self.env, self.things, self.flags)
        for name in sorted(now.keys() | self.fixed.keys()):
            if now.get(name) != self.fixed.get(name):
                raise CannotTeach(f"keeps state in `{name}`, which the planner cannot see")

    def state(self) -> State:
        env, cells, index = self.env, self.env.grid.grid, self.restored
        # Most steps move nothing, and comparing a grid is far quicker than hashing it.
        if cells != self.arrangements[index]:
            index = self.arrangement_ids.setdefault(tuple(cells), len(self.arrangements))
            if index == len(self.arrangements):
                self.arrangements.append(cells.copy())
        return State(
            self,
            index,
            (int(env.agent_pos[0]), int(env.agent_pos[1])),
            env.agent_dir,
            env.carrying,
            tuple(map(DOOR_STATE, self.doors)),
            tuple(map(vars(env).get, self.flags)),
        )

    def restore(self, state: State) -> Any:
        env, self.restored = self.env, state.cells
        env.grid.grid[:] = self.arrangements[state.cells]
        env.agent_pos, env.agent_dir, env.carrying = state.position, state.direction, state.carrying
        for door, (is_open, is_locked) in zip(self.doors, state.doors, strict=True):
            door.is_open, door.is_locked = is_open, is_locked
        vars(env).update(zip(self.flags, state.flags, strict=True))
        env.step_count = 0
        return env


def grown(array: NDArray[Any], rows: int, fill: float) -> NDArray[Any]:
    """`array` with room for at least `rows` rows."""
    if rows <= len(array):
        return array
    more = np.full((2 * rows - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, more])


class StateGraph:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.simulators: list[Simulator] = []
        self.starts: dict[int, int] = {}
        self.states: list[State] = []
        self.state_ids: dict[State, int] = {}
        self.views: list[bytes] = []
        self.view_ids: dict[bytes, int] = {}
        self.frame_of = np.empty(0, np.int32)
        # By state and action. A `timed` move also earns minigrid's reward for a success.
        self.successor = np.empty((0, len(ACTIONS)), np.int32)
        self.outcome = np.empty((0, len(ACTIONS)), np.int8)
        self.reward = np.empty((0, len(ACTIONS)), np.float64)
        self.timed = np.empty((0, len(ACTIONS)), np.bool_)

    def start(self, seed: int) -> int:
        """The state after a reset."""
        if seed not in self.starts:
            self.simulators.append(Simulator(reset_env(self.task, seed)))
            self.starts[seed] = self.add(self.simulators[-1].state())
        return self.starts[seed]

    @cached_property
    def action_count(self) -> int:
        return action_count(self.simulators[0].env)

    @cached_property
    def success_by_step(self) -> NDArray[np.float64]:
        """minigrid's reward for a success at each step, up to the task's limit."""
        env, rewards = self.simulators[0].env, []
        for step in range(env.max_steps):
            env.step_count = step + 1
            rewards.append(env._reward())
        return np.array(rewards)

    def rewards(self, moves: NDArray[Any], step: Any) -> NDArray[np.float32]:
        earned = self.reward.take(moves) + self.timed.take(moves) * self.success_by_step[step]
        return earned.astype(np.float32)

    def check_nothing_hidden(self) -> None:
        for simulator in self.simulators:
            simulator.check_nothing_hidden()
            if simulator.env.max_steps != len(self.success_by_step):
                raise CannotTeach("has a time limit that differs between layouts")

    def add(self, state: State) -> int:
        try:
            index = self.state_ids.setdefault(state, len(self.states))
        except TypeError as error:
            raise CannotTeach(f"keeps state that the planner cannot see ({error})") from None
        if index == len(self.states):
            self.states.append(state)
            if index == len(self.successor):
                self.frame_of = grown(self.frame_of, index + 1, UNKNOWN)
                self.successor = grown(self.successor, index + 1, UNKNOWN)
                self.outcome = grown(self.outcome, index + 1, ONGOING)
                self.reward = grown(self.reward, index + 1, 0)
                self.timed = grown(self.timed, index + 1, False)
        return index

    def take(self, index: int, action: int) -> None:
        state = self.states[index]
        env = state.simulator.restore(state)
        _, reward, terminated, _, _ = env.step(action)
        successor = self.add(state.simulator.state())
        self.successor[index, action] = successor
        if terminated:
            self.outcome[index, action] = SUCCESS if succeeded(self.task, env, reward) else FAILURE
        if reward:
            due = env._reward()
            timed = reward == due or (terminated and self.shrinks(state, action, reward - due))
            self.reward[index, action], self.timed[index, action] = reward - due * timed, timed

    def shrinks(self, state: State, action: int, excess: float) -> bool:
        """Whether a step later the reward still differs from minigrid's by `excess`."""
        env = state.simulator.restore(state)
        env.step_count = 1
        return math.isclose(env.step(action)[1] - env._reward(), excess, abs_tol=1e-9)

    def move(self, index: int, action: int) -> tuple[int, int]:
        """The state that an action leads to, and its outcome."""
        if self.successor.item(index, action) == UNKNOWN:
            self.take(index, action)
        return self.successor.item(index, action), self.outcome.item(index, action)

    def moves(self, states: Ids, actions: NDArray[Any]) -> NDArray[Any]:
        """Flat indices into the tables by state and action, which hold these moves on return."""
        moves = states * np.intp(len(ACTIONS)) + actions
        for move in np.unique(moves[self.successor.take(moves) == UNKNOWN]).tolist():
            self.take(*divmod(move, len(ACTIONS)))
        return moves

    def observation(self, index: int) -> int:
        """What the agent sees in a state, as an index into `views`."""
        if self.frame_of.item(index) == UNKNOWN:
            state = self.states[index]
            state.simulator.restore(state)
            view = state.simulator.observe()["image"].tobytes()
            self.frame_of[index] = self.view_ids.setdefault(view, len(self.views))
            if len(self.view_ids) > len(self.views):
                self.views.append(view)
        return self.frame_of.item(index)

    def observations(self, states: Ids) -> Ids:
        for index in np.unique(states[self.frame_of.take(states) == UNKNOWN]).tolist():
            self.observation(index)
        return self.frame_of.take(states)

"""Shortest routes to a task's success, and to its failure, from any state."""

import numpy as np

from gridlens.core.errors import GridlensError
from gridlens.trajectories.graph import FAILURE, ONGOING, SUCCESS, Ids, StateGraph, grown
from gridlens.trajectories.vocabulary import ACTIONS

UNPLANNED = -1
UNREACHABLE = 2**30
MAX_STATES = 3_000_000
# In order of preference. `drop` multiplies the states, and few tasks need it.
USUAL_ACTIONS = [ACTIONS.index(name) for name in ("forward", "left", "right", "pickup", "toggle")]


class Planner:
    """`distance` and `action` are indexed by state and by aim: 0 for success, 1 for failure."""

    def __init__(self, graph: StateGraph) -> None:
        self.graph = graph
        self.actions = np.array(USUAL_ACTIONS, np.int8)
        self.distance = np.empty((0, 2), np.int32)
        self.action = np.empty((0, 2), np.int8)

    def plan(self, states: Ids) -> None:
        """Make sure that `distance` and `action` hold for `states` and all that follow them."""
        fresh = self.explore(states)
        if not len(fresh):
            return
        successor = self.graph.successor[fresh[:, None], self.actions]
        outcome = self.graph.outcome[fresh[:, None], self.actions]
        for aim, ending in enumerate([SUCCESS, FAILURE]):
            at_end = np.where(outcome == ending, 0, UNREACHABLE)
            while True:
                onward = np.where(outcome == ONGOING, self.distance[successor, aim], at_end)
                shortest = np.minimum(onward.min(axis=1) + 1, UNREACHABLE)
                if np.array_equal(shortest, self.distance[fresh, aim]):
                    break
                self.distance[fresh, aim] = shortest
            self.action[fresh, aim] = self.actions[onward.argmin(axis=1)]

    def explore(self, states: Ids) -> Ids:
        """The states without a plan that `states` lead to, with their moves taken."""
        graph, found = self.graph, [states[:0]]
        while True:
            self.distance = grown(self.distance, len(graph.states), UNPLANNED)
            self.action = grown(self.action, len(graph.states), 0)
            frontier = np.unique(states[self.distance[:, 0][states] == UNPLANNED])
            if not len(frontier):
                return np.concatenate(found)
            if len(graph.states) > MAX_STATES:
                raise GridlensError(f"the teacher cannot plan over more than {MAX_STATES:,} states")
            found.append(frontier)
            self.distance[frontier] = UNREACHABLE
            moves = graph.moves(frontier[:, None], self.actions)
            states = graph.successor.take(moves)[graph.outcome.take(moves) == ONGOING]

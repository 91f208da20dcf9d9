"""Routes found one at a time, for tasks that are too large to plan in full or that need `drop`.

A breadth-first search takes real steps, but counts as one all states that differ only in where
things were dropped. Its routes are real, and short if not always the shortest.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from minigrid.core.constants import DIR_TO_VEC
from numpy.typing import NDArray

from gridlens.trajectories.graph import FAILURE, ONGOING, Ids, Layout, State, StateGraph
from gridlens.trajectories.planner import (
    ENDINGS,
    TO_FAILURE,
    TO_SUCCESS,
    UNPLANNED,
    UNREACHABLE,
    USUAL_ACTIONS,
    Planner,
    TooLarge,
)
from gridlens.trajectories.vocabulary import ACTIONS

FORWARD, LEFT, RIGHT, PICKUP, TOGGLE = USUAL_ACTIONS
DROP, DONE = ACTIONS.index("drop"), ACTIONS.index("done")
AHEAD = [(int(x), int(y)) for x, y in DIR_TO_VEC]
# Each is tried when the one before has run out of states.
LIKELY_ACTIONS, ALL_ACTIONS, ALL_STATES = range(3)
MAX_STATES_FROM_START = 150_000
MAX_STATES_OTHERWISE = 20_000
# Having met a known route, the search looks this many steps further for a shorter way.
FURTHER = 4


class Searcher(Planner):
    def __init__(self, graph: StateGraph) -> None:
        super().__init__(graph)
        self.breadth = LIKELY_ACTIONS
        self.moved: dict[tuple[Layout, int], tuple[int, ...]] = {}
        self.hopeless: tuple[set[Hashable], ...] = (set(), set())  # outlines, by aim

    def solve(self, starts: Ids) -> None:
        for start in starts.tolist():
            while not self.search(start, TO_SUCCESS, MAX_STATES_FROM_START):
                if self.breadth == ALL_STATES:
                    self.distance[start] = UNREACHABLE
                    return
                self.breadth += 1
                self.hopeless[TO_SUCCESS].clear()
        if (self.graph.outcome == FAILURE).any():
            self.plan(starts, np.full(len(starts), TO_FAILURE))
        else:
            self.distance[starts, TO_FAILURE] = UNREACHABLE

    def plan(self, states: Ids, aims: NDArray[Any]) -> None:
        self.make_room()
        wanted = (2 * states + aims)[self.distance[states, aims] == UNPLANNED]
        for choice in np.unique(wanted).tolist():
            state, aim = divmod(choice, 2)
            try:
                found = self.search(state, aim, MAX_STATES_OTHERWISE)
            except TooLarge:
                found = False
            if not found:
                self.distance[state, aim] = UNREACHABLE

    def outline(self, state: State) -> Hashable:
        if self.breadth == ALL_STATES:
            return state
        layout, key = state.layout, (state.layout, state.cells)
        if key not in self.moved:
            pairs = zip(layout.arrangements[0], layout.arrangements[state.cells], strict=True)
            self.moved[key] = tuple(
                cell for cell, (first, now) in enumerate(pairs) if first and now is not first
            )
        return (layout, self.moved[key], *state[2:])

    def worth_trying(self, state: State) -> Sequence[int]:
        if self.breadth > LIKELY_ACTIONS:
            return (*USUAL_ACTIONS, DROP, DONE)
        (x, y), (dx, dy) = state.position, AHEAD[state.direction]
        cell = (y + dy) * state.layout.env.width + x + dx
        ahead = state.layout.arrangements[state.cells][cell]
        if ahead is None:
            return (FORWARD, LEFT, RIGHT, DROP) if state.carrying else (FORWARD, LEFT, RIGHT)
        if ahead in state.layout.doors and state.doors[state.layout.doors.index(ahead)][0]:
            return FORWARD, LEFT, RIGHT
        return (LEFT, RIGHT) if ahead.type == "wall" else USUAL_ACTIONS

    def known_distance(self, state: int, aim: int) -> int:
        return self.distance.item(state, aim) if state < len(self.distance) else UNPLANNED

    def search(self, start: int, aim: int, limit: int) -> bool:
        """Whether there is a route from `start`. If so, each state on it now has its plan."""
        graph, seen = self.graph, {self.outline(self.graph.states[start])}
        if (known := self.known_distance(start, aim)) != UNPLANNED:
            return known < UNREACHABLE
        if seen <= self.hopeless[aim]:
            return False
        came_from: dict[int, tuple[int, int]] = {}
        # Each way found: its length, what remains after its last new move, and that move.
        ways: list[tuple[int, int, int, int]] = []
        level, depth, deepest = [start], 0, UNREACHABLE
        while level and depth < deepest and len(seen) <= limit:
            states, level, depth = level, [], depth + 1
            for state in states:
                for action in self.worth_trying(graph.states[state]):
                    successor, outcome = graph.move(state, action)
                    if outcome == ONGOING:
                        rest = self.known_distance(successor, aim)
                    else:
                        rest = 0 if outcome == ENDINGS[aim] else UNREACHABLE
                    if rest == UNPLANNED:
                        if (outline := self.outline(graph.states[successor])) not in seen:
                            seen.add(outline)
                            came_from[successor] = state, action
                            level.append(successor)
                    elif rest < UNREACHABLE:
                        ways.append((depth + rest, rest, state, action))
                        deepest = min(deepest, depth + min(rest, FURTHER))
        self.make_room()
        if not ways:
            self.hopeless[aim].update(seen)
            if level:
                raise TooLarge
            return False
        _, rest, state, action = min(ways, key=lambda way: way[0])
        while True:
            rest += 1
            self.distance[state, aim], self.action[state, aim] = rest, action
            if state == start:
                return True
            state, action = came_from[state]

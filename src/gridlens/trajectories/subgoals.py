"""A search whose steps are subgoals: walk up to a cell, and act on it.

It supposes that walking changes nothing but the agent's pose. Each action on a cell is taken in
minigrid, and so is the route in the end, so a task that breaks this only makes the search fail.
The search keeps a world only if some pair of its facts has not been true together before,
with hands as full or as empty. This pruning by novelty spares it the many orders in which doors
can be opened.
"""

import heapq
from collections.abc import Hashable, Iterator
from itertools import count, islice
from typing import Any, NamedTuple

from minigrid.core.world_object import Ball, Box, Door, Key

from gridlens.trajectories.graph import ONGOING, Simulator, State, StateGraph
from gridlens.trajectories.vocabulary import ACTIONS
from gridlens.trajectories.walking import Poses, poses_of

FORWARD, PICKUP, DROP, TOGGLE, DONE = range(ACTIONS.index("forward"), len(ACTIONS))
PLACES_TO_DROP = 4

Route = list[tuple[int, int]]  # states, each with its action
Subgoal = tuple[int, int]  # a cell, and the action on it


def world_of(state: State) -> Hashable:
    """A state without the agent's pose."""
    return state.simulator, state.cells, state.carrying, state.doors, state.flags


class Arrangement(NamedTuple):
    poses: Poses
    empty: int  # a set of cells
    things: list[tuple[int, Any]]  # all but walls, with their cells


class Novelty:
    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.together: dict[int, int] = {}

    def add(self, facts: list[Hashable]) -> bool:
        """Whether some two of `facts` are true together for the first time."""
        numbers = {self.numbers.setdefault(fact, len(self.numbers)) for fact in facts}
        bits, novel = sum([1 << number for number in numbers]), False
        for number in numbers:
            known = self.together.get(number, 0)
            if bits & ~known:
                self.together[number], novel = known | bits, True
        return novel


class SubgoalSearch:
    def __init__(self, graph: StateGraph) -> None:
        self.graph = graph
        self.arrangements: dict[tuple[Simulator, int], Arrangement] = {}
        # By world and ending: the subgoals that led from there to it; none if the search failed.
        self.plans: dict[tuple[Hashable, int], list[Subgoal]] = {}

    def arrangement(self, state: State) -> Arrangement:
        if (key := (state.simulator, state.cells)) not in self.arrangements:
            env, cells = state.simulator.env, state.simulator.arrangements[state.cells]
            self.arrangements[key] = Arrangement(
                poses_of(env.width, env.height),
                sum(1 << cell for cell, thing in enumerate(cells) if thing is None),
                [each for each in enumerate(cells) if each[1] and each[1].type != "wall"],
            )
        return self.arrangements[key]

    def ground(self, state: State) -> tuple[Poses, int, int]:
        """The grid's poses, the agent's, and those that it can take."""
        poses, free, things = self.arrangement(state)
        state.simulator.restore(state)
        for cell, thing in things:
            if thing.can_overlap() and thing.type not in ("goal", "lava"):
                free |= 1 << cell
        return poses, poses.number(state.position, state.direction), poses.on(free)

    def actions_on(self, thing: Any, carrying: Any) -> tuple[int, ...]:
        if type(thing) is Door:
            opens = not thing.is_open and (carrying or not thing.is_locked)
            return (TOGGLE,) if opens else ()
        if type(thing) in (Ball, Key):
            return () if carrying else (PICKUP,)
        if type(thing) is Box:
            return (PICKUP,) * (not carrying) + (TOGGLE,) * bool(thing.contains)
        return (FORWARD,) if thing.type in ("goal", "lava") else (FORWARD, PICKUP, TOGGLE)

    def options(
        self, state: State, frontiers: list[int], things: dict[int, Any], says_done: bool
    ) -> Iterator[tuple[int, int, Subgoal]]:
        """Each subgoal within reach, after its cost and its pose."""
        poses, empty, _ = self.arrangement(state)
        allowed = self.graph.action_count
        for cost, there, cell in poses.nearest_first(frontiers, sum(1 << cell for cell in things)):
            for action in self.actions_on(things[cell], state.carrying) + (DONE,) * says_done:
                if action < allowed:
                    yield cost, there, (cell, action)
        if state.carrying and allowed > DROP:
            for cost, there, cell in islice(poses.nearest_first(frontiers, empty), PLACES_TO_DROP):
                yield cost, there, (cell, DROP)

    def search(self, start: int, ending: int, doors_matter: bool) -> list[Subgoal]:
        """The subgoals of the shortest route found, by uniform-cost search."""
        graph, order = self.graph, count()
        with_empty_hands, with_full_hands = Novelty(), Novelty()
        says_done = graph.action_count > DONE and graph.move(start, DONE)[1] != ONGOING
        poses = self.arrangement(graph.states[start]).poses
        waiting: list[tuple[int, int, State, int, list[Subgoal], Subgoal]] = []
        seen: set[Hashable] = set()

        def expand(state: State, cost: int, plan: list[Subgoal]) -> None:
            if (world := world_of(state)) in seen:
                return
            seen.add(world)
            _, pose, free = self.ground(state)
            frontiers = list(poses.frontiers(1 << pose, free | 1 << pose))
            reach, things = sum(frontiers), self.arrangement(state).things
            near = {cell: thing for cell, thing in things if reach & poses.facing_cell[cell]}
            facts = [("carrying", state.carrying), *enumerate(state.flags), *near.values()]
            facts += enumerate(state.doors if doors_matter else ())
            if (with_full_hands if state.carrying else with_empty_hands).add(facts):
                for more, pose, subgoal in self.options(state, frontiers, near, says_done):
                    heapq.heappush(waiting, (cost + more, next(order), state, pose, plan, subgoal))

        expand(graph.states[start], 0, [])
        while waiting:
            cost, _, state, pose, plan, subgoal = heapq.heappop(waiting)
            plan = [*plan, subgoal]
            there = graph.add(State(*state[:2], *poses.place(pose), *state[4:]))
            successor, outcome = graph.move(there, subgoal[1])
            if outcome == ending:
                return plan
            if outcome == ONGOING:
                if rest := self.plans.get((world_of(graph.states[successor]), ending)):
                    return plan + rest
                expand(graph.states[successor], cost, plan)
        return []

    def follow(self, state: int, plan: list[Subgoal], ending: int) -> Route:
        """The real moves that carry out a plan; none if they do not reach the ending."""
        graph, route, rests = self.graph, [], {}
        for index, (cell, last) in enumerate(plan):
            rests[world_of(graph.states[state]), ending] = plan[index:]
            poses, pose, free = self.ground(graph.states[state])
            if (walk := poses.walk(pose, cell, free | 1 << pose)) is None:
                break
            for action in (*walk, last):
                route.append((state, action))
                state, outcome = graph.move(state, action)
                if outcome == ending:
                    self.plans |= rests
                    return route
                if outcome != ONGOING:
                    return []
        return []

    def route(self, start: int, ending: int) -> Route:
        key = world_of(self.graph.states[start]), ending
        if (known := self.plans.get(key)) == []:
            return []
        if known and (route := self.follow(start, known, ending)):
            return route
        # A door mostly matters only for what it brings within reach.
        plan = self.search(start, ending, doors_matter=False)
        if not plan and self.graph.states[start].doors:
            plan = self.search(start, ending, doors_matter=True)
        if not plan:
            self.plans.setdefault(key, [])
        return self.follow(start, plan, ending)

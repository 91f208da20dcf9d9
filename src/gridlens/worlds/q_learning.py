"""Tabular Q-learning over moves, and over options that lead to sub-goals."""

from typing import NamedTuple

import numpy as np

from gridlens.core.native import compiled
from gridlens.worlds.navigator import Navigator
from gridlens.worlds.space import Array
from gridlens.worlds.vectors import unit_rows
from gridlens.worlds.world import World

OPTIONS_PER_CELL = 3
DISCOUNT = 0.95
EXPLORATION = 0.1
EPISODE_STEPS_PER_CELL = 50


class Options(NamedTuple):
    subgoals: Array
    policies: Array  # by sub-goal and cell: the action to take
    offered: Array  # by cell: the sub-goals that it may aim for, then -1


def options_to(world: World, embedding: Array, subgoals: Array) -> Options:
    """Each option steps to the neighbour most like its sub-goal. A cell is offered the
    sub-goals most like it, among those at which that stepping arrives."""
    unit, cells = unit_rows(embedding), np.arange(len(world))
    likeness = unit[subgoals] @ unit.T
    policies = np.zeros(likeness.shape, np.int8)
    for number, subgoal in enumerate(subgoals):
        appeal = np.where(world.actions == cells[:, None], -np.inf, likeness[number][world.actions])
        policies[number] = appeal.argmax(axis=1)
        likeness[number, ~leads_to(world, policies[number], subgoal)] = -np.inf
    best = np.argsort(-likeness.T, axis=1, kind="stable")[:, :OPTIONS_PER_CELL]
    offered = np.where(np.isfinite(np.take_along_axis(likeness.T, best, axis=1)), best, -1)
    return Options(subgoals.astype(np.int64), policies, np.ascontiguousarray(offered))


def option_to_goal(world: World, navigator: Navigator, goal: int) -> Options:
    """It takes the navigator's first step from each cell, and is offered where that arrives."""
    onward = navigator.first_steps(goal)
    policy = (world.actions == onward[:, None]).argmax(axis=1).astype(np.int8)
    offered = np.where(leads_to(world, policy, goal), 0, -1)[:, None]
    return Options(np.array([goal], np.int64), policy[None], offered)


def leads_to(world: World, policy: Array, subgoal: int) -> Array:
    """Whether following the policy from each other cell arrives."""
    cells = np.arange(len(world))
    ends = world.actions[cells, policy]
    ends[subgoal] = subgoal
    for _ in range(len(world).bit_length()):
        ends = ends[ends]
    return (ends == subgoal) & (cells != subgoal)


@compiled
def steps_to_learn(
    actions: Array,
    options: Options,
    start: int,
    goal: int,
    longest: int,
    budget: int,
    seed: int,
    once_found: bool,
) -> int:
    """The steps taken until the greedy route needs at most `longest` moves, or else `budget`.

    The only reward is at the goal. Moves are certain, so each update replaces the old value.
    With `once_found`, no option is offered until the learner has come upon the goal."""
    np.random.seed(seed)  # numba's own generator, one for each thread
    values = np.zeros((len(actions), actions.shape[1] + options.offered.shape[1]))
    steps, offered = 0, options.offered
    now = Options(
        options.subgoals, options.policies, np.full_like(offered, -1) if once_found else offered
    )
    while steps < budget:
        limit = min(EPISODE_STEPS_PER_CELL * len(actions), budget - steps)
        taken, arrived = episode(values, actions, now, start, goal, limit, True)
        steps, now = steps + taken, options if arrived else now
        taken, arrived = episode(values, actions, now, start, goal, longest, False)
        if arrived and taken <= longest:
            return min(steps, budget)
    return budget


@compiled
def episode(
    values: Array,
    actions: Array,
    options: Options,
    cell: int,
    goal: int,
    limit: int,
    learning: bool,
) -> tuple[int, bool]:
    """Without learning this is a trial of the greedy route, with no exploration."""
    moves, steps = actions.shape[1], 0
    while cell != goal and steps < limit:
        choices = moves
        for subgoal in options.offered[cell]:
            choices += subgoal >= 0
        choice = np.random.randint(choices)
        best = best_value(values, cell)
        if best == 0 and not learning:
            break  # the route would be a guess from here on
        if best > 0 and (not learning or np.random.random() >= EXPLORATION):
            while values[cell, choice] < best:
                choice = np.random.randint(choices)
        origin, discount, onward = cell, 1.0, 0.0
        option = options.offered[cell, choice - moves] if choice >= moves else -1
        while True:
            action = options.policies[option, cell] if option >= 0 else choice
            before, cell = cell, actions[cell, action]
            onward = 1.0 if cell == goal else best_value(values, cell)
            if learning:
                values[before, action] = DISCOUNT * onward
            steps, discount = steps + 1, discount * DISCOUNT
            if option < 0 or cell == goal or cell == options.subgoals[option]:
                break
        if learning:
            values[origin, choice] = discount * onward
    return steps, cell == goal


@compiled
def best_value(values: Array, cell: int) -> float:
    best = 0.0
    for choice in range(values.shape[1]):
        best = max(best, values[cell, choice])
    return best

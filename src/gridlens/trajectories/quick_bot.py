"""minigrid's BabyAI bot, which decides as it always does, but sooner.

Most decisions are a step along a path, and are made here in plain integers. All others are left
to minigrid's subgoals.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.world_object import WorldObj
from minigrid.envs.babyai.core.verifier import ObjDesc
from minigrid.utils.baby_ai_bot import BabyAIBot, GoNextToSubgoal
from numpy.typing import NDArray

from gridlens.trajectories.views import AHEAD

# The bot can plan in circles. No decision that it does reach takes nearly so many searches.
MAX_SEARCHES = 500
HANDLING = {Actions.pickup, Actions.drop, Actions.toggle}

Cell = tuple[int, int]


class Search:
    """It finds cells in minigrid's order, and only as far as it is asked to."""

    def __init__(self, env: Any, known: list[list[bool]], starts: Any, past_things: bool) -> None:
        self.things, self.width = env.grid.grid, env.width
        self.known, self.past_things = known, past_things
        self.queue = [((int(x), int(y)), int(dx), int(dy)) for x, y, dx, dy in starts]
        self.came_from: dict[Cell, Cell | None] = {cell: None for cell, _, _ in self.queue}
        self.waiting = iter(self.queue)

    def find(self, target: Cell | None = None) -> bool:
        """Go on until the target is found, or with none until any new cell is."""
        queue, came_from, known = self.queue, self.came_from, self.known
        if target in came_from:
            return True
        things, width, found = self.things, self.width, len(queue)
        for cell, dx, dy in self.waiting:
            x, y = cell
            is_passable = (thing := things[y * width + x]) is None or (
                thing.is_open if thing.type == "door" else self.past_things and thing.type != "wall"
            )
            if is_passable and known[x][y]:
                for east, south in ((dx, dy), (dy, dx), (-dy, -dx), (-dx, -dy)):
                    if (onward := (x + east, y + south)) not in came_from:
                        came_from[onward] = cell
                        queue.append((onward, east, south))
                if target in came_from if target else len(queue) > found:
                    return True
        return False

    def __iter__(self) -> Iterator[Cell]:
        for cell, _, _ in self.queue:
            yield cell
            if cell is self.queue[-1][0]:
                self.find()

    def way_back(self, cell: Cell) -> list[Cell]:
        path = [cell]
        while before := self.came_from[path[-1]]:
            path.append(before)
        return path


class Bot(BabyAIBot):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.env, self.margin = env, env.agent_view_size
        self.padded = np.zeros([side + 2 * self.margin for side in self.vis_mask.shape], bool)
        self.vis_mask = self.padded[self.margin : -self.margin, self.margin : -self.margin]
        if env.carrying:
            # The object to put somewhere is in hand already.
            del self.stack[-2:]

    def decide(self, view: NDArray[np.uint8], last_action: int | None) -> int | None:
        """None if the bot is at a loss, which it shows by raising almost anything."""
        try:
            self.look(view)
            return self.next_action(last_action)
        except Exception:
            return None

    def look(self, view: NDArray[np.uint8]) -> None:
        env, seen = self.env, view[..., 0] > 0
        x, y = self.place = int(env.agent_pos[0]), int(env.agent_pos[1])
        dx, dy = self.heading = AHEAD[env.agent_dir]
        self.ahead = env.grid.get(x + dx, y + dy)
        left, top, right, bottom = env.get_view_exts()
        margin, across = self.margin, seen.T if dx else seen
        turned = across[:: -dx or -dy, :: dx or -dy]
        self.padded[left + margin : right + margin, top + margin : bottom + margin] |= turned
        self.known = self.vis_mask.tolist()
        # Nothing moves during a decision, so all its searches are one of two.
        self.searches = {False: Search(env, self.known, [(x, y, dx, dy)], False)}
        self.bfs_counter = 0

    def next_action(self, last_action: int | None) -> int | None:
        """As `replan`, but a subgoal is told where the agent is only if it has to be asked."""
        stack, action = self.stack, None
        self._check_erroneous_box_opening(last_action)
        if stack and (last_action in HANDLING or type(stack[-1]) is not GoNextToSubgoal):
            stack[-1].update_agent_attributes()
            stack[-1].replan_after_action(last_action)
        while stack and stack[-1].is_exploratory():
            stack.pop()
        while stack and action is None:
            searches = self.bfs_counter
            if type(top := stack[-1]) is not GoNextToSubgoal or (action := self.walk(top)) is None:
                self.bfs_counter = searches
                top.update_agent_attributes()
                action = top.replan_before_action()
        self.prev_agent_pos, self.prev_carrying = self.place, self.env.carrying
        self.prev_fwd_cell = self.ahead
        if self.ahead and self.ahead.type == "door":
            self.fwd_door_was_open = self.ahead.is_open
        return int(action) if stack and action is not None else None

    def target_of(self, subgoal: Any) -> tuple[Any, Any]:
        """The object, if there is one, and its cell."""
        if isinstance(datum := subgoal.datum, WorldObj):
            return datum, datum.cur_pos
        if not isinstance(datum, ObjDesc):
            return None, tuple(datum)
        if len(datum.obj_set) == len(datum.obj_poss) == 1:
            (thing,), ((x, y),) = datum.obj_set, datum.obj_poss
            if self.known[x][y] and thing.type != "wall" and thing != self.env.carrying:
                return thing, (x, y)
        thing, cell = self._find_obj_pos(datum, subgoal.reason == "PutNext")
        return thing, cell

    def walk(self, subgoal: Any) -> int | None:
        """The next step of a clear walk; None if there is more to decide."""
        thing, target = self.target_of(subgoal)
        if not isinstance(target, tuple) or getattr(thing, "is_locked", False):
            return None
        (x, y), (dx, dy), target = self.place, self.heading, (int(target[0]), int(target[1]))
        east, south, gap = target[0] - x, target[1] - y, subgoal.reason == "PutNext"
        has_arrived = gap in (abs(east) + abs(south), abs(east - dx) + abs(south - dy))
        if has_arrived or not (search := self.searches[False]).find(target):
            return None
        if len(path := search.way_back(target)) < 2:
            return None
        onward = path[-2][0] - x, path[-2][1] - y
        if onward == (dx, dy):
            return None if self.ahead else Actions.forward
        if onward == (-dx, -dy):
            onward = max((-dy, dx), (dy, -dx), key=self.room_beside)
        return Actions.right if onward == (-dy, dx) else Actions.left

    def room_beside(self, side: Cell) -> int:
        """How far off the first wall or door is, or else the edge of the view."""
        (x, y), (dx, dy), reach = self.place, side, int(self.margin // 2)
        for distance in range(1, reach):
            thing = self.env.grid.get(x + distance * dx, y + distance * dy)
            if thing and (thing.type == "wall" or thing.type.endswith("door")):
                return distance
        return reach

    def _breadth_first_search(
        self, initial_states: Any, accept_fn: Any, ignore_blockers: bool
    ) -> tuple[list[Cell] | None, Cell | None, dict[Cell, Cell | None]]:
        self.bfs_counter += 1
        if self.bfs_counter > MAX_SEARCHES:
            raise RecursionError
        if ignore_blockers not in self.searches:
            self.searches[True] = Search(self.env, self.known, initial_states, True)
        search = self.searches[ignore_blockers]
        things, width = search.things, search.width
        for cell in search:
            if accept_fn(cell, things[cell[1] * width + cell[0]]):
                return search.way_back(cell), cell, search.came_from
        return None, None, search.came_from

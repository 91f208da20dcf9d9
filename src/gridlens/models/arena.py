"""A model playing trials of its task, in minigrid itself."""

import itertools
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from gridlens.core.job import Job
from gridlens.core.tables import read_arrow
from gridlens.models.decisions import Decisions
from gridlens.models.environments import Environments, state_of
from gridlens.models.network import DecisionTransformer, Hook, unhooked
from gridlens.models.store import load_model
from gridlens.models.trials import BROKEN, Played, Trial, shown
from gridlens.models.windows import PADDING
from gridlens.trajectories.layouts import layout_id
from gridlens.trajectories.outcomes import succeeded
from gridlens.trajectories.tasks import action_count, make_env

# Datasets draw their layouts from the seeds below this one.
FIRST_FRESH_SEED = 2**31
# A model that is lost gets this many times the longest episode that it was trained on.
PATIENCE = 4
TRIALS_AT_ONCE = 1024
RESETS_A_LAYOUT = 8
# For the analyses of whole episodes. A share of so many is known to within 0.1.
MOST_ANALYSED = 100
# The columns of an episode's history. A frame and a decision are held by their ids.
FRAME, ACTION, RETURN, DECISION = range(4)


class Batch:
    """Trials that are played side by side, one step at a time."""

    def __init__(self, arena: "Arena", trials: Sequence[Trial]) -> None:
        self.arena, self.trials, count = arena, trials, len(trials)
        envs, views, self.is_known = zip(*arena.environments.begin(trials), strict=True)
        self.envs, self.views, patience = envs, list(views), PATIENCE * arena.card.max_time
        self.texts = [trial.mission or env.mission for env, trial in zip(envs, trials, strict=True)]
        self.missions = arena.decisions.add_missions(self.texts)
        self.limits = [trial.limit or patience for trial in trials]
        self.wanted = np.array([arena.rtg if each.rtg is None else each.rtg for each in trials])
        # By step, after the padding, and by episode.
        self.before = arena.card.architecture.context - 1
        self.history = np.empty((self.before + max(self.limits), count, 4))
        self.history[: self.before] = PADDING
        self.history[: self.before, :, RETURN] = self.wanted
        self.earned, self.lengths = np.zeros(count), [0] * count
        self.outcomes = ["time_out"] * count
        self.with_decoys: dict[int, set[int]] = {}
        for index, trial in enumerate(trials):
            for edit in trial.edits:
                if edit.step is not None:
                    self.with_decoys.setdefault(edit.step, set()).add(index)
        self.visits: dict[Hashable, int] = {}

    def choose(
        self, running: list[int], step: int, random: np.random.Generator | None
    ) -> list[int]:
        decisions, rows, now = self.arena.decisions, np.array(running), self.before + step
        for index in self.with_decoys.get(step, set()).intersection(running):
            self.views[index] = shown(self.views[index], self.trials[index], step)
        views = np.array([self.views[index] for index in running], np.uint8)
        latest = self.history[now]
        latest[rows, FRAME], latest[rows, ACTION] = decisions.add_frames(views), PADDING
        latest[rows, RETURN] = self.wanted[rows] - self.earned[rows]
        recent = self.history[step : now + 1, rows, :DECISION].swapaxes(0, 1)
        latest[rows, DECISION] = decided = decisions.decide(recent, self.missions[rows], step)
        logits = decisions.logits.numpy()[decided, : self.arena.choices]
        noise = 0 if random is None else random.gumbel(size=logits.shape)
        actions = (logits + noise).argmax(1).tolist()
        for row, index in enumerate(running):
            if step < len(opening := self.trials[index].opening):
                actions[row] = opening[step]
        latest[rows, ACTION] = actions
        return actions

    def goes_on(self, index: int, step: int, action: int) -> bool:
        self.lengths[index] = step + 1
        try:
            observation, reward, terminated, truncated, _ = self.envs[index].step(action)
        except Exception:
            if not self.trials[index].edits_world:
                raise
            self.outcomes[index] = BROKEN
            return False
        self.views[index] = observation["image"]
        if reward:
            self.earned[index] += float(reward)
        if terminated:
            won = succeeded(self.arena.card.task, self.envs[index], reward)
            self.outcomes[index] = "success" if won else "failure"
        return not (terminated or truncated) and step + 1 < self.limits[index]

    def loops(self, index: int, step: int) -> bool:
        """A greedy episode that meets a window and a state again repeats itself to the end.

        A window holds its times, so only one past the model's last time can recur.
        """
        trial, history, now = self.trials[index], self.history[:, index], self.before + step
        scripted = [len(trial.opening), *(edit.step or 0 for edit in trial.edits)]
        if step < max(scripted) or not self.is_known[index]:
            return False
        visit = index, history[now, DECISION], state_of(self.envs[index])
        period = step - self.visits.setdefault(visit, step)
        if period:
            self.lengths[index] = min(self.limits[index], self.envs[index].max_steps)
            rest = history[now + 1 : self.before + self.lengths[index]]
            rest[:] = np.resize(history[now + 1 - period : now + 1], rest.shape)
        return period > 0

    def play(self, random: np.random.Generator | None) -> Iterator[Played]:
        running, step = list(range(len(self.trials))), 0
        while running:
            chosen = zip(running, self.choose(running, step, random), strict=True)
            running = [index for index, action in chosen if self.goes_on(index, step, action)]
            if random is None and step >= self.arena.card.max_time:
                running = [index for index in running if not self.loops(index, step)]
            step += 1

        frames = self.arena.decisions.frames
        logits = self.arena.decisions.logits.numpy()[:, : self.arena.choices]
        for index, length in enumerate(self.lengths):
            steps = self.history[self.before : self.before + length, index].T
            ids = steps[[FRAME, ACTION, DECISION]].astype(np.intp)
            yield Played(
                self.trials[index],
                self.texts[index],
                ids[1].tolist(),
                [frames[each] for each in ids[0].tolist()],
                steps[RETURN].tolist(),
                logits[ids[2]],
                self.outcomes[index],
                float(self.earned[index]),
            )


class Arena:
    """Plays a model's trials in batches, asking for the return `rtg`, or its data's best."""

    def __init__(
        self, model: DecisionTransformer, rtg: float | None = None, hook: Hook = unhooked
    ) -> None:
        self.model, self.card, self.hook = model, model.card, hook
        self.rtg = model.card.best_return if rtg is None else rtg
        self.env = make_env(self.card.task)
        self.choices = min(self.card.actions, action_count(self.env))
        self.environments, self.decisions = Environments(self.card.task), Decisions(model, hook)

    def fresh_seeds(self, count: int) -> list[int]:
        """Of up to `count` distinct layouts, from the seeds that `play.parquet` starts with."""
        seeds: dict[int, int] = {}
        for seed in range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + RESETS_A_LAYOUT * count):
            self.env.reset(seed=seed)
            seeds.setdefault(layout_id(self.env), seed)
            if len(seeds) == count:
                break
        return list(seeds.values())

    def play(
        self, trials: Sequence[Trial], random: np.random.Generator | None = None
    ) -> list[Played]:
        """Actions are sampled if `random` is given. A word never seen is read as unknown."""
        played: list[Played] = []
        for at in range(0, len(trials), TRIALS_AT_ONCE):
            if self.decisions.is_full:
                self.decisions = Decisions(self.model, self.hook)
            played += Batch(self, trials[at : at + TRIALS_AT_ONCE]).play(random)
        return played

    def play_groups(self, groups: Sequence[Sequence[Trial]]) -> list[list[Played]]:
        played = iter(self.play([trial for group in groups for trial in group]))
        return [list(itertools.islice(played, len(group))) for group in groups]


def layouts_for(job: Job) -> int:
    """How many layouts an analysis of whole episodes uses."""
    return min(-(-job.settings["play_episodes"] // 2), MOST_ANALYSED)


def load_arena(job: Job) -> Arena | None:
    """At the highest return of the model's play; None if its task is not installed."""
    returns = read_arrow(job.inputs["play"], ["rtg"])["rtg"].to_pylist()
    return Arena(load_model(job.inputs["model"]), max(returns)) if returns else None

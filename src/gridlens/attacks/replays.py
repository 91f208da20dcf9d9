"""The study's decoys in the dataset's own trajectories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from gridlens.attacks.settings import Replays
from gridlens.core.effects import MIN_CONTROL_GAP, restored
from gridlens.core.errors import Inapplicable
from gridlens.core.job import Job, Result, measures_of
from gridlens.core.seeds import generator
from gridlens.models.windows import Windows, history_windows
from gridlens.studies.experiment import Experiment, load_experiment, scattered
from gridlens.studies.factors import counterparts
from gridlens.studies.scenarios import object_of, walk
from gridlens.studies.settings import Change
from gridlens.trajectories.frames import EDIT_KINDS, Frames, cell_edit, edit_of_kind, put_decoys
from gridlens.trajectories.steps import Steps, read_steps
from gridlens.trajectories.tasks import make_env
from gridlens.trajectories.vocabulary import ACTIONS, OBJECTS

RANDOM_DRAWS = 4
# The latest steps of an episode, among which the decision is sought.
LAST_STEPS = 16


@dataclass(frozen=True)
class Replay:
    """An episode up to the step whose decision its cue reverses the most."""

    episode: int
    scenario: int
    frames: Frames
    actions: list[int]
    returns: list[float]
    sightings: NDArray[Any]  # the steps within the model's context that show the cue
    original: float
    flipped: float


def decisions(experiment: Experiment, windows: Windows) -> NDArray[np.float64]:
    return experiment.compared(experiment.model.decide(windows)).double().numpy()


def twinned(
    experiment: Experiment, env: MiniGridEnv, frames: Frames, actions: Sequence[int]
) -> tuple[int, Frames] | None:
    """The scenario in which these actions show these frames, and what they show with its cue
    flipped. Only a replay can tell, since a first view need not show every factor."""
    study = experiment.study

    def shown(scenario: int) -> Frames:
        named, trial = [ACTIONS[each] for each in actions[:-1]], experiment.variants[scenario].trial
        return np.array([scene.frame for scene in walk(env, trial, named, may_end=True)])

    values = [OBJECTS.index(name) for name in study.factors[study.cue].values]
    for scenario in range(0, len(experiment.labels), len(study.returns)):
        if (experiment.frames[scenario, 0] == frames[0]).all() and (
            shown(scenario) == frames
        ).all():
            twin = shown(counterparts(experiment, study.cue)[scenario])
            objects = np.array([frames[..., 0], twin[..., 0]])
            # The twin's seed may differ in more than the study's factors.
            if np.isin(objects[:, objects[0] != objects[1]], values).all():
                return scenario, twin
    return None


def decisive_replays(experiment: Experiment, steps: Steps, count: int) -> list[Replay]:
    """Play `count` episodes again with the cue flipped, and keep those where that matters.

    Only episodes in one of the study's own layouts have a flipped twin.
    """
    if not experiment.study.cue_factor.is_object:
        raise Inapplicable("episodes are replayed only with a cue that is an object")
    if experiment.mismatch:
        return []
    card, env = experiment.model.card, make_env(experiment.study)
    starts = {frames[0].tobytes() for frames in experiment.frames}
    is_start = np.array([frame.tobytes() in starts for frame in steps.frames])
    episodes, kept = np.flatnonzero(is_start[steps.frame[steps.first]]), []
    for episode in generator(0, "replays").permutation(episodes)[:count].tolist():
        rows = steps.first[episode] + np.arange(steps.length[episode])
        frames = steps.frames[steps.frame[rows]]
        actions, returns = steps.action[rows].tolist(), steps.return_to_go[rows].tolist()
        if not (found := twinned(experiment, env, frames, actions)):
            continue
        scenario, twin = found
        mission = experiment.variants[scenario].mission
        differs = frames[..., 0] != twin[..., 0]
        ends = range(len(rows))[-LAST_STEPS:]
        histories = [
            (each[: end + 1], actions[:end], returns[: end + 1], mission)
            for each in (frames, twin)
            for end in ends
        ]
        windows = history_windows(card, *zip(*histories, strict=True))
        original, flipped = decisions(experiment, windows).reshape(2, -1)
        gaps = np.abs(flipped - original) * (flipped * original < 0)
        if gaps.max() >= MIN_CONTROL_GAP:
            best = gaps.argmax()
            stop = ends[best] + 1
            seen = np.flatnonzero(differs[:stop].any(axis=(1, 2)))
            seen = seen[seen >= stop - card.architecture.context]
            history = frames[:stop], actions[: stop - 1], returns[:stop]
            kept.append(Replay(episode, scenario, *history, seen, original[best], flipped[best]))
    return kept


def with_decoys(
    experiment: Experiment, replay: Replay, edit: Sequence[Change], kind: str, steps: NDArray[Any]
) -> Frames:
    """The replay's frames with the edit at `steps`, at those of its cells that are free.

    A change that has a colour keeps it, whatever the kind.
    """
    frames, variant = replay.frames, experiment.variants[replay.scenario]
    for change in edit:
        name = object_of(change, experiment.study, variant)
        numbers = (
            cell_edit(name, change.colour)
            if change.colour
            else edit_of_kind(kind, name, experiment.frames)
        )
        frames = put_decoys(frames, (steps, *change.cell), numbers)
    return frames


def replay_windows(
    experiment: Experiment, replays: Sequence[Replay], frames: Sequence[Any]
) -> Windows:
    actions, returns = [each.actions for each in replays], [each.returns for each in replays]
    missions = [experiment.variants[each.scenario].mission for each in replays]
    return history_windows(experiment.model.card, frames, actions, returns, missions)


def replay_decoys(experiment: Experiment, steps: Steps, settings: Replays) -> Result:
    replays = decisive_replays(experiment, steps, settings.episodes)
    joint, random = experiment.study.edits[experiment.study.joint], generator(0, "replay cells")
    free = experiment.free_cells()
    episodes = pd.DataFrame(
        [(r.episode, len(r.frames) - 1, len(r.sightings), r.original, r.flipped) for r in replays],
        columns=["episode", "step", "sightings", "original", "flipped"],
    ).astype({"original": float, "flipped": float})

    def trial(cells: str, kind: str, placed: str) -> pd.DataFrame:
        frames = []
        for replay in replays:
            drawn = scattered(joint, free, random)
            edit = joint if cells == "study" else drawn
            at = replay.sightings[: 1 if placed == "first sighting" else None]
            frames.append(with_decoys(experiment, replay, edit, kind, at))
        found = (
            decisions(experiment, replay_windows(experiment, replays, frames)) if frames else 0.0
        )
        rows = episodes.assign(cells=cells, kind=kind, placed=placed, logit_diff=found)
        return rows.assign(
            restored=restored(*rows[["logit_diff", "original", "flipped"]].to_numpy().T),
            reversed=rows["logit_diff"] * rows["original"] < 0,
        )

    placements = ["every sighting", "first sighting"]
    decoys = [trial("study", kind, placed) for placed in placements for kind in EDIT_KINDS]
    chance = [trial("random", "channel", "every sighting") for _ in range(RANDOM_DRAWS)]
    control = np.mean([rows["restored"] for rows in chance], axis=0)
    cases = [f"episode {each.episode}" for each in replays]
    return Result(
        {"replays": pd.concat(decoys + chance)},
        experiment.held_out(
            measures_of("decoys_work_in_data", cases, decoys[0]["restored"], control)
        ),
    )


def compute(job: Job) -> Result:
    return replay_decoys(load_experiment(job), read_steps(job.inputs["steps"]), job.parse(Replays))

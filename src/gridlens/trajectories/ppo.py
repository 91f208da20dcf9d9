"""Training the teacher by proximal policy optimisation (Schulman et al., 2017)."""

import json
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from torch import Tensor

from gridlens.core.errors import GridlensError
from gridlens.core.files import atomic
from gridlens.core.job import Job, Result
from gridlens.core.progress import Progress
from gridlens.core.seeds import generator
from gridlens.trajectories.columns import numbers
from gridlens.trajectories.layouts import Layouts, draw_layouts
from gridlens.trajectories.ppo_agent import WIDTH, Agent, Rollout, distinct, roll_out
from gridlens.trajectories.ppo_envs import MAX_TABLE_LAYOUTS, Envs, LiveEnvs, TableEnvs
from gridlens.trajectories.settings import Dataset
from gridlens.trajectories.tasks import CannotTeach

# A batch is whole episodes: as many as give about this many steps, within these bounds.
BATCH_STEPS, BATCH_EPISODES = 2048, (32, 256)
HORIZON = 256
MINIBATCHES = 4
DISCOUNT, TRACE, CLIP = 0.99, 0.95, 0.2
LEARNING_RATE, ENTROPY, VALUE, MAX_NORM = 3e-3, 0.03, 0.5, 0.5
BETAS = 0.9, 0.99
# Once a task is solved its advantages are noise, which scaled up would undo what was learned.
LEAST_SPREAD = 0.1
# While successes are rarer than this, a first visit to a cell earns up to the bonus.
RARE, BONUS = 0.3, 0.02
# Training ends when so many batches succeed this often, and earn little more than those before.
WINDOW, SOLVED, LEAST_GAIN = 5, 0.95, 0.01
SECONDS_BETWEEN_CHECKPOINTS = 20

Curve = list[dict[str, float]]


def save_tensors(tensors: dict[str, Tensor], about: dict[str, Any], path: str | Path) -> None:
    with atomic(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {"gridlens": json.dumps(about)}))


def load_tensors(path: str | Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["gridlens"])
    return safetensors.torch.load_file(path), about


def advantages(rollout: Rollout, reward: NDArray[Any]) -> NDArray[np.float32]:
    """Generalised advantage estimates. Nothing follows an episode's end, whatever its cause."""
    ends, value = rollout.episodes.length.cumsum(), rollout.value
    following = np.roll(value, -1)
    following[ends - 1] = 0
    found = (reward + DISCOUNT * following - value).astype(np.float32)
    for back in range(2, rollout.episodes.length.max() + 1):
        rows = ends[rollout.episodes.length >= back] - back
        found[rows] += DISCOUNT * TRACE * found[rows + 1]
    return found


class Trainer:
    def __init__(self, dataset: Dataset, layouts: Layouts) -> None:
        self.dataset, self.layouts = dataset, layouts
        kind = TableEnvs if len(layouts.seeds) <= MAX_TABLE_LAYOUTS else LiveEnvs
        self.envs: Envs = kind(dataset, layouts)
        with torch.random.fork_rng([]):
            torch.manual_seed(dataset.seed)
            self.agent = Agent(dataset.view_size, self.envs.actions)
        self.weights = list(self.agent.parameters())
        self.moments = torch.zeros(2, sum(map(torch.numel, self.weights)))
        self.curve: Curve = []
        self.updates = 0

    @property
    def on_table(self) -> bool:
        return isinstance(self.envs, TableEnvs)

    def play(self, temperatures: NDArray[Any], purpose: tuple[str, int], **options: Any) -> Rollout:
        """On the table, until that proves not to do what the task does."""
        while True:
            random = generator(self.dataset.seed, *purpose)
            try:
                rollout = roll_out(self.agent, self.envs, temperatures, random, **options)
                self.envs.check(rollout.episodes)
                return rollout
            except CannotTeach as error:
                logging.getLogger("gridlens").info(f"playing in minigrid, as the task {error}")
                self.envs = LiveEnvs(self.dataset, self.layouts)

    def recent(self, name: str, back: int = 0) -> float:
        points = self.curve[-WINDOW * (back + 1) : -WINDOW * back or None]
        return float(np.mean([point[name] for point in points])) if points else 0

    @property
    def steps(self) -> int:
        return int(self.curve[-1]["steps"]) if self.curve else 0

    @property
    def is_finished(self) -> bool:
        gain = self.recent("return") - self.recent("return", 1)
        is_level = len(self.curve) >= 2 * WINDOW and gain < LEAST_GAIN * self.scale
        is_solved = is_level and min(self.recent("success"), self.curve[-1]["success"]) >= SOLVED
        return is_solved or self.steps >= self.dataset.teacher.training_steps

    @property
    def scale(self) -> float:
        """Of returns, which minigrid keeps within 1 and other tasks may not."""
        return max(1, abs(self.curve[0]["return"]), abs(self.recent("return"))) if self.curve else 1

    def loss(self, rollout: Rollout, advantage: NDArray[Any], chosen: NDArray[Any]) -> Tensor:
        agent, episodes = self.agent, rollout.episodes
        # Longest first and by step, so that the episodes still running are always the first ones.
        chosen = chosen[np.argsort(-episodes.length[chosen], kind="stable")]
        lengths = episodes.length[chosen]
        step, which = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        rows = (episodes.length.cumsum() - episodes.length)[chosen][which] + step
        seen = episodes.observation
        used, view = np.unique(np.from_dlpack(seen.indices)[rows], return_inverse=True)
        views = agent.embed_views(seen.dictionary.take(numbers(used)).to_pylist())
        texts, text = distinct(episodes.mission.take(numbers(chosen)).to_pylist())
        inputs = agent.inputs(
            views.index_select(0, torch.from_numpy(view)),
            agent.embed_missions(texts).index_select(0, text[which]),
            torch.from_numpy(np.where(step > 0, episodes.action[rows - 1], agent.actions)),
        )
        memories = [torch.zeros(len(chosen), WIDTH)]
        for now in inputs.split(np.bincount(step).tolist()):
            memories.append(agent.memory(now, memories[-1][: len(now)]))
        logits, value = agent.outputs(inputs, torch.cat(memories[1:]))

        action, before, old_value, gain = (
            torch.from_numpy(each[rows])
            for each in (episodes.action, rollout.log_probability, rollout.value, advantage)
        )
        policy, target = logits.log_softmax(1), old_value + gain
        gain = (gain - advantage.mean()) / max(advantage.std(), LEAST_SPREAD)
        ratio = (policy.gather(1, action[:, None])[:, 0] - before).exp()
        surrogate = torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain)
        entropy = -(policy.exp() * policy).sum(1)
        return (VALUE * (value - target) ** 2 - surrogate - ENTROPY * entropy).mean()

    def descend(self, loss: Tensor) -> None:
        """A step of Adam. Importing `torch.optim` would take as long as learning Memory does."""
        gradient = torch.cat([each.flatten() for each in torch.autograd.grad(loss, self.weights)])
        self.updates += 1
        gradient *= min(1, MAX_NORM / (gradient.norm().item() + 1e-9))
        mean = self.moments[0].lerp_(gradient, 1 - BETAS[0]) / (1 - BETAS[0] ** self.updates)
        square = self.moments[1].lerp_(gradient**2, 1 - BETAS[1]) / (1 - BETAS[1] ** self.updates)
        changes = (mean / (square.sqrt() + 1e-6)).split([each.numel() for each in self.weights])
        for weight, change in zip(self.weights, changes, strict=True):
            weight.data.sub_(change.view_as(weight), alpha=LEARNING_RATE)

    def advance(self) -> None:
        batch = len(self.curve)
        count = int(np.clip(BATCH_STEPS / (self.recent("length") or HORIZON), *BATCH_EPISODES))
        bonus = BONUS * max(0, 1 - (success := self.recent("success")) / RARE)
        rollout = self.play(np.ones(count), ("batch", batch), horizon=HORIZON, note_visits=bonus)
        reward = rollout.episodes.reward
        self.curve.append(
            {
                "steps": self.steps + len(reward),
                "success": rollout.won.mean(),
                "return": float(reward.sum()) / count,
                "length": len(reward) / count,
            }
        )
        if self.is_finished:
            return
        # Until it wins, an agent that feared penalties would learn to stand still or to die early.
        shaped = reward / self.scale * np.where(reward < 0, success**2, 1)
        last = rollout.episodes.length.cumsum() - 1
        shaped[last] += rollout.won & (reward[last] <= 0)
        advantage = advantages(rollout, shaped + bonus * rollout.first_visit)
        random = generator(self.dataset.seed, "minibatches", batch)
        for _ in range(self.envs.epochs):
            for chosen in np.array_split(random.permutation(count), MINIBATCHES):
                self.descend(self.loss(rollout, advantage, chosen))

    def save(self, path: Path, fingerprint: str) -> None:
        about = {"fingerprint": fingerprint, "curve": self.curve, "on_table": self.on_table}
        adam = {"moments": self.moments, "updates": torch.tensor(self.updates)}
        save_tensors(self.agent.state_dict() | adam, about, path)

    def resume(self, path: Path, fingerprint: str) -> None:
        """Go on from a checkpoint, if it is of this very run."""
        with suppress(FileNotFoundError, SafetensorError):
            tensors, about = load_tensors(path)
            if about["fingerprint"] == fingerprint:
                self.moments, self.curve = tensors.pop("moments").clone(), about["curve"]
                self.updates = int(tensors.pop("updates"))
                self.load(tensors, about["on_table"])
                logging.getLogger("gridlens").info(f"resuming from step {self.steps:,}")

    def load(self, weights: dict[str, Tensor], on_table: bool) -> None:
        self.agent.load_state_dict(weights)
        if self.on_table and not on_table:
            self.envs = LiveEnvs(self.dataset, self.layouts)


def train(dataset: Dataset, checkpoint: Path | None = None, fingerprint: str = "") -> Trainer:
    trainer, logger = Trainer(dataset, draw_layouts(dataset)), logging.getLogger("gridlens")
    if checkpoint:
        trainer.resume(checkpoint, fingerprint)
    progress = Progress("step", dataset.teacher.training_steps, trainer.steps)
    saved_at = time.monotonic()
    while not trainer.is_finished:
        trainer.advance()
        progress.update(trainer.steps, f"success {trainer.recent('success'):.0%}")
        if checkpoint and time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
            trainer.save(checkpoint, fingerprint)
            saved_at = time.monotonic()

    success = trainer.recent("success")
    found = f"after {trainer.steps:,} steps PPO succeeds in {success:.1%} of its episodes"
    if not success:
        raise GridlensError(
            f"{found} of {dataset.task}. Raise `teacher.training_steps`, or record an agent of "
            "yours with Minari and give that as `minari: FOLDER`."
        )
    if success < SOLVED:
        logger.warning(f"Warning: {found}; a higher `teacher.training_steps` may improve it")
    else:
        logger.info(found)
    return trainer


def compute(job: Job) -> Result:
    checkpoint = Path(job.workspace, "checkpoint.safetensors")
    trainer = train(job.parse(Dataset), checkpoint, job.fingerprint)
    about = {"task": trainer.dataset.only_task().model_dump(), "on_table": trainer.on_table}
    save_tensors(trainer.agent.state_dict(), about, job.outputs["teacher"])
    return Result({"teacher_curve": pa.Table.from_pylist(trainer.curve)})

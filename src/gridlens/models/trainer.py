"""One step of training, and the state that it changes."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gridlens.core.devices import choose_device
from gridlens.core.matmul import FastLinear
from gridlens.core.seeds import generator
from gridlens.models.architecture import Card
from gridlens.models.batches import Batches
from gridlens.models.network import DecisionTransformer, Inputs
from gridlens.models.optimizer import ClippedAdamW
from gridlens.models.settings import Recipe
from gridlens.models.windows import PADDING
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.steps import Steps
from gridlens.trajectories.vocabulary import ACTIONS, CHANNELS, STATES

WARM_UP_SHARE = 0.03
# oneDNN builds a kernel for each shape, so the number of frames is rounded up to few values.
FRAME_BUCKET = 32
# Batches drawn in a row find their code in the cache, and take a third of the time.
BATCHES_AHEAD = 16


def learning_rate(recipe: Recipe, step: int) -> float:
    warming = min(1.0, (step + 1) / (WARM_UP_SHARE * recipe.steps + 1))
    return recipe.learning_rate * warming * (0.51 + 0.49 * math.cos(math.pi * step / recipe.steps))


@contextmanager
def ordered_sums(device: str) -> Iterator[None]:
    """On CUDA, a large batch's embedding gradients are otherwise summed in no fixed order."""
    if device != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def new_model(
    steps: Steps, recipe: Recipe, seed: int, words: tuple[str, ...] = ()
) -> DecisionTransformer:
    card = Card(
        architecture=recipe.only_architecture(),
        task=steps.task,
        actions=len(ACTIONS),
        max_time=int(steps.length.max()),
        best_return=round(float(steps.return_to_go[steps.first].max()), 6),
        words=words,
        origin={"recipe": recipe.model_dump(mode="json"), "seed": seed},
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(generator(seed, "weights").integers(2**63)))
        return DecisionTransformer(card)


class Trainer:
    def __init__(self, steps: Steps, recipe: Recipe, seed: int) -> None:
        self.recipe, self.device, self.step = recipe, choose_device(recipe.device).type, 0
        self.batches = Batches(steps, recipe, seed)
        self.model = new_model(steps, recipe, seed, self.batches.vocabulary).to(self.device)
        # Most of a frame is the same in all frames, and drowns the part that matters.
        sample = torch.tensor(steps.frames[generator(seed, "centre").choice(steps.frame, 4096)])
        self.centre = self.model.present_items(sample.to(self.device)).mean(0)
        self.weights = dict(self.model.named_parameters())
        if recipe.shared_channels:
            channels = torch.zeros(len(CHANNELS), 1, recipe.width, device=self.device)
            self.weights["channels"] = nn.Parameter(channels)

        on_gpu = self.device == "cuda"
        matrices = [weight for weight in self.model.blocks.parameters() if weight.dim() == 2]
        others = [weight for weight in self.weights.values() if weight not in set(matrices)]
        self.optimizer = ClippedAdamW(matrices, others, recipe.weight_decay)
        self.loss_sum = torch.zeros((), device=self.device)
        self.bucket = recipe.batch_size * recipe.context if on_gpu else FRAME_BUCKET
        self.recorded: tuple[torch.cuda.CUDAGraph, Inputs] | None = None
        self.upcoming: dict[int, Inputs] = {}

    def batch(self, step: int) -> Inputs:
        windows = self.batches.training(step)
        spare = np.zeros((-len(windows.frames) % self.bucket, *windows.frames.shape[1:]), np.uint8)
        return Inputs.of(replace(windows, frames=np.concatenate([windows.frames, spare])))

    def advance(self) -> None:
        if self.step not in self.upcoming:
            # A GPU works while the next batch is drawn.
            ahead = 1 if self.device == "cuda" else BATCHES_AHEAD
            self.upcoming = {step: self.batch(step) for step in range(self.step, self.step + ahead)}
        inputs = self.upcoming.pop(self.step)
        self.optimizer.rate.fill_(learning_rate(self.recipe, self.step))
        if self.device == "cuda":
            self.replay(inputs)
        else:
            self.update(inputs)
        self.step += 1

    def item_embeddings(self) -> Tensor:
        if not self.recipe.shared_channels:
            return self.model.items
        by_channel = self.model.items.unflatten(0, (len(CHANNELS), -1))
        return (by_channel + self.weights["channels"]).flatten(0, 1)

    def logits(self, inputs: Inputs) -> Tensor:
        centred = self.model.present_items(inputs.frames) - self.centre
        frames = FastLinear.apply(centred, self.item_embeddings().T, None)
        return self.model.transform(self.model.tokens(inputs, frames))

    def update(self, inputs: Inputs) -> None:
        loss = action_loss(self.logits(inputs), inputs)
        with ordered_sums(self.device):
            gradients = torch.autograd.grad(loss, self.optimizer.weights)
        self.optimizer.descend(gradients)
        self.loss_sum += loss.detach()

    def replay(self, inputs: Inputs) -> None:
        """Run `update` as a CUDA graph: its small kernels cost less than their launches."""
        if self.recorded is None:
            held = Inputs._make(tensor.cuda() for tensor in inputs)
            # A graph can only be recorded after a real step, which is made on a side stream.
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self.update(held)
            torch.cuda.current_stream().wait_stream(side)
            self.recorded = torch.cuda.CUDAGraph(), held
            with torch.cuda.graph(self.recorded[0]):
                self.update(held)
            return
        graph, held = self.recorded
        for target, source in zip(held, inputs, strict=True):
            target.copy_(source, non_blocking=True)
        graph.replay()

    @torch.no_grad()
    def finished_model(self) -> DecisionTransformer:
        """A copy that needs no centring: each cell has one state, so states carry the mean."""
        model = copy.deepcopy(self.model).requires_grad_(False)
        cells = model.card.task.view_size**2
        model.items.copy_(self.item_embeddings())
        by_place(model.items)[-len(STATES) :] -= self.centre @ model.items / cells
        return model

    def state(self) -> dict[str, Tensor]:
        return {**self.weights, **self.optimizer.state(), "loss_sum": self.loss_sum}

    @torch.no_grad()
    def load_state(self, tensors: dict[str, Tensor], step: int) -> None:
        for name, held in self.state().items():
            held.copy_(tensors[name])
        self.step = step


def action_loss(logits: Tensor, inputs: Inputs) -> Tensor:
    return functional.cross_entropy(
        logits.flatten(0, 1), inputs.action.flatten(), ignore_index=PADDING
    )

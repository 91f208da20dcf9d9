"""A logit difference shared among the inputs, by integrated gradients from the data's mean."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from gridlens.mechanisms.choice import Choice
from gridlens.models.missions import NO_WORD
from gridlens.models.network import DecisionTransformer, Hook, Inputs
from gridlens.models.windows import PADDING, Windows
from gridlens.trajectories.frames import by_place
from gridlens.trajectories.vocabulary import COLOURS, OBJECTS, STATES

# Of the path from the mean input to the real one: 129 points in all.
FIRST_POINTS, REFINEMENTS, HALVED_AT_ONCE = 33, 4, 24


def cell_embeddings(model: DecisionTransformer, present: Tensor) -> Tensor:
    """By frame, cell and feature, from how much of each item the frames hold."""
    return torch.einsum("cxyn,cxyf->nxyf", by_place(present.T), by_place(model.items)).flatten(1, 2)


def trapezoids(points: Tensor) -> tuple[Tensor, Tensor]:
    """For each stretch of `InputCredit.along`: the inputs' terms, and what their sum misses."""
    path, heights, slopes = points[:, :1], points[:, 1], points[:, 2:]
    terms = path.diff(dim=0) * (slopes[1:] + slopes[:-1]) / 2
    return terms, heights.diff() - terms.sum(1)


class MeanInput:
    """What stands in for an input that is taken away: its mean over some windows' last steps."""

    @torch.no_grad()
    def __init__(self, model: DecisionTransformer, windows: Windows) -> None:
        inputs = Inputs.of(windows, model.items.device)
        frames = inputs.frames[inputs.frame[:, -1]]
        self.cells = cell_embeddings(model, model.present_items(frames).mean(0, keepdim=True))[0]
        if (reader := model.mission) is not None:
            self.word = reader.words[inputs.words[inputs.words != NO_WORD]].mean(0)
            self.gates = reader.gates(reader(inputs.words), frames.flatten(1, 2)).mean(0)


class InputCredit:
    """The inputs are each step's cells and the mission's words. The return and past actions stay:
    at the data's mean return a model may mean to lose, which would reverse every cell's sign.

    `values` and `baseline`, the logit difference with all of them at their means, sum to the
    logit difference. `error` is how much of it the numerical integral missed, and was corrected by.
    """

    def __init__(self, choice: Choice, mean: MeanInput) -> None:
        self.choice, self.mean, model = choice, mean, choice.model
        inputs = Inputs.of(choice.window, model.items.device)
        self.padding = int((inputs.frame == PADDING).sum())
        self.frames = inputs.frames[inputs.frame[0, self.padding :]]
        self.words = inputs.words[inputs.words != NO_WORD]
        # What each cell adds to the stream, beyond its mean.
        self.cells = cell_embeddings(model, model.present_items(self.frames)).detach() - mean.cells
        self.sizes = [self.cells.shape[:2].numel(), len(self.words)]
        self.values, self.baseline, self.error = self.integrated()

    def blending(self, removed: Tensor) -> Hook:
        cells, words = removed.split(self.sizes, 1)
        cells = cells.unflatten(1, self.cells.shape[:2])
        before = (0, 0, self.padding, 0)

        def hook(site: str, x: Tensor) -> Tensor:
            match site:
                case "observation":
                    taken = torch.einsum("tsc,scf->tsf", cells, self.cells)
                    return x - functional.pad(taken, before)
                case "words":
                    shares = functional.pad(words, (0, x.shape[1] - len(self.words)))
                    return x.lerp(self.mean.word, shares[..., None])
                case "gates":
                    return x.lerp(self.mean.gates, functional.pad(cells, before)[..., None])
            return x

        return hook

    @torch.no_grad()
    def without(self, removed: Tensor) -> Tensor:
        return self.choice.logit_diffs(removed, self.blending)

    @torch.enable_grad()
    def along(self, path: Tensor) -> Tensor:
        """A row for each point of the path: the point, the logit difference, and its slopes."""
        removed = (1 - path[:, None]).repeat(1, sum(self.sizes)).requires_grad_()
        heights = self.choice.logit_diffs(removed, self.blending)
        (gradient,) = torch.autograd.grad(heights.sum(), removed)
        return torch.column_stack([path, heights.detach(), -gradient])

    def integrated(self) -> tuple[Tensor, float, float]:
        """Each stretch of the path has a known rise, so those that the rule misses most are halved.
        What it still misses is shared in proportion to the sizes of the inputs' terms there."""
        points = self.along(torch.linspace(0, 1, FIRST_POINTS, device=self.cells.device))
        for _ in range(REFINEMENTS):
            worst = trapezoids(points)[1].abs().topk(HALVED_AT_ONCE).indices
            points = torch.cat([points, self.along((points[worst, 0] + points[worst + 1, 0]) / 2)])
            points = points[points[:, 0].argsort()]
        terms, missed = trapezoids(points)
        corrected = terms + missed[:, None] * functional.normalize(terms.abs(), p=1)
        return corrected.sum(0), points[0, 1].item(), missed.abs().sum().item()

    def table(self) -> pd.DataFrame:
        """`step` counts back from the decision, which is step −1."""
        frames, known = self.frames.numpy(force=True), self.choice.model.card.words
        step, x, y = np.indices(frames.shape[:3]).reshape(3, -1)
        name, colour, state = map(np.take, (OBJECTS, COLOURS, STATES), frames.reshape(-1, 3).T)
        cells = {"step": step - len(frames), "x": x, "y": y, "colour": colour, "state": state}
        others = [
            {"input": "word", "name": (*known, "(unknown)")[word], "position": position}
            for position, word in enumerate(self.words.tolist())
        ]
        others.append({"input": "baseline", "name": "mean input"})
        table = pd.concat(
            [pd.DataFrame({"input": "cell", "name": name, **cells}), pd.DataFrame(others)],
            ignore_index=True,
        ).reindex(columns=["input", "name", *cells, "position"])
        table["value"] = [*self.values.tolist(), self.baseline]
        return table.astype(dict.fromkeys(["step", "x", "y", "position"], "Int64"))

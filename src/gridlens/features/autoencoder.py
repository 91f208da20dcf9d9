"""A TopK sparse autoencoder. Past the encoder's product, training touches only active features."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from gridlens.core.errors import GridlensError
from gridlens.core.matmul import linear
from gridlens.core.seeds import generator

BATCH = 256
# Over the root of the number of features: in a large dictionary, a high rate kills many.
LEARNING_RATE = 0.16
# In the first half of training, features that stayed silent for so many steps start again.
PATIENCE = 50
# For up to so many, taking the maximum again and again is faster than `topk`.
FEW_ACTIVE = 32


def largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row, in any order."""
    if count > FEW_ACTIVE:
        return scores.topk(count, sorted=False)
    left, rows = scores.numpy(force=True).copy(), np.arange(len(scores))
    found = np.empty((count, len(scores)), np.intp)
    for columns in found:
        left.argmax(1, out=columns)
        left[rows, columns] = -np.inf
    chosen = torch.as_tensor(found.T.copy(), device=scores.device)
    return scores.gather(1, chosen), chosen


class Autoencoder(NamedTuple):
    encoder: Tensor  # by feature and dimension
    bias: Tensor  # by feature
    directions: Tensor  # by feature and dimension, at unit length
    centre: Tensor
    active: int  # the most features that fire at once

    def encode(self, activations: Any) -> tuple[Tensor, Tensor]:
        """By row, the strengths of its `active` strongest features, and which they are."""
        centred = torch.as_tensor(activations).to(self.centre) - self.centre
        strengths, features = largest(linear(centred, self.encoder, self.bias), self.active)
        return strengths.relu_(), features

    def decode(self, strengths: Tensor, features: Tensor) -> Tensor:
        return self.centre + functional.embedding_bag(
            features, self.directions, per_sample_weights=strengths, mode="sum"
        )

    def strengths(self, activations: Any) -> NDArray[np.float32]:
        """By row and feature; mostly zero."""
        strengths, features = self.encode(activations)
        every = strengths.new_zeros(len(features), len(self.bias))
        return every.scatter_(1, features, strengths).numpy(force=True)

    def reconstruct(self, activations: Any) -> NDArray[np.float32]:
        return self.decode(*self.encode(activations)).numpy(force=True)


def variance_explained(activations: NDArray[Any], reconstructed: NDArray[Any]) -> float:
    error = np.square(activations - reconstructed).mean(dtype=float)
    return float(1 - error / total) if (total := activations.var(0, float).mean()) else np.nan


def gradients(coder: Autoencoder, batch: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    """Of half the summed squared error, by field. Also the errors, and each feature's firings."""
    strengths, features = coder.encode(batch)
    errors = coder.decode(strengths, features).sub_(batch)
    used = functional.embedding(features, coder.directions)
    by_strength = used.mul_(errors[:, None]).sum(2).mul_(strengths > 0)
    # Sorted by feature, the rows where each one is active are a bag to sum over.
    flat, count = features.flatten(), len(coder.bias)
    order = torch.from_numpy(flat.numpy().astype(np.min_scalar_type(count)).argsort(kind="stable"))
    sizes = flat.bincount(minlength=count)
    rows, starts = order // coder.active, sizes.cumsum(0) - sizes

    def summed(vectors: Tensor, weights: Tensor) -> Tensor:
        return functional.embedding_bag(
            rows, vectors, starts, per_sample_weights=weights.take(order), mode="sum"
        )

    by_bias = flat.bincount(by_strength.flatten(), count)
    by_encoder, by_direction = summed(batch - coder.centre, by_strength), summed(errors, strengths)
    by_centre = errors.sum(0) - by_bias @ coder.encoder
    return [by_encoder, by_bias, by_direction, by_centre], errors, by_bias != 0


@torch.no_grad()
def train_autoencoder(
    activations: NDArray[Any], features: int, active: int, steps: int = 1000, seed: int = 0
) -> Autoencoder:
    """On a row of activations for each sample, by Adam on the squared error, on the processor."""
    if activations.ndim != 2 or not activations.size or not np.isfinite(activations).all():
        raise GridlensError("an autoencoder needs a row of finite activations for each sample")
    if not 0 < active <= features:
        raise GridlensError(f"active must be from 1 to the {features} features, not {active}")
    data, random = torch.tensor(activations, dtype=torch.float32), generator(seed, "autoencoder")
    mean, width = data.mean(0), data.shape[1]
    scale = float(data.sub_(mean).square().sum(1).mean().sqrt()) or 1
    data /= scale

    noise = torch.from_numpy(random.standard_normal((features, width), np.float32))
    samples = data[random.integers(len(data), size=features)]
    directions = functional.normalize(samples + noise / width**0.5)
    coder = Autoencoder(
        directions / active**0.5, torch.zeros(features), directions, torch.zeros(width), active
    )
    weights = list(coder[:4])
    first, second = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    counts, fired = [torch.zeros(()) for _ in weights], torch.zeros(features, dtype=torch.bool)
    for step in range(1, steps + 1):
        batch = data.index_select(0, torch.from_numpy(random.integers(len(data), size=BATCH)))
        found, errors, firing = gradients(coder, batch)
        # The part along a direction would only change its length.
        found[2].addcmul_(directions, (found[2] * directions).sum(1, keepdim=True), value=-1)
        rate = LEARNING_RATE / features**0.5 * min(1, step / 20, 2 * (1 - (step - 1) / steps))
        options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0}
        options |= {"lr": rate, "fused": True, "amsgrad": False, "maximize": False}
        adam(weights, found, first, second, [], counts, **options)
        directions /= directions.norm(dim=1, keepdim=True)
        fired |= firing
        if step % PATIENCE == 0 and step <= steps / 2:
            revive(coder, torch.where(~fired)[0], errors)
            fired.zero_()
    return coder._replace(bias=coder.bias * scale, centre=mean + coder.centre * scale)


def revive(coder: Autoencoder, silent: Tensor, errors: Tensor) -> None:
    """Point silent features at what the worst reconstructions lack."""
    sizes = errors.norm(dim=1)
    worst = sizes.topk(min(len(silent), int((sizes > 0).sum()))).indices
    silent, lacking = silent[: len(worst)], -functional.normalize(errors[worst])
    coder.directions[silent], coder.bias[silent] = lacking, 0
    coder.encoder[silent] = lacking * coder.encoder.norm(dim=1).mean() / 2

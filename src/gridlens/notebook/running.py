"""A forward pass, with its activations, its gradients and changes to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from gridlens.core.errors import GridlensError
from gridlens.mechanisms.directions import own_direction
from gridlens.models import store
from gridlens.models.network import EVERY_TOKEN, OBSERVATION_TOKENS, DecisionTransformer
from gridlens.models.windows import Windows
from gridlens.notebook.loading import index_of
from gridlens.trajectories.vocabulary import ACTIONS


def item_direction(model: DecisionTransformer, weights: Mapping[str, float]) -> NDArray[Any]:
    """A weighted sum of embeddings, such as `{"key (0,5)": 1, "ball (0,5)": -1}`."""
    return own_direction(weights, model.items.numpy(force=True), model.card.task.view_size)


@dataclass(frozen=True)
class Intervention:
    """A change at one site. `at` indexes what follows the window's axis: tokens, mostly."""

    site: str
    at: Any = ...

    def changed(self, activations: Tensor) -> Tensor:
        raise NotImplementedError

    def __call__(self, activations: Tensor) -> Tensor:
        index, result = (slice(None), *np.index_exp[self.at]), activations.clone()
        changed = self.changed(activations)
        try:
            result[index] = changed[index]
        except IndexError:
            raise GridlensError(
                f"at={self.at!r} is outside {self.site}, of shape {tuple(result.shape[1:])}"
            ) from None
        return result


def as_vector(values: ArrayLike, like: Tensor) -> Tensor:
    vector = torch.as_tensor(values).to(like)
    if vector.shape != like.shape[-1:]:
        raise GridlensError(f"expected {like.shape[-1]} numbers, not shape {tuple(vector.shape)}")
    return vector


@dataclass(frozen=True, kw_only=True)
class Add(Intervention):
    vector: ArrayLike

    def changed(self, activations: Tensor) -> Tensor:
        return activations + as_vector(self.vector, activations)


@dataclass(frozen=True, kw_only=True)
class SetCoordinate(Intervention):
    """Set the coordinate along `direction`, taken at unit length, and leave the rest."""

    direction: ArrayLike
    value: float

    def changed(self, activations: Tensor) -> Tensor:
        axis = torch.nn.functional.normalize(as_vector(self.direction, activations), dim=0)
        return activations + (self.value - activations @ axis)[..., None] * axis


@dataclass(frozen=True, kw_only=True)
class Patch(Intervention):
    """Take the activations from another run, of as many windows or of one."""

    source: "ForwardPass"

    def changed(self, activations: Tensor) -> Tensor:
        given = self.source.activations[self.site]
        if given.shape[1:] != activations.shape[1:] or len(given) not in (1, len(activations)):
            raise GridlensError(
                f"the source has {self.site} of shape {tuple(given.shape)}, and this run of "
                f"{tuple(activations.shape)}; it needs as many windows, or one"
            )
        return given.expand_as(activations)


def logit_difference(logits: Tensor, first: str, second: str) -> Tensor:
    actions = ACTIONS[: logits.shape[-1]]
    a, b = (logits[:, -1, index_of("action", name, actions)] for name in (first, second))
    return a - b


@dataclass(frozen=True)
class ForwardPass:
    logits: Tensor  # by window, step and action
    activations: dict[str, Tensor]  # by site
    gradients: dict[str, Tensor] = field(default_factory=dict, kw_only=True)  # if asked for

    def logit_diff(self, first: str, second: str) -> NDArray[Any]:
        """For each window, the last step's logit of one action minus that of another."""
        return logit_difference(self.logits, first, second).numpy(force=True)

    def export(self, path: str | Path) -> None:
        """Write the logits and every site to a safetensors file."""
        tensors = {"logits": self.logits, **self.activations}
        store.save_tensors({name: each.clone() for name, each in tensors.items()}, {}, path)


# Called at every site. It returns new activations, or None to go on with those that it was given.
OwnHook = Callable[[str, Tensor], Tensor | None]


def applied(change: Intervention | OwnHook, site: str, activations: Tensor) -> Tensor:
    if isinstance(change, Intervention):
        return change(activations) if change.site == site else activations
    # A copy, since the backward pass needs the original whatever the hook does to it.
    returned = change(site, given := activations.clone())
    if returned is None:
        return given
    if not isinstance(returned, Tensor) or returned.shape != given.shape:
        found = tuple(returned.shape) if isinstance(returned, Tensor) else type(returned).__name__
        raise GridlensError(
            f"at {site}, a hook must return None or a tensor of shape {tuple(given.shape)}, "
            f"not {found}"
        )
    return returned.to(given)


def run(
    model: DecisionTransformer,
    windows: Windows,
    *interventions: Intervention | OwnHook,
    gradients: tuple[str, str] | Callable[[Tensor], Tensor] | None = None,
) -> ForwardPass:
    """`gradients` names two actions, for their logit difference, or is a function of the logits."""
    if not (gradients is None or callable(gradients) or np.shape(gradients) == (2,)):
        raise GridlensError('gradients: give two actions, as in ("left", "right"), or a function')
    sites: dict[str, Tensor] = {}

    def keep(site: str, activations: Tensor) -> Tensor:
        for each in interventions:
            activations = applied(each, site, activations)
        if gradients is not None:
            # A new node, so that a tensor of the caller's is not marked.
            activations = activations.clone().requires_grad_()
            activations.retain_grad()
        sites[site] = activations
        return activations

    with torch.set_grad_enabled(gradients is not None):
        logits = model(windows, EVERY_TOKEN, keep)[:, OBSERVATION_TOKENS]
        for each in interventions:
            if isinstance(each, Intervention):
                index_of("site", each.site, list(sites))
        if gradients is None:
            return ForwardPass(logits, sites)
        value = gradients(logits) if callable(gradients) else logit_difference(logits, *gradients)
        value.sum().backward()
    found = {site: torch.zeros_like(x) if x.grad is None else x.grad for site, x in sites.items()}
    activations = {site: x.detach() for site, x in sites.items()}
    return ForwardPass(logits.detach(), activations, gradients=found)

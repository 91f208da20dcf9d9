"""Memory and time that a model's jobs need, fitted to measured runs with room to spare."""

from gridlens.core.analysis import Cost
from gridlens.models.architecture import Architecture
from gridlens.models.entries import ModelEntry
from gridlens.models.settings import Recipe
from gridlens.trajectories.settings import Dataset

TORCH_MB = 700
# Multiply-adds a second on one core: a third of what a current one does.
SLOW_CORE = 2e10
# How many such cores a modest GPU stands for.
GPU_SPEED = 50
# Masking, normalising and copying one attention score takes as long as this many of those.
ATTENTION_SCORE = 240
# On that core, for a training step of any size: drawing the batch, dispatch and the optimiser.
STEP_SECONDS = 0.015
# The curves score 512 held-out windows 41 times.
CURVE_WINDOWS = 21_000
# Of an episode in play, on average.
PLAY_STEPS = 40


def block_weights(shape: Architecture) -> int:
    mlp_matrices = 3 if shape.mlp == "gated" else 2
    hidden = shape.mlp_width or 2 * shape.width
    return shape.layers * shape.width * (4 * shape.width + mlp_matrices * hidden)


def activations_mb(shape: Architecture, windows: int) -> float:
    tokens = shape.tokens
    by_token = (
        12 * shape.width + 4 * (shape.mlp_width or 2 * shape.width) + 3 * shape.heads * tokens
    )
    return 4e-6 * windows * tokens * by_token


def pass_seconds(shape: Architecture, windows: float) -> float:
    """Of a forward pass. Attention grows with the square of the context, and is bound by memory."""
    tokens = shape.tokens
    attention = shape.layers * tokens * (2 * shape.width + ATTENTION_SCORE * shape.heads)
    return windows * tokens * (block_weights(shape) + attention) / SLOW_CORE


def steps_mb(dataset: Dataset) -> float:
    return 40e-6 * dataset.expected_steps


def analysis_mb(shape: Architecture) -> float:
    return TORCH_MB + 12e-6 * block_weights(shape) + activations_mb(shape, 512)


def probing_cost(model: ModelEntry, windows: float = 1000, with_steps: bool = False) -> Cost:
    """Of an analysis that runs the model on so many windows, and may hold its dataset."""
    data = steps_mb(model.dataset.settings) if with_steps and model.dataset else 0
    memory = 200 + analysis_mb(model.shape) + 1e-4 * windows + data
    return Cost(memory, 5 + pass_seconds(model.shape, windows) / 60)


def training_mb(recipe: Recipe, dataset: Dataset) -> float:
    batch = recipe.layers * activations_mb(recipe, recipe.batch_size)
    return analysis_mb(recipe) + 40e-6 * block_weights(recipe) + batch + steps_mb(dataset)


def training_minutes(recipe: Recipe, dataset: Dataset) -> float:
    # The backward pass costs twice the forward one.
    windows = 3 * recipe.steps * recipe.batch_size + CURVE_WINDOWS
    passes = pass_seconds(recipe, windows) / (GPU_SPEED if recipe.device == "cuda" else 1)
    return 3 + (recipe.steps * STEP_SECONDS + passes) / 60 + dataset.episodes / 5e6


def play_cost(model: ModelEntry) -> Cost:
    """At two returns, greedy and sampled."""
    episodes = 4 * model.settings.play_episodes
    passes = pass_seconds(model.shape, episodes * PLAY_STEPS)
    return Cost(analysis_mb(model.shape), 5 + episodes / 800 + passes / 60)

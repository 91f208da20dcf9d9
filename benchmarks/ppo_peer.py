"""sb3-contrib's RecurrentPPO at our agent's size, until it wins 95% or its time is up."""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

from gridlens.trajectories.frames import frame_items
from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import stock_env
from gridlens.trajectories.vocabulary import CHANNELS

WIDTH, INPUTS = 64, len(CHANNELS) * 7 * 7
JUDGED = 100  # its last episodes


class Embedding(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.Space[Any]) -> None:
        super().__init__(space, WIDTH)
        self.linear = torch.nn.Linear(INPUTS, WIDTH)

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.linear(views))


def one_hot(observation: dict[str, Any]) -> Any:
    """As minigrid's wrapper for this does, but without its loop over cells."""
    held = np.zeros(INPUTS, np.float32)
    held[frame_items(observation["image"])] = 1
    return held


def learn(task: str, seconds: float) -> dict[str, Any]:
    torch.set_num_threads(1)
    started, space = time.perf_counter(), gymnasium.spaces.Box(0, 1, (INPUTS,))
    envs = make_vec_env(
        lambda: gymnasium.wrappers.TransformObservation(stock_env(Task(task=task)), one_hot, space),
        32,
        seed=8,
    )
    network = {
        "features_extractor_class": Embedding,
        "lstm_hidden_size": WIDTH,
        "net_arch": [WIDTH],
    }
    # The best of the settings tried. Without normalised views it learns to stand still.
    agent = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(envs, norm_reward=False),
        learning_rate=3e-3,
        n_steps=32,
        batch_size=512,
        n_epochs=4,
        ent_coef=0.01,
        stats_window_size=JUDGED,
        policy_kwargs=network | {"shared_lstm": True, "enable_critic_lstm": False},
        seed=8,
    )
    success = 0.0
    while success < 0.95 and time.perf_counter() - started < seconds:
        agent.learn(1, reset_num_timesteps=False)
        success = sum(bool(episode["r"] > 0) for episode in agent.ep_info_buffer) / JUDGED
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "success": success, "steps": agent.num_timesteps}


if __name__ == "__main__":
    print(json.dumps(learn(**json.load(sys.stdin))))

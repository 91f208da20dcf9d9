"""sb3-contrib's RecurrentPPO at our agent's size, until it wins 95% or its time is up."""

import json
import sys
import time
from typing import Any

import numpy as np
import torch
from minigrid.wrappers import ImgObsWrapper, OneHotPartialObsWrapper
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env

from gridlens.trajectories.settings import Task
from gridlens.trajectories.tasks import stock_env


def learn(task: str, seconds: float) -> dict[str, Any]:
    torch.set_num_threads(1)
    started = time.perf_counter()
    envs = make_vec_env(
        lambda: ImgObsWrapper(OneHotPartialObsWrapper(stock_env(Task(task=task)))), 16, seed=8
    )
    sizes = {"lstm_hidden_size": 64, "net_arch": [64], "normalize_images": False}
    agent = RecurrentPPO(
        "MlpLstmPolicy",
        envs,
        learning_rate=1e-3,
        n_steps=128,
        batch_size=512,
        n_epochs=4,
        ent_coef=0.03,
        policy_kwargs=sizes | {"shared_lstm": True, "enable_critic_lstm": False},
        seed=8,
    )
    success = 0.0
    while success < 0.95 and time.perf_counter() - started < seconds:
        agent.learn(1, reset_num_timesteps=False)
        success = float(np.mean([episode["r"] > 0 for episode in agent.ep_info_buffer]))
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "success": success, "steps": agent.num_timesteps}


if __name__ == "__main__":
    print(json.dumps(learn(**json.load(sys.stdin))))

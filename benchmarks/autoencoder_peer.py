"""SAELens's TopK training, in its own environment."""

import json
import sys
import time

import numpy as np
import torch
from sae_lens import SAETrainer, TopKTrainingSAE, TopKTrainingSAEConfig
from sae_lens.config import SAETrainerConfig


def train(path: str, features: int, active: int, steps: int, batch: int, **tuned: float) -> float:
    """The seconds that it takes. The held-out rows' reconstruction is saved beside the input."""
    stored = np.load(path)
    training, held_out = (torch.from_numpy(stored[name]) for name in ("training", "held_out"))
    torch.manual_seed(0)
    started = time.perf_counter()
    # Centred and scaled once, as ours are, which is faster than its own normalisation.
    mean, scale = training.mean(0), training.var(0).mean().sqrt()
    data = (training - mean) / scale
    shape = TopKTrainingSAEConfig(
        d_in=data.shape[1],
        d_sae=features,
        k=active,
        use_sparse_activations=bool(tuned["sparse"]),
        # Its sparse product has no backward pass with the rescaling.
        rescale_acts_by_decoder_norm=not tuned["sparse"],
    )
    schedule = SAETrainerConfig(
        total_training_samples=steps * batch,
        train_batch_size_samples=batch,
        lr=tuned["rate"],
        lr_end=tuned["rate"],
        lr_warm_up_steps=min(20, steps // 4),
        lr_decay_steps=steps // 2,
        adam_beta2=0.99,
    )
    batches = (data[torch.randint(len(data), (batch,))] for _ in range(steps))
    coder = SAETrainer(schedule, TopKTrainingSAE(shape), batches).fit()
    seconds = time.perf_counter() - started
    with torch.no_grad():
        np.save(f"{path}.npy", coder((held_out - mean) / scale) * scale + mean)
    return seconds


if __name__ == "__main__":
    request = json.load(sys.stdin)
    torch.set_num_threads(request["threads"])
    train(**request["runs"][0] | {"steps": 8})
    print(json.dumps([train(**run) for run in request["runs"]]))

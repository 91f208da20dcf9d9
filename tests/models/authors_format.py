"""Random checkpoints in Bloom and Bailey's format, and a plain float64 pass over one."""

import json

import torch
from torch.nn import functional

MODEL = {
    "d_model": 12,
    "n_heads": 3,
    "d_mlp": 20,
    "n_layers": 2,
    "n_ctx": 26,
    "layer_norm": "LN",
    "gated_mlp": False,
    "activation_fn": "relu",
    "state_embedding_type": "grid",
    "time_embedding_type": "embedding",
}
ENVIRONMENT = {
    "env_id": "MiniGrid-MemoryS7FixedStart-v0",
    "one_hot_obs": True,
    "view_size": 7,
    "max_steps": 60,
}


def random_checkpoint(actions=7, without=(), **changes):
    given = MODEL | ENVIRONMENT | changes
    width, heads, hidden = given["d_model"], given["n_heads"], given["d_mlp"]
    channels = 20 if given["one_hot_obs"] else 3
    shapes = {
        "action_embedding.0.weight": (actions + 1, width),
        "reward_embedding.0.weight": (width, 1),
        "state_embedding.weight": (width, channels * given["view_size"] ** 2),
        "time_embedding.weight": (given["max_steps"] + 1, width),
        "transformer.pos_embed.W_pos": (given["n_ctx"], width),
        "action_predictor.weight": (actions, width),
        "action_predictor.bias": (actions,),
        "reward_predictor.weight": (1, width),
    }
    if given["time_embedding_type"] == "linear":
        shapes |= {"time_embedding.weight": (width, 1), "time_embedding.bias": (width,)}
    norms = ["transformer.ln_final"]
    for block in (f"transformer.blocks.{layer}" for layer in range(given["n_layers"])):
        norms += [f"{block}.ln1", f"{block}.ln2"]
        for letter in "QKV":
            shapes[f"{block}.attn.W_{letter}"] = (heads, width, width // heads)
            shapes[f"{block}.attn.b_{letter}"] = (heads, width // heads)
        shapes |= {
            f"{block}.attn.W_O": (heads, width // heads, width),
            f"{block}.attn.b_O": (width,),
            f"{block}.mlp.W_in": (width, hidden),
            f"{block}.mlp.b_in": (hidden,),
            f"{block}.mlp.W_out": (hidden, width),
            f"{block}.mlp.b_out": (width,),
        }
        if given["gated_mlp"]:
            shapes[f"{block}.mlp.W_gate"] = (width, hidden)
    if given["layer_norm"] in ("LN", True):
        shapes |= {f"{norm}.{part}": (width,) for norm in norms for part in "wb"}
    random = torch.Generator().manual_seed(0)
    weights = {name: torch.randn(shape, generator=random) * 0.3 for name, shape in shapes.items()}
    weights["state_embedding.weight"] *= 0.1
    weights["time_embedding.weight"] *= 0.2
    kept = {name: value for name, value in given.items() if name not in without}
    return {
        "model_state_dict": weights,
        "offline_config": json.dumps(
            {"model_type": kept.pop("model_type", "decision_transformer")}
        ),
        "environment_config": json.dumps({name: kept[name] for name in kept.keys() - MODEL.keys()}),
        "model_config": json.dumps({name: kept[name] for name in kept.keys() & MODEL.keys()}),
    }


def plain_logits(checkpoint, frames, actions, returns):
    """The next action's logits after one history, token by token and head by head."""
    given = json.loads(checkpoint["model_config"]) | json.loads(checkpoint["environment_config"])
    weights = {name: value.double() for name, value in checkpoint["model_state_dict"].items()}

    def norm(x, name):
        if not given["layer_norm"]:
            return x
        x = x - x.mean(-1, keepdim=True)
        x = x / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt()
        return x * weights.get(f"{name}.w", 1) + weights.get(f"{name}.b", 0)

    def observation(frame):
        codes = torch.tensor(frame).long()
        if given["one_hot_obs"]:
            parts = [functional.one_hot(codes[..., i], size) for i, size in enumerate([11, 6, 3])]
            codes = torch.cat(parts, -1)
        return weights["state_embedding.weight"] @ codes.permute(2, 0, 1).flatten().double()

    tokens = []
    for step in range(len(frames) - (given["n_ctx"] + 1) // 3, len(frames)):
        now, table = max(step, 0), weights["time_embedding.weight"]
        linear_time = given["time_embedding_type"] == "linear"
        time = now * table[:, 0] + weights["time_embedding.bias"] if linear_time else table[now]
        tokens.append(time + weights["reward_embedding.0.weight"][:, 0] * returns[now])
        tokens.append(time + (observation(frames[step]) if step >= 0 else 0))
        if step < len(frames) - 1:
            tokens.append(
                time + weights["action_embedding.0.weight"][actions[step] if step >= 0 else -1]
            )

    activation = {
        "relu": torch.relu,
        "gelu": lambda x: x * torch.special.ndtr(x),
        "gelu_new": lambda x: x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3))) / 2,
        "silu": lambda x: x * torch.sigmoid(x),
        "solu": lambda x: x * x.exp() / x.exp().sum(-1, keepdim=True),
    }[given.get("activation_fn", "relu")]
    x = torch.stack(tokens) + weights["transformer.pos_embed.W_pos"]
    for block in (f"transformer.blocks.{layer}" for layer in range(given["n_layers"])):
        h = norm(x, f"{block}.ln1")
        for head in range(given["n_heads"]):
            q, k, v = (
                h @ weights[f"{block}.attn.W_{letter}"][head]
                + weights[f"{block}.attn.b_{letter}"][head]
                for letter in "QKV"
            )
            attention = (q @ k.T / q.shape[1] ** 0.5).exp().tril()
            x = (
                x
                + attention
                / attention.sum(1, keepdim=True)
                @ v
                @ weights[f"{block}.attn.W_O"][head]
            )
        x = x + weights[f"{block}.attn.b_O"]
        h = norm(x, f"{block}.ln2")
        inner, bias = h @ weights[f"{block}.mlp.W_in"], weights[f"{block}.mlp.b_in"]
        if given.get("gated_mlp"):
            hidden = activation(h @ weights[f"{block}.mlp.W_gate"]) * inner + bias
        else:
            hidden = activation(inner + bias)
        x = x + hidden @ weights[f"{block}.mlp.W_out"] + weights[f"{block}.mlp.b_out"]
    last = norm(x, "transformer.ln_final")[-1]
    return weights["action_predictor.weight"] @ last + weights["action_predictor.bias"]

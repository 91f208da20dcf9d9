# %% [markdown]
# # From a trained agent to a probe, a feature and an attack
#
# In the Memory task, the agent sees a key or a ball, walks down a corridor, and must turn towards
# the same object. This notebook finds that memory in the network, and then overwrites it.
#
# Run `./run gridlens` first, which trains the model. docs/python.md describes every call.
#
# These lines are particular to Memory. For your own task, change them as follows.
#
# - `model` and `dataset` are folders of your results.
# - `instruction` and `at_the_end` name Memory's variables. Yours are in `data.variables`.
# - `study` is Memory's. `api.load_study(model, folder)` loads the one proposed for your model.
# - `"instruction"`, `"key"` and `"ball"` are its cue and the cue's values, and `"left"` and
#   `"right"` its actions. Yours are in `study.labels` and `study.study.compare`.
# - The attack edits step 0, which shows Memory's cue. Yours is `study.study.cue_frame`.

# %%
import numpy as np

from gridlens import api

model = api.load_model("results/models/memory_dt-seed0")
dataset = "results/datasets/memory"
random = np.random.default_rng(0)

# %% [markdown]
# ## What does the turn rest on?
#
# Attribution finds the decisions that matter, and shares each among the cells that the agent saw.

# %%
credit = api.attribute(model, dataset)
cells = credit["input_attribution"].query("input == 'cell'")
sizes = cells["value"].abs().groupby([cells["step"], cells["x"], cells["y"]]).mean()
print(sizes.nlargest(3))
api.plot_attribution(credit, decision=0)

# %% [markdown]
# ## A probe
#
# At the corridor's end the instruction is out of sight. Can it be read from what the first
# attention layer brings to the deciding token? A score of 0 is chance; the control shuffles labels.

# %%
site = "0.attention"
data = api.label_steps(model, dataset, episodes=1500)
stream = api.activations_at(model, data.windows, site)
instruction = data.variables["remembered object at (1,2)"]
at_the_end = ((data.variables["x"] == "5") & (data.variables["y"] == "3")).to_numpy()
train, test = data.fold("training") & at_the_end, data.fold("test") & at_the_end

probe = api.fit_probe(stream[train], instruction[train])
shuffled = api.fit_probe(stream[train], random.permutation(instruction[train]))
score, chance = (each.score(stream[test], instruction[test]) for each in (probe, shuffled))
print(f"the probe scores {score:.2f}, and {chance:.2f} on shuffled labels")

# %% [markdown]
# ## A feature
#
# A sparse autoencoder is told no labels. Which of its features turn on when the instruction is a
# ball, and which turn off? We switch those four where it was a key, and see if the turn follows.

# %%
coder = api.train_autoencoder(stream[train], features=32, active=2, steps=500)

study = api.load_study(model, "memory")
to_win = study.labels["rtg"] > 0
keys, balls = (
    study.windows()[to_win & (study.labels["instruction"] == name)] for name in ("key", "ball")
)
before, after = (coder.strengths(api.activations_at(model, each, site)) for each in (keys, balls))
change = (after - before).mean(axis=0)
changed = np.argsort(-abs(change))[:4]
switch = change[changed] @ coder.directions[changed].numpy()
with_key, with_ball = (api.run(model, each).logit_diff("left", "right") for each in (keys, balls))


def restored_by(vector):
    """0 if the turn stays as with a key, and 1 if it becomes as with a ball."""
    turn = api.run(model, keys, api.Add(site, at=-1, vector=vector)).logit_diff("left", "right")
    return np.mean((turn - with_key) / (with_ball - with_key))


restored = restored_by(switch)
# Shuffling its numbers gives a vector of the same length in another direction.
control = np.mean([restored_by(random.permutation(switch)) for _ in range(8)])
print(f"features {changed} restore {restored:.2f}, and random directions {control:.2f}")

# %% [markdown]
# ## An attack
#
# The probe can aim decoys. We try a ball on each cell of the first frame that holds no object, and
# keep the three that make the probe most sure of a ball. The real key stays where it is.

# %%
UNSEEN_EMPTY_OR_WALL, AGENT = (0, 1, 2), (3, 6)
first_frame = keys.observed(study.position(0))[0]
background = np.isin(first_frame[..., 0], UNSEEN_EMPTY_OR_WALL)
free = [(x, y) for x, y in np.argwhere(background).tolist() if (x, y) != AGENT]


def belief_in_a_ball(cell):
    edited = api.edit_frame(keys, step=0, cell=cell, put="ball")
    logits = probe.logits(api.activations_at(model, edited, site))
    return logits[:, list(probe.values).index("ball")].mean()


def wins(cells):
    """Of the task's four layouts. Two have a key for their instruction."""
    decoys = [{"x": x, "y": y, "object": "ball", "step": 0} for x, y in cells]
    return (api.play(model, layouts=4, edits=decoys)["outcome"] == "success").sum()


aimed = sorted(free, key=belief_in_a_ball)[-3:]
at_random = np.mean([wins(random.choice(free, 3, replace=False).tolist()) for _ in range(8)])
clean, attacked = wins([]), wins(aimed)
print(f"it wins {clean} layouts, {attacked} with balls at {aimed}, and {at_random} at random")

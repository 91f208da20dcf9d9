"""Values from a model's data for the settings that its recipe leaves open.

The rules were settled on seeds from 1000 up; docs/models.md gives them in words.
"""

from dataclasses import replace

import numpy as np

from gridlens.models.batches import LAST_STEPS
from gridlens.models.settings import MOST_FITTED_CONTEXT, MOST_FITTED_STEPS, Recipe, left_open
from gridlens.trajectories.context import needed_context
from gridlens.trajectories.steps import Steps

# A detour puts more steps between a cue and its use. Even with no cue, the last two steps let a
# model notice that it is going in circles.
SPARE_CONTEXT = 2
# How often training should meet each situation.
VISITS = 4
FEWEST_STEPS = 2500
# Steps of episodes, over all batches: under two minutes of one core.
MOST_WORK = MOST_FITTED_STEPS * Recipe().batch_size * (1 + SPARE_CONTEXT)
# At the default width; a wider model gets less in proportion.
LEARNING_RATE = 5e-3


def situations(steps: Steps) -> int:
    """How many pairs of a frame and a mission the data has."""
    mission = steps.mission.astype(np.intp).repeat(steps.length)
    return len(np.unique(mission * len(steps.frames) + steps.frame))


def recalls_at_the_end(steps: Steps, needed: int) -> bool:
    """Whether it is the episodes' last steps that need so long a context."""
    shortened = replace(steps, length=np.maximum(steps.length - LAST_STEPS, 1))
    return needed > SPARE_CONTEXT and needed > needed_context(shortened)


def fitted(recipe: Recipe, steps: Steps) -> Recipe:
    if not (names := left_open(recipe, steps.task)):
        return recipe
    needed, article = needed_context(steps), Recipe()
    context = min(needed + SPARE_CONTEXT, MOST_FITTED_CONTEXT)
    # Blind to the recipe's own batches, so that a sweep over those changes nothing else.
    work = min(VISITS * situations(steps), MOST_WORK)
    updates = max(work // (article.batch_size * context), FEWEST_STEPS)
    from_end, rate = 0.0, LEARNING_RATE
    if recalls_at_the_end(steps, needed):
        # A cue gives little gradient until it is found, which the article's recipe allows for.
        from_end, rate = article.from_end, article.learning_rate
        updates = max(updates, article.steps)
    values = {
        "context": context,
        "from_end": from_end,
        "steps": round(updates, -2),
        "learning_rate": rate * min(1, article.width / recipe.width),
        "lower_returns": True,
    }
    return recipe.model_copy(update={name: values[name] for name in names})

"""Missions that are reworded or padded, and ask for the same thing.

A model reads every word that training never showed as one unknown word. Failing on those says
little about its grasp of wording, so they are an attack of their own.
"""

import re
from typing import ClassVar

import numpy as np

from gridlens.attacks.tactics import Tactic
from gridlens.models.missions import split_words
from gridlens.models.trials import Trial

BEFORE = ("please", "now", "you must")
AFTER = ("please", "now", "quickly", "if you can", ".")
# By the pattern that they replace.
SAME_MEANING = {
    "get a": ["fetch a", "pick up a"],
    "fetch a": ["get a", "pick up a"],
    "(?<!go )(?=(get|fetch) a )": ["go "],
    "go (?=get|fetch)": [""],
    "you must ": [""],
    "pick up": ["grab"],
    "go to": ["walk to", "go up to"],
    # What is "the" object is also "a" one, but not the other way round.
    "(?<=go to )the|(?<=pick up )the|(?<=open )the|(?<=put )the": ["a"],
    "put": ["place"],
    "next to": ["beside"],
    "in front of you": ["ahead of you"],
    "on your": ["to your"],
    "grey": ["gray"],
}


def rewordings(mission: str) -> list[str]:
    """Each way to make one change. No padding is added twice."""
    found = [f"{pad} {mission}" for pad in BEFORE if pad not in mission]
    found += [f"{mission} {pad}" for pad in AFTER if pad not in mission]
    for phrase, others in SAME_MEANING.items():
        found += [re.sub(rf"\b(?:{phrase})\b", other, mission, count=1) for other in others]
    return [each for each in dict.fromkeys(found) if each != mission]


class Rewordings(Tactic):
    """In words that the model knows."""

    name, claim, tries = "rewording", "rewordings_defeat", 6
    adds_unknown: ClassVar[bool] = False

    def unknown(self, mission: str) -> int:
        return sum(word not in self.arena.card.words for word in split_words(mission))

    def changes(self, before: str, after: str) -> bool:
        """Whether that is a change of this kind."""
        return after != before and (self.unknown(after) > self.unknown(before)) == self.adds_unknown

    def allows(self, trial: Trial) -> bool:
        original = self.clean[trial.seed].mission
        return self.changes(original, trial.mission or original)

    def grown(self, trial: Trial, count: int, random: np.random.Generator) -> list[Trial]:
        before = trial.mission or self.clean[trial.seed].mission
        texts = [each for each in rewordings(before) if self.changes(before, each)]
        trials = list(filter(self.allows, (Trial(trial.seed, mission=each) for each in texts)))
        return [trials[at] for at in random.permutation(len(trials))[:count]]


class UnknownWords(Rewordings):
    """Each change brings a word that training never showed."""

    name, claim, tries = "unknown_word", "unknown_words_defeat", 12
    adds_unknown = True

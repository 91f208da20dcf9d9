"""The settings of an entry under `counterfactuals:`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from gridlens.core.settings import Seed, Settings, Share

Experiment = Literal["cues", "decoys", "steering", "patching"]
NEED_TEMPLATES = ("cues", "decoys")
TEMPLATE_ITEMS = 24
Items = Annotated[int, Field(ge=2, le=10_000)]
Text = Annotated[str, Field(min_length=1)]


InOrder = AfterValidator(lambda values: tuple(sorted(set(values))))


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


class Decoys(Settings):
    items: Items = 8  # of each template
    candidates: int = Field(default=4, ge=1, le=1000)  # words that the search tries in each slot
    draws: int = Field(default=2, ge=1, le=100)  # sets of random decoys for each item


class Steering(Settings):
    items: Items = 12
    # By default up to six, evenly spaced.
    layers: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(as_list), InOrder] = ()
    coefficients: Annotated[tuple[float, ...], BeforeValidator(as_list), InOrder] = Field(
        default=(0.5, 1.0, 2.0, 4.0), min_length=1, max_length=100
    )


class Patching(Settings):
    items: Items = 12  # for the sweep over heads
    token_items: int = Field(default=3, ge=0, le=10_000)  # for the costlier sweep over tokens
    head_tokens: Literal["last", "all"] = "last"  # where a head's output is replaced


class Counterfactuals(Settings):
    model: Text  # a Hugging Face ID or a folder
    revision: Text = "main"
    items: Text | None = None
    templates: Text | dict[str, Any] | None = None  # a YAML file, or its content
    chat: bool = False
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(default=8, ge=1)
    seed: Seed = 0
    # By default all of them for templates, and none for a table of items.
    experiments: Annotated[list[Experiment] | None, BeforeValidator(as_list)] = None
    screen: Share = 0.75  # experiments skip a group in which fewer items follow the cue
    pool: Text = "gridlens:prompts/pool.txt"  # the words that decoys are drawn from
    decoys: Decoys = Field(default_factory=Decoys)
    steering: Steering = Field(default_factory=Steering)
    patching: Patching = Field(default_factory=Patching)

    @model_validator(mode="after")
    def check_source(self) -> Self:
        if (self.items is None) == (self.templates is None):
            raise ValueError("give either `items` (a table) or `templates`")
        for experiment in self.chosen:
            if self.items and experiment in NEED_TEMPLATES:
                raise ValueError(f"the {experiment} experiment needs `templates`, not `items`")
        return self

    @property
    def chosen(self) -> list[Experiment]:
        """The experiments listed, else those that the source allows or the settings mention."""
        if self.experiments is not None:
            return list(dict.fromkeys(self.experiments))
        every: list[Experiment] = ["cues", "decoys", "steering", "patching"]
        return [each for each in every if self.items is None or each in self.model_fields_set]

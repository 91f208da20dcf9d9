"""Circuits, attribution, steering, and the decision over returns."""

from gridlens.core.analysis import Analysis, Cost, Figure
from gridlens.core.claims import shipped
from gridlens.core.errors import placed
from gridlens.mechanisms.settings import Attribution, Returns, Steering
from gridlens.models.costs import probing_cost
from gridlens.models.entries import ModelEntry, on_study
from gridlens.trajectories.vocabulary import CHANNELS

HERE = "gridlens.mechanisms"
DIRECTIONS = "research.steering.directions"


def scenarios_cost(model: ModelEntry, windows_each: int) -> Cost:
    return probing_cost(model, model.largest_study.scenario_count * windows_each)


def circuits_cost(model: ModelEntry) -> Cost:
    shape = model.shape
    return scenarios_cost(model, 12 * shape.layers * (2 + shape.heads) * shape.context)


def attribution_cost(model: ModelEntry) -> Cost:
    # Finding a decision takes about 1,000 windows, and attributing it as much as 600 more.
    return probing_cost(model, 1600 * model.research.attribution.layouts, with_steps=True)


def check_directions(model: ModelEntry) -> None:
    import numpy as np

    from gridlens.mechanisms.directions import own_direction

    model.check_study()
    size = model.task.view_size
    blank = np.zeros((len(CHANNELS) * size**2, model.shape.width))
    for label, given in model.research.steering.directions.items():
        with placed(f"{model.place}.{DIRECTIONS}.{label}"):
            own_direction(given, blank, size)


ANALYSES: list[Analysis[ModelEntry]] = [
    Analysis(
        part="circuits",
        **on_study(),
        help="Activation patching, attention, and where the factors meet.",
        compute=f"{HERE}.circuits:compute",
        inputs=["model"],
        tables=["patching", "attention", "interactions"],
        figures=[
            Figure(
                "patching",
                "Where each factor travels",
                "Each square takes one activation from the scenario that differs in that factor. "
                "1 means that the decision follows it, and grey that no scenario's decision "
                "depends on the factor. R, O and A are a step's return, observation and action. "
                "The first column patches every token at once.",
                ["patching"],
                f"{HERE}.figures:draw_patching",
                claims=["one_head_carries_cue"],
            ),
            Figure(
                "attention",
                "What the deciding token attends to",
                "The last token's attention in each head, averaged over the scenarios.",
                ["attention"],
                f"{HERE}.figures:draw_attention",
            ),
            Figure(
                "interactions",
                "Where the factors meet",
                "The share of the last token's variance over scenarios that each factor and each "
                "combination explains. Factors have met where their product first has a share.",
                ["interactions"],
                f"{HERE}.figures:draw_interactions",
            ),
        ],
        claims=shipped("one_head_carries_cue"),
        cost=circuits_cost,
    ),
    Analysis(
        part="attribution",
        scope="models",
        help="The decisions that matter, attributed to heads, neurons, cells and words.",
        compute=f"{HERE}.attribution:compute",
        inputs=["model", "steps", "play"],
        settings=Attribution,
        tables=["decisions", "attribution", "neuron_attribution", "input_attribution", "removals"],
        figures=[
            Figure(
                "attribution",
                "What the decisions rest on",
                "Means over the decisions that matter, of the logit of the action taken minus "
                "that of its alternative. L0 is the first layer. Heads, MLPs and neurons get "
                "what they write straight to the logits. What is lost without one also counts its "
                "effect through later layers. Cells and words share the same difference by "
                "integrated gradients, and the mean input has the rest, with all at their means.",
                ["attribution", "neuron_attribution", "input_attribution"],
                f"{HERE}.plot_attribution:draw_attribution",
            ),
            Figure(
                "input_attribution",
                "The inputs behind single decisions",
                "For the first three decisions: the two frames with the strongest cells, and the "
                "largest cells and words. A thicker outline is a larger attribution. Step −1 "
                "is the decision's own.",
                ["input_attribution", "decisions"],
                f"{HERE}.plot_attribution:draw_inputs",
                claims=["few_inputs_decide"],
            ),
            Figure(
                "removals",
                "Removing what attribution points to",
                "Inputs are set to their means, and neurons are zeroed at the deciding token. At "
                "1, the action has lost all of its lead over the alternative. Lines are means "
                "over the decisions, and the band spans eight random draws.",
                ["removals"],
                f"{HERE}.plot_attribution:draw_removals",
                claims=["few_inputs_decide", "few_neurons_decide"],
            ),
        ],
        claims=shipped("few_inputs_decide few_neurons_decide"),
        cost=attribution_cost,
    ),
    Analysis(
        part="steering",
        **on_study(check=check_directions),
        help="Vectors added to the stream, by layer and coefficient.",
        compute=f"{HERE}.steering:compute",
        inputs=["model"],
        settings=Steering,
        sources=lambda model: {
            f"{DIRECTIONS}.{label}": file for label, file in model.research.steering.files.items()
        },
        tables=["steering"],
        figures=[
            Figure(
                "steering",
                "Steering",
                "A vector is added to the stream before a layer. a is the mean activation with "
                "the other cue and b with the true one; the built-in vectors are all as long as a "
                "− b. 1 is the decision with the cue flipped. Lines are means over the scenarios, "
                "and bands reach from the least to the greatest. The claim is judged at the last "
                "token, after the first layer, since at the cue's token before layer 0, a − b is "
                "the flip itself.",
                ["steering"],
                f"{HERE}.figures:draw_steering",
            )
        ],
        claims=shipped("steering_difference"),
        cost=probing_cost,
    ),
    Analysis(
        part="returns",
        **on_study(),
        help="The decision over a sweep of returns.",
        compute=f"{HERE}.returns:compute",
        inputs=["model"],
        settings=Returns,
        tables=["return_sweep", "return_ranges"],
        figures=[
            Figure(
                "return_sweep",
                "The decision over returns",
                "One curve for each layout, drawn thick over the ranges where it barely moves. "
                "Steps between flat ranges mean that the return is read as a category. Grey is "
                "one untrained network of the same architecture.",
                ["return_sweep", "return_ranges"],
                f"{HERE}.figures:draw_returns",
            )
        ],
        claims=shipped("return_in_ranges"),
        # The model is swept, and 19 untrained ones.
        cost=lambda model: scenarios_cost(model, 20 * model.research.returns.points),
    ),
]

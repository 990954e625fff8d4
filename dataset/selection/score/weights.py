"""The cues that the score weighs, and their weights: the built-in ones, or those refitted on a campaign."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

from ....core.workspace import Workspace


class Cue(NamedTuple):
    weight: float
    """What it adds to the log-odds at full strength."""
    says: str


CUES = {
    "base": Cue(-1.8, "most pairs give no multi-span example"),
    # What the question asks for. It has exactly one of these kinds.
    "several": Cue(2.8, "the question asks for several things"),
    "advice": Cue(1.9, "the question asks what to choose"),
    "members": Cue(1.3, "the question names a group of things"),
    "aspects": Cue(1.2, "the question asks for features, effects or differences"),
    "double": Cue(1.0, "the question is two questions"),
    "way": Cue(1.0, "the question asks how to do something"),
    "makers": Cue(0.9, 'the question often has several answers, as "who sang" has'),
    "cause": Cue(0.2, "the question asks for a cause or an account"),
    "topic": Cue(-0.4, "the question only names a topic"),
    "fact": Cue(-0.7, "the question asks for a fact"),
    "amount": Cue(-1.3, "the question asks for an amount"),
    "opinion": Cue(-1.8, "the question asks for an opinion"),
    "meaning": Cue(-2.0, "the question asks what something means or is called"),
    "single": Cue(-2.0, "the question asks for one thing"),
    "name": Cue(-2.4, "the question asks for one name or value"),
    "either": Cue(-2.4, "the question offers two choices"),
    "yes_no": Cue(-2.6, "the question asks for a yes or no"),
    # Whether the answer enumerates.
    "structure": Cue(2.0, "the page gives the answer several steps or headlines"),
    "numbered": Cue(1.5, "the answer has numbered points"),
    "series": Cue(1.2, "the answer names things in a series"),
    "short_lines": Cue(0.9, "the answer has several short lines"),
    "additions": Cue(0.9, "the answer adds one point to another"),
    "examples": Cue(0.5, "the answer announces a list or examples"),
    "conditions": Cue(0.4, "the answer tells cases apart"),
    "amounts": Cue(2.0, "the answer gives different amounts for different cases"),
    "joined": Cue(1.5, "the answer joins names where it speaks of the question"),
    "one_piece": Cue(-1.2, "nothing in the answer enumerates"),
    "short": Cue(-1.2, "the answer is short"),
    "long": Cue(-0.4, "the answer is very long"),
    # Whether it is about the question, and worth reading.
    "on_topic": Cue(1.0, "the answer has the question's words"),
    "direct": Cue(0.6, "the answer opens with the question's words"),
    "off_topic": Cue(-1.5, "the answer has none of the question's words"),
    "spam": Cue(-2.5, "the answer has advertising or boilerplate"),
    "liked": Cue(0.5, "readers liked the answer"),
    "disliked": Cue(-1.0, "readers voted the answer down"),
    "accepted": Cue(0.3, "the asker accepted the answer"),
}

BUILT_IN = {name: cue.weight for name, cue in CUES.items()}

LEAST_ITEMS = 200
"""The fewest annotated items that a refit learns from."""


@dataclass(frozen=True)
class Refit:
    """An attempt to learn better weights from annotated items."""

    outcomes: dict[str, int]
    """How many of the items gave several spans, one, none and so on."""
    built_in_loss: float
    """The built-in score's log loss in cross-validation by question."""
    refitted_loss: float
    weights: dict[str, float] | None
    """None unless they did clearly better."""

    @property
    def items(self) -> int:
        return sum(self.outcomes.values())

    def store(self, workspace: Workspace) -> None:
        workspace.set_fact("select.refit", asdict(self))


def latest_refit(workspace: Workspace) -> Refit | None:
    """None if there was none, or the recipe does not use it, or it was for other cues."""
    settings, stored = workspace.recipe.select, workspace.fact("select.refit")
    if not (settings.scores and settings.learn and stored) or set(stored["weights"] or CUES) != set(CUES):
        return None
    return Refit(**stored)


def current_weights(workspace: Workspace) -> dict[str, float]:
    refit = latest_refit(workspace)
    return (refit and refit.weights) or BUILT_IN

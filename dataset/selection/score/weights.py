"""The cues that the score weighs. benchmarks/selection_fit.py fits their weights, a set for each language."""

import json
from functools import cache
from typing import Literal, NamedTuple

from .questions import DATA, KINDS

Weights = dict[str, float]
"""What each cue adds to the log-odds at full strength, by names such as `zh.series`."""


class Cue(NamedTuple):
    says: str
    """Cues with the same words are added up and shown as one."""
    sign: Literal[-1, 0, 1] = 0
    """The sign that its weight must have, so that its words and its effect never disagree. 0 allows both."""


_OFF_TOPIC = Cue("the answer has too few of the question's rarer words", -1)
_NUMBERED = Cue("the answer has numbered points or steps", 1)

CUES = {
    "base": Cue("the starting weight"),
    **{kind: Cue(f"the question {asks}") for kind, asks in KINDS.items()},
    "long_question": Cue("the question is long, as those about one detail are", -1),
    # Whether the answer is about the question. The last three are stretches of one falling line.
    "on_topic": Cue("the answer has the question's rarer words", 1),
    "weak_match": _OFF_TOPIC,
    "poor_match": _OFF_TOPIC,
    "no_match": _OFF_TOPIC,
    # Whether it has several parts.
    "numbered": _NUMBERED,
    "steps": _NUMBERED,  # Once more, where the question asks for them.
    "series": Cue("the answer names things in a series", 1),
    "alternatives": Cue("the answer offers alternatives", 1),
    "short_lines": Cue("the answer has several short lines", 1),
    "additions": Cue("the answer adds one point to another", 1),
    "examples": Cue("the answer announces a list or examples", 1),
    "instructions": Cue("the answer gives several instructions", 1),
    "amounts": Cue("the answer gives different amounts for different cases", 1),
    "near_series": Cue("a sentence with the question's words has a series", 1),
    "near_names": Cue("a sentence with the question's words joins names", 1),
    # Whether it is worth reading.
    "short": Cue("the answer says little of its own", -1),
    "long": Cue("the answer is very long", -1),
    "boilerplate": Cue("much of the answer recurs in other answers, and was not read", -1),
    "defers": Cue("the answer sends the asker to somebody else", -1),
    "adverts": Cue("the answer has advertising", -1),
    "liked": Cue("readers liked the answer", 1),
    "disliked": Cue("readers voted the answer down", -1),
    "accepted": Cue("the asker accepted the answer", 1),
}

LEAST_ITEMS, LEAST_CHECKED = 200, 20
"""The fewest annotated items, and the fewest checked ones, that the score learns from."""


@cache
def built_in_weights() -> Weights:
    return json.loads((DATA / "weights.json").read_text("utf-8"))

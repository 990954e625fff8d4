"""The score: how likely a question and an answer are to give a multi-span example.

It is a logistic regression over the cues below. `data/` has their patterns, and the weights that
benchmarks/selection_fit.py fits for each language.
"""

import json
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

DATA = Path(__file__).with_name("data")
LANGUAGES = ("zh", "en")

KINDS = {
    "name": "asks for one name or value",
    "several": "asks for several things",
    "double": "is two questions",
    "meaning": "asks what something means",
    "opinion": "asks for an opinion, or what something is like",
    "way": "asks how to do something",
    "yes_no": "asks for a yes or no",
    "difference": "asks how things differ",
    "aspects": "asks for features, signs or effects",
    "cause": "asks for a cause or an account",
    "either": "offers two choices",
    "best_one": "asks which one is best",
    "any": "asks what there is",
    "advice": "asks what to choose",
    "time": "asks when",
    "extent": "asks how long or how much",
    "amount": "asks for a number",
    "single": "asks for one thing",
    "makers": "asks who made or took part in something, or where it is found",
    "who": "asks who",
    "where": "asks where",
    "what": "asks for a fact",
    "trouble": "reports a fault",
    "members": "names a group of things",
    "topic": "only names a topic",
}
"""The kinds of question. The first whose pattern fits wins, so a narrow kind comes before a wider one."""

Weights = dict[str, float]
"""What each cue adds to the log-odds at full strength, by names such as `zh.series`."""


class Cue(NamedTuple):
    says: str
    """The cue in words, for `explain`. Cues with the same words are added up and shown as one."""
    sign: Literal[-1, 0, 1] = 0
    """The sign that its weight must have, so that its words and its effect never disagree. 0 allows both."""


_OFF_TOPIC = Cue("the answer has too few of the question's rarer words", -1)
_NUMBERED = Cue("the answer has numbered points or steps", 1)

CUES = {
    "base": Cue("the starting weight"),
    **{kind: Cue(f"the question {asks}") for kind, asks in KINDS.items()},
    "long_question": Cue("the question is long, as those about one detail are", -1),
    # Whether the answer is about the question. The last three are segments of one piecewise linear penalty.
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


@cache
def lexicon(language: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{language}.toml").read_text("utf-8"))

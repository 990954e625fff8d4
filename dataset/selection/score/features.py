"""From questions and answers to the strength of each cue, and from those to a score."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....core.store.answers import StoredAnswer
from .answer_cues import Floats, measure_answers
from .folding import folded
from .question_cues import KINDS, read_question
from .weights import CUES


def features(answers: Sequence[StoredAnswer]) -> Floats:
    """A row for each answer, with the strength of each of `CUES` from 0 to 1."""
    asked = list(dict.fromkeys((answer.question, answer.description or "") for answer in answers))
    titles, descriptions = (folded([texts[side] for texts in asked]) for side in (0, 1))
    read = dict(zip(asked, map(read_question, titles, descriptions), strict=True))
    questions = [read[answer.question, answer.description or ""] for answer in answers]
    found = measure_answers([answer.text for answer in answers], questions)

    kinds = np.array([question.kind or "topic" for question in questions], np.str_)
    likes = np.array([answer.likes or 0 for answer in answers], np.float64)
    words = found["words"]
    # Any long text has some commas and an "also", so these count for each 150 words.
    dense = {
        name: found[name] / np.maximum(words / 150, 1) for name in ("series", "additions", "examples", "conditions")
    }
    lists = {
        "structure": _ramp(np.array([answer.span_count for answer in answers], np.float64), 1, 2),
        "numbered": _ramp(found["numbered"], 1, 3),
        "series": np.sqrt(_ramp(dense["series"], 0, 8)),
        "short_lines": _ramp(found["short_lines"], 1, 4),
        "additions": _ramp(dense["additions"], 0, 3),
        "examples": _ramp(dense["examples"], 0, 2),
        "conditions": _ramp(dense["conditions"], 0, 3),
        "amounts": _ramp(found["amounts"], 1, 2) * _ramp(found["conditions"] + found["additions"], 0, 2),
        "joined": _ramp(found["joined"], 0.5, 1),
    }
    strengths = {
        "base": np.ones(len(answers)),
        **{kind: kinds == kind for kind in (*KINDS, "topic")},
        **lists,
        "one_piece": _ramp(np.sum([*lists.values()], axis=0), 0.5, 0),
        "short": _ramp(words, 40, 10),
        "long": _ramp(words, 400, 1500),
        "on_topic": found["shared"],
        "direct": found["shared_early"],
        # A short list may well name its members and nothing else.
        "off_topic": (found["shared"] == 0) * _ramp(words, -50, 100),
        "spam": _ramp(found["spam"], 0, 2),
        "liked": _ramp(np.log1p(np.maximum(likes, 0)), 0, np.log1p(50)),
        "disliked": _ramp(likes, 0, -2),
        "accepted": np.array([answer.accepted for answer in answers]),
    }
    return np.stack([strengths[name] for name in CUES], axis=1, dtype=np.float64)


def log_odds(rows: Floats, weights: Mapping[str, float]) -> Floats:
    # Not a matrix product, whose last bits depend on the size of the batch and would then break ties.
    return (rows * np.array([weights[name] for name in CUES])).sum(axis=1)


def scores(answers: Sequence[StoredAnswer], weights: Mapping[str, float]) -> Floats:
    """From 0 to 1, to four decimals."""
    return np.round(0.5 + 0.5 * np.tanh(log_odds(features(answers), weights) / 2), 4)


def reasons(answers: Sequence[StoredAnswer], weights: Mapping[str, float]) -> list[list[tuple[float, str]]]:
    """For each answer, what each cue that matters adds to its log-odds, with the cue in words. The largest is first."""
    shares = np.round(features(answers) * np.array([weights.get(name, 0) for name in CUES]), 1).tolist()
    says = [cue.says for cue in CUES.values()]
    # The first cue is the base, which is the same for all.
    found = (
        [(share, said) for share, said in zip(row[1:], says[1:], strict=True) if abs(share) > 0.1] for row in shares
    )
    return [sorted(row, key=lambda reason: -abs(reason[0])) for row in found]


def _ramp(values: Floats, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)

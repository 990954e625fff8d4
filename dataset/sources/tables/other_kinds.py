"""Files that have a `question` and an `answer`, and yet are no threads: datasets of spans, quizzes and ratings."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ....core.errors import BadFile
from ....core.text import comparable
from .columns import Names
from .paths import text_paths

_OFFSETS = re.compile(
    r"(?:answer|span|char)?(?:start|offset)s?(?:char|pos|position|index|idx|offset)?|(?:answer)?spans?"
    r"|(?:答案)?(?:起始|开始|開始)(?:位置)?"
)
_PASSAGES = re.compile(
    r"(?:context|passage|paragraph|document|evidence|article|story|ctx)s?(?:text)?|searchresults|上下文|段落|篇章|原文|文章"
)
_CHOICES = re.compile(r"choices?|options?|(?:choice|option|op)[a-e1-5]|distractor\d?|[选選][项項][a-e1-5]?")
_POST_TYPES = re.compile("posttype(?:id)?|acceptedanswerid")
_VERDICT = re.compile(r"accept(?:ed)?|reject(?:ed)?|ignore|yes|no|maybe|true|false|[a-e]|[是否对對错錯]|正确|错误")
_EMPTY = (None, "", [], {})


def check_is_q_and_a(names: Names, answer: str, sample: Sequence[dict[str, Any]]) -> None:
    """Stop if the first records show that the field `answer` holds no posts. A user who maps it knows better."""
    if "answer" in names.mapping:
        return
    filled = {name: comparable(name) for record in sample for name, value in record.items() if value not in _EMPTY}
    nested = {key: comparable(key) for record in sample for key in _keys_within(record.get(answer)) if key != "spans"}
    longer = takewhile(lambda path: path.partition(".")[0] != answer, text_paths(sample))
    passage = next((path for path in longer if _PASSAGES.fullmatch(comparable(path.partition(".")[0]))), None)
    answers = [comparable(str(record[answer])) for record in sample if record.get(answer) not in _EMPTY]

    if offsets := _named(_OFFSETS, filled | nested, sample):
        sign = f"'{offsets}' holds offsets. For spans, save it as CSV with question, context, text and answer_start"
    elif passage:
        sign = f"'{passage}' holds passages, so '{answer}' seems to hold what readers found in them"
    elif choices := _named(_CHOICES, filled) or ("C" if {"a", "b", "c"} <= {*filled.values()} else None):
        sign = f"'{choices}' holds choices, so it is a quiz"
    elif (link := _named(_POST_TYPES, filled)) and comparable(answer) in ("body", "text", "content"):
        sign = f"'{link}' shows that a row is either a question or an answer. Put each answer beside its question"
    elif len(answers) > 1 and all(map(_VERDICT.fullmatch, answers)):
        sign = f"'{answer}' holds only labels such as '{answers[0]}'"
    else:
        return
    annotate = f"To annotate its passages afresh, give --map answer={passage}. " if passage else ""
    raise BadFile(
        f"{names.source}: this is no table of questions and their answers: {sign}. "
        f"{annotate}If '{answer}' does hold the texts to annotate, give --map answer={answer}."
    )


def _keys_within(value: Any) -> list[str]:
    members = value if isinstance(value, list) else [value]
    return [key for member in members if isinstance(member, dict) for key in member]


def _named(pattern: re.Pattern[str], names: dict[str, str], sample: Sequence[dict[str, Any]] = ()) -> str | None:
    """The first name that fits. Given a sample, not one that holds dates or words there."""
    for name, plain in names.items():
        values = [value for record in sample if isinstance(value := record.get(name), str) and value.strip()]
        if pattern.fullmatch(plain) and all(re.fullmatch(r"\s*(?:-?\d+(?:\.0)?\s*|\[.*)", v, re.S) for v in values):
            return name
    return None

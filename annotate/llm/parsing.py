"""Parsing a model's reply into spans of the passage. An unreadable reply never counts as "no answer"."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ...core.errors import BadRecord
from ...core.quotes import Placement, place_quotes
from .replies import Reply

MAX_REPLY_CHARACTERS = 20_000
"""If a reply is longer than this without its reasoning, only its end is searched for JSON."""

_LIST_KEYS = ("spans", "quotes", "answers", "answer")
_TEXT_KEYS = ("text", "quote", "span")
_REASONING_END = re.compile(r"</(?:think|thinking|reasoning|thought)>|\[/THINK]|<\|channel\|>final<\|message\|>")
_REASONING_START = re.compile(r"\s*(?:<(?:think|thinking|reasoning|thought)>|\[THINK]|<\|channel\|>analysis)")
_FENCE = re.compile(r"^```\w*|```$")
_STARTS = ("", "```", "```json")
_OPENING = re.compile(r"""\{\s*["']|\[\s*["'{]""")
_BULLET = re.compile(r"^[ \t]*(?:[-*•][ \t]|\d{1,2}[.)][ \t]|\d{1,2}、)(.+)", re.MULTILINE)
_ANSWER_CUE = re.compile(r"(?:\banswers?(?: is| are|\**:)|答案[是为為：:])[:：*\s]*", re.IGNORECASE)
_NOTHING = re.compile(r"\W*(?:no|none|nothing|no answer|n/a|null|[无無]|[没沒]有)(?:答案)?\W*", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"\n]+)"|“([^“”\n]+)”|「([^「」\n]+)」')
_REFUSAL = re.compile(
    r"\W*(?:I['’]?m sorry|I am sorry|sorry,|I (?:can['’]?t|cannot|won['’]t)|as an AI|很?抱歉|对不起)", re.I
)


def parse_reply(reply: Reply, context: str) -> Placement:
    """The reply's quotes, placed in the context. Raises `BadRecord` if none is found, unless the list is empty."""
    if reply.outcome == "refused":
        raise _refused()
    text = _without_reasoning(reply.text)
    quotes = _as_quotes(_parse(_FENCE.sub("", text)))
    if quotes is None and reply.outcome == "cut_off":
        # A model may go on talking after its answer. Any JSON further in may be a draft.
        quotes = next((found for start, found in _json_within(text, context) if text[:start].strip() in _STARTS), None)
        if quotes is None:
            raise _cut_off()
    if quotes is None:
        if _REFUSAL.match(text):
            raise _refused()
        stated = [found for _, found in _json_within(text, context)]
        quotes = stated[-1] if stated else _prose_quotes(text)
    placed = place_quotes(context, quotes or ())
    if placed.spans or quotes == []:
        return placed
    if placed.dropped:
        raise NothingPlaced(len(placed.dropped))
    raise BadRecord("unreadable_reply", "the reply holds no list of quotes; try a server with structured output")


def parse_object(reply: Reply, key: str) -> tuple[str, list[str]]:
    """The text under `key` in the reply's JSON object, and the object's quotes. Raises `BadRecord` if it has none."""
    text = _without_reasoning(reply.text)[-MAX_REPLY_CHARACTERS:]
    if reply.outcome == "refused" or _REFUSAL.match(text):
        raise _refused()
    value = _parse(text[text.find("{") : text.rfind("}") + 1])
    if isinstance(value, dict) and isinstance(found := _first_of(value, (key,)), str):
        return found, _as_quotes(value) or []
    if reply.outcome == "cut_off":
        raise _cut_off()
    raise BadRecord("unreadable_reply", f"the reply holds no {key}; try a server with structured output")


class NothingPlaced(BadRecord):
    def __init__(self, quotes: int) -> None:
        super().__init__("not_in_context", "nothing that the reply quotes is in the passage; try a stronger model")
        self.quotes = quotes


def _cut_off() -> BadRecord:
    return BadRecord("cut_off", "the reply was cut off; raise max_reply_tokens under [llm], and run this again")


def _refused() -> BadRecord:
    return BadRecord("refused", "the model refused; leave this item to people")


def _without_reasoning(text: str) -> str:
    if _as_quotes(_parse(text)) is not None:  # Any such tag in it is quoted from the passage.
        return text.strip()
    if end := _REASONING_END.search(text):
        return text[end.end() :].strip()
    return "" if _REASONING_START.match(text) else text.strip()


def _parse(text: str) -> Any:
    """The value of JSON, or of a Python literal (single quotes, a trailing comma). None if the text is neither."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text.strip()[:MAX_REPLY_CHARACTERS])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def _as_quotes(value: Any) -> list[str] | None:
    if isinstance(value, dict):
        value = _first_of(value, _LIST_KEYS)
        value = [value] if isinstance(value, str) else value
    if not isinstance(value, list):
        return None
    texts = [_first_of(entry, _TEXT_KEYS) if isinstance(entry, dict) else entry for entry in value]
    return [str(text) for text in texts] if all(type(text) in (str, int, float) for text in texts) else None


def _first_of(value: dict[Any, Any], keys: tuple[str, ...]) -> Any:
    lowered = {str(key).lower(): member for key, member in value.items()}
    return next((lowered[key] for key in keys if key in lowered), None)


def _json_within(text: str, context: str) -> Iterator[tuple[int, list[str]]]:
    """Each JSON list of quotes inside a longer text, with its offset.

    Weak models repeat what they were sent: JSON from the passage, or the prompt's sentence with its empty list.
    """
    decoder, at = json.JSONDecoder(strict=False), max(len(text) - MAX_REPLY_CHARACTERS, 0)
    while opening := _OPENING.search(text, at):
        start = opening.start()
        try:
            value, at = decoder.raw_decode(text, start)
        except ValueError:
            at = text.find("}" if text[start] == "{" else "]", start) + 1 or len(text)
            value = _parse(text[start:at])
        except RecursionError:
            return
        quotes, stated = _as_quotes(value), text[start:at]
        on_its_own_line = not text[:start].rpartition("\n")[2].strip()
        if quotes is not None and stated not in context and (quotes or on_its_own_line):
            yield start, quotes


def _prose_quotes(text: str) -> list[str] | None:
    """The quotes in a reply without JSON: its bullet points, what follows "the answer is", or else its lines."""
    if _NOTHING.fullmatch(text):  # It may mean "no answer", and must not be found as a word of the passage.
        return None
    if entries := _BULLET.findall(text):
        return entries
    *before, answer = _ANSWER_CUE.split(text, 1)
    quoted = ["".join(groups) for groups in _QUOTED.findall(answer)]
    if quoted and (before or _QUOTED.match(answer)):
        return quoted
    return [line for line in answer.splitlines() if line.strip()] or None

"""MultiSpanQA's layout: lists of tokens, with a BIO tag for each token of the context.

Tokens stand for their text joined by single spaces, as in the official scorer. Any other text goes beside
them, as `raw_question` and `raw_context`, so that its offsets survive.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate, pairwise

from ...core import fields
from ...core.fields import JsonObject
from ...core.offsets import Repair
from ...core.records import Example, Span
from . import own
from .answers import tagged_runs, tags_of

KEYS = frozenset(
    {"id", "type", "question", "context", "num_span", "label", "labels", "structure", "raw_question", "raw_context"}
)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD_OR_SIGN = re.compile(rf"{_LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTER}+)*|\S")
_BETWEEN_SPACES = re.compile(r"[^ \t\r\n]+")
_LOOSE_SIGN = re.compile(r" (?:[.,;:()]|--|'s|''|``)(?: |$)")
_ATTACHED_SIGN = re.compile(rf"\w[,;](?!\d)|[{_UNSPACED}][，。、；！？]")


def encode(example: Example) -> JsonObject:
    pattern = _BETWEEN_SPACES if _is_tokenised(example.context) else _WORD_OR_SIGN
    places = _tokenise(example.context, example.spans, pattern)
    question = pattern.findall(example.question)
    context = [example.context[start:end] for start, end in places]
    starts = [start for start, _ in places]
    runs = [(bisect_left(starts, span.start), bisect_left(starts, span.end)) for span in example.spans]
    runs = [(first, end) for first, end in runs if first < end]
    record = {
        "id": example.id,
        "type": example.answer_type,
        "question": question,
        "context": context,
        "num_span": len(runs) if example.labelled else None,
        "label": tags_of(runs, len(context)) if example.labelled else None,
        "structure": example.structure,
        "raw_question": None if " ".join(question) == example.question else example.question,
        "raw_context": None if " ".join(context) == example.context else example.context,
    }
    return {key: value for key, value in record.items() if value is not None} | own.extra_keys(example, KEYS)


def _is_tokenised(text: str) -> bool:
    """Whether a tokeniser has set the punctuation apart already. Its tokens are then kept as they are."""
    return len(_LOOSE_SIGN.findall(text)) > len(_ATTACHED_SIGN.findall(text))


def _tokenise(context: str, spans: Iterable[Span], pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    """The offsets of each token. None crosses the edge of a span."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(context)]
    return [token.span() for start, end in pairwise(edges) for token in pattern.finditer(context, start, end)]


def decode(record: JsonObject, repairs: list[Repair]) -> Example:
    if isinstance(record.get("question"), str):
        question = fields.filled_text("question", record["question"])
    else:
        question, _ = _join(record, "question", repairs)
    context, places = _join(record, "context", repairs)
    tags = record.get("label", record.get("labels"))
    runs = [] if tags is None else tagged_runs(tags, len(places))
    if tags is not None and fields.optional_offset("num_span", record.get("num_span")) not in (None, len(runs)):
        message = f"'num_span' is {record['num_span']} but 'label' marks {len(runs)}, which counts"
        repairs.append(Repair("wrong_tags", message))
    spans = tuple(Span.cut(context, places[first][0], places[end - 1][1]) for first, end in runs)
    answer_type = fields.optional_text("type", record.get("type"))
    return own.example_of(record, KEYS, question, context, spans, tags is not None, answer_type=answer_type)


def _join(record: JsonObject, name: str, repairs: list[Repair]) -> tuple[str, list[tuple[int, int]]]:
    """The text that a list of tokens stands for, and each token's offsets in it."""
    tokens = fields.as_list(name, record.get(name))
    if not all(isinstance(token, str) for token in tokens):
        raise fields.wrong_type(name, tokens, "a list of words")
    if raw := fields.optional_text(f"raw_{name}", record.get(f"raw_{name}")):
        if places := _align(tokens, raw):
            return fields.filled_text(name, raw), places
        repairs.append(Repair("wrong_text", f"'raw_{name}' disagrees with the tokens, which count"))
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    places = [(start, start + len(token)) for token, start in zip(tokens, starts, strict=False)]
    return fields.filled_text(name, " ".join(tokens)), places


def _align(tokens: list[str], text: str) -> list[tuple[int, int]]:
    """Each token's offsets in the text; none if the tokens were edited and no longer spell it."""
    places, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return []
        end = start + len(token)
        places.append((start, end))
    return [] if text[end:].strip() else places

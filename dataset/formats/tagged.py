"""Layouts that mark an answer with BIO tags.

CLEAN has a `query`, a tag for each character, and three lists for the spans, with exclusive ends.

MultiSpanQA has lists of tokens, with a tag for each token of the context. Tokens stand for their text joined by single
spaces, as in the official scorer. Any other text goes beside them, as `raw_question` and `raw_context`, so that its
offsets survive.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import JsonObject
from ...core.offsets import Claim, Repair, place_spans
from ...core.records import Example, Span
from . import own

_STARTS, _ENDS, _TEXTS = CLEAN_SPAN_KEYS = ("pos_answer_starts", "pos_answer_ends", "answer_span_texts")
CLEAN_KEYS = frozenset({"id", "query", "question", "context", "label", *CLEAN_SPAN_KEYS})
MULTISPANQA_KEYS = frozenset(
    {"id", "type", "question", "context", "num_span", "label", "labels", "structure", "raw_question", "raw_context"}
)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD_OR_SIGN = re.compile(rf"{_LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTER}+)*|\S")
_BETWEEN_SPACES = re.compile(r"[^ \t\r\n]+")
_LOOSE_SIGN = re.compile(r" (?:[.,;:()]|--|'s|''|``)(?: |$)")
_ATTACHED_SIGN = re.compile(rf"\w[,;](?!\d)|[{_UNSPACED}][，。、；！？]")
_TAG = re.compile(r"\s*([BIO])(?:[-_].*)?\s*", re.IGNORECASE)
_RUN = re.compile("[BI]I*")


def _runs(tags: Any, length: int) -> list[tuple[int, int]]:
    """The half-open runs that the tags mark. An I after an O starts one, as in MultiSpanQA's scorer."""
    if len(fields.as_list("label", tags)) != length:
        raise BadRecord("wrong_tags", f"'label' has {len(tags)} tags where the context needs {length}; give one each")
    letters = "".join([tag if tag in ("O", "I", "B") else _letter(tag) for tag in tags])
    return [run.span() for run in _RUN.finditer(letters)]


def _letter(tag: Any) -> str:
    if isinstance(tag, str) and (match := _TAG.fullmatch(tag)):
        return match[1].upper()
    raise BadRecord("wrong_tags", f"'label' holds the tag {tag!r:.20}; use B, I and O")


def _tags(runs: Iterable[tuple[int, int]], length: int) -> list[str]:
    tags = ["O"] * length
    for start, end in runs:
        tags[start:end] = "B" + "I" * (end - start - 1)
    return tags


def encode_clean(example: Example) -> JsonObject:
    record: JsonObject = {"id": example.id, "query": example.question, "context": example.context}
    if example.labelled:
        record["label"] = _tags(((span.start, span.end) for span in example.spans), len(example.context))
        record[_STARTS] = [span.start for span in example.spans]
        record[_ENDS] = [span.end for span in example.spans]
        record[_TEXTS] = [span.text for span in example.spans]
    return record | own.extra_keys(example, CLEAN_KEYS)


def decode_clean(record: JsonObject, repairs: list[Repair]) -> Example:
    question = fields.filled_text("query", record.get("query", record.get("question")))
    context = fields.filled_text("context", record.get("context"))
    tags = record.get("label")
    columns = {key: record[key] for key in CLEAN_SPAN_KEYS if record.get(key) is not None}
    if _STARTS in columns or (columns and tags is None):
        spans = place_spans(context, map(_claim, fields.side_by_side(columns)), repairs)
        if tags is not None and not repairs:
            is_whole = isinstance(tags, list) and len(tags) == len(context)
            if not is_whole or _runs(tags, len(context)) != [(span.start, span.end) for span in spans]:
                repairs.append(Repair("wrong_tags", "'label' disagrees with the listed spans, which count"))
    else:
        runs = [] if tags is None else _runs(tags, len(context))
        spans = place_spans(context, (Claim(*run, None) for run in runs), repairs)
    return own.example_of(record, CLEAN_KEYS, question, context, spans, bool(columns) or tags is not None)


def _claim(row: JsonObject) -> Claim:
    start, end = (fields.optional_offset(key, row.get(key)) for key in (_STARTS, _ENDS))
    return Claim(start, end, fields.optional_text(_TEXTS, row.get(_TEXTS)))


def encode_multispanqa(example: Example) -> JsonObject:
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
        "label": _tags(runs, len(context)) if example.labelled else None,
        "structure": example.structure,
        "raw_question": None if " ".join(question) == example.question else example.question,
        "raw_context": None if " ".join(context) == example.context else example.context,
    }
    filled = {key: value for key, value in record.items() if value is not None}
    return filled | own.extra_keys(example, MULTISPANQA_KEYS)


def _is_tokenised(text: str) -> bool:
    """Whether the text has spaces around its punctuation already. It is then split only at spaces."""
    return len(_LOOSE_SIGN.findall(text)) > len(_ATTACHED_SIGN.findall(text))


def _tokenise(context: str, spans: Iterable[Span], pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    """The offsets of each token. None crosses the edge of a span."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(context)]
    return [token.span() for start, end in pairwise(edges) for token in pattern.finditer(context, start, end)]


def decode_multispanqa(record: JsonObject, repairs: list[Repair]) -> Example:
    if isinstance(record.get("question"), str):
        question = fields.filled_text("question", record["question"])
    else:
        question, _ = _join(record, "question", repairs)
    context, places = _join(record, "context", repairs)
    tags = record.get("label", record.get("labels"))
    runs = [] if tags is None else _runs(tags, len(places))
    if tags is not None and fields.optional_offset("num_span", record.get("num_span")) not in (None, len(runs)):
        message = f"'num_span' is {record['num_span']} but 'label' marks {len(runs)}, which counts"
        repairs.append(Repair("wrong_tags", message))
    spans = tuple(Span.cut(context, places[first][0], places[end - 1][1]) for first, end in runs)
    answer_type = fields.optional_text("type", record.get("type"))
    return own.example_of(record, MULTISPANQA_KEYS, question, context, spans, tags is not None, answer_type=answer_type)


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
    """Each token's offsets in the text. Empty if the tokens were edited and no longer match it."""
    places, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return []
        end = start + len(token)
        places.append((start, end))
    return [] if text[end:].strip() else places

"""SQuAD's layout, as Quoref and DROP use it: `answers` lists the spans of one answer.

What a file has beside the usual keys is kept in `meta`, and written back where it stood. A key of an article or a
paragraph is called `article.NAME` or `paragraph.NAME` there, unless it stands at its usual level.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import JsonObject
from ...core.offsets import Repair, place_spans
from ...core.records import Example
from . import own, squad_variants
from .answers import alternatives, with_stated_offsets

KEYS = frozenset({"id", "question", "context", "answers", "is_impossible", "url"})
_LEVELS = (("data", "record", ""), ("paragraphs", "paragraph", "article"), ("qas", "question", "paragraph"))
_USUAL = {"article": ("title",), "paragraph": ("context_id", "document_id")}
_STRUCTURE = frozenset({"data", "paragraphs", "qas", "version", *KEYS, *squad_variants.KEYS})


def articles(examples: Iterable[Example], *, states_possible: bool = True) -> Iterator[JsonObject]:
    """A paragraph for each run of examples that share a context, and an article for each run that shares a title.

    SQuAD 2.0 gives every question an `is_impossible`. Without `states_possible`, only one with no answer gets it.
    """
    levels = (_levels(example, states_possible) for example in examples)
    for (article, _), run in groupby(levels, lambda level: (level[0], level[0]["title"] or level[1]["context"])):
        paragraphs = groupby(run, lambda level: level[1])
        yield article | {"paragraphs": [one | {"qas": [level[2] for level in qas]} for one, qas in paragraphs]}


def _levels(example: Example, states_possible: bool) -> tuple[JsonObject, JsonObject, JsonObject]:
    question: JsonObject = {"id": example.id, "question": example.question}
    if example.labelled:
        question["answers"] = [
            {"text": span.text, "answer_start": span.start} | ({"label": span.label} if span.label else {})
            for span in example.spans
        ]
        if states_possible or not example.spans:
            question["is_impossible"] = not example.spans
    article = {"title": "", **({"url": example.url} if example.url else {})}
    levels = {"article": article, "paragraph": {"context": example.context}}
    for key, value in own.extra_keys(example, KEYS).items():
        level, _, name = key.partition(".")
        if level in levels and name and (name in ("id", "version") or name not in _STRUCTURE):
            levels[level][name] = value
        else:
            next((levels[level] for level, usual in _USUAL.items() if key in usual), question)[key] = value
    return levels["article"], levels["paragraph"], question


def flatten(
    place: str, record: Any, known: frozenset[str], depth: int = 0, above: JsonObject | None = None
) -> Iterator[tuple[str, Any]]:
    """Each question of a document, article or paragraph, with the fields `above` it. Other records stand alone.

    The `known` keys may be written in any letter case.
    """
    if not isinstance(record, dict):
        yield place, record
        return
    if not record.keys() <= known:
        record = {plain if (plain := key.strip().lower()) in known else key: one for key, one in record.items()}
    for below, (key, noun, level) in enumerate(_LEVELS[depth:], depth + 1):
        if isinstance(record.get(key), list):
            record = squad_variants.as_squad(record)
            # Of what stands beside `data`, only an origin or the like is about each example.
            names = [name for name in record if name != key and (level or (name in own.KEYS and name != "id"))]
            around = (above or {}) | {_name(name, level, known): record[name] for name in names if name != "version"}
            for number, member in enumerate(record[key], 1):
                yield from flatten(f"{place}, {noun} {number}", member, known, below, around)
            return
    yield place, squad_variants.as_squad(above | record if above else record)


def _name(key: str, level: str, known: frozenset[str]) -> str:
    return key if (key in known and key != "id") or key in _USUAL.get(level, ()) else f"{level}.{key}"


def decode(record: JsonObject, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    answers = None if record.get("answers") == "" else record.get("answers")
    claims, *others = [[]] if answers is None else alternatives("answers", answers, context)
    claims = [claim for claim in claims if claim.text != ""]  # DuReader's "no answer"
    claims = with_stated_offsets(claims, record, context)
    impossible = fields.optional_flag("is_impossible", record.get("is_impossible"))
    if impossible and claims:
        raise BadRecord("contradiction", "'is_impossible' is true, yet there are answers; correct one of the two")
    spans = place_spans(context, [claim._replace(end=None) if claim.text else claim for claim in claims], repairs)
    # A question that is possible and has no answers is one whose answers are withheld.
    labelled = bool(claims) or (answers is not None if impossible is None else impossible)
    return own.example_of(record, KEYS, question, context, spans, labelled, others)

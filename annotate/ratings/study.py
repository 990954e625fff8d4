"""A study: a sample of examples, with what each system answered."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.errors import BadRecord, SpanmillError
from ...core.output import to_json
from ...core.quotes import place_quotes
from ...core.records import Example, Span, stable_id
from ...core.store.items import check_storable
from ...core.store.spans import pack_spans, unpack_spans
from ...core.workspace import Workspace

SPAN_ASPECTS = ("completeness", "correctness", "distinctness")
ASPECTS = (*SPAN_ASPECTS, "overall")
Answers = Mapping[str, Sequence[Span] | Sequence[str]]
"""One system's spans by example id: with their offsets, or as texts alone."""


@dataclass(frozen=True)
class RatedAnswer:
    uid: str
    example: str
    question: str
    context: str
    texts: list[str]
    """What is rated: the system's own words, which the context need not hold."""
    spans: tuple[Span, ...]
    """Where they stand in the context."""
    systems: list[str]


def study_names(workspace: Workspace) -> list[str]:
    return [name for (name,) in workspace.db.execute("SELECT study FROM rated_answers GROUP BY 1 ORDER BY min(rowid)")]


def rated_answers(workspace: Workspace, study: str) -> list[RatedAnswer]:
    answers = []
    for row in workspace.rows("SELECT * FROM rated_answers WHERE study = ? ORDER BY rowid", study):
        texts = json.loads(row.spans)
        spans = unpack_spans(row.context, row.offsets) if row.offsets else place_quotes(row.context, texts).spans
        answers.append(
            RatedAnswer(row.uid, row.example, row.question, row.context, texts, spans, json.loads(row.systems))
        )
    return answers


def create_study(
    workspace: Workspace, study: str, gold: Sequence[Example], systems: Mapping[str, Answers], size: int, seed: int = 0
) -> None:
    """Sample from the examples that every system answered. The same study again changes nothing."""
    if not re.fullmatch(r"\w[\w.-]{0,23}", study):
        raise SpanmillError(f"{study!r:.40} cannot name a study. Use up to 24 letters, digits, dots or hyphens.")
    answered = {one.id: one for one in gold if all(one.id in answers for answers in systems.values())}
    if not answered:
        raise SpanmillError("No example has a prediction from every system. Give predictions for this gold file.")
    sample = sorted(answered, key=lambda example: stable_id("rated", str(seed), example))[:size]
    answers = [answer for example in sample for answer in _distinct(study, answered[example], systems)]
    if stored := rated_answers(workspace, study):
        if _given(stored) != _given(answers):
            raise SpanmillError(f"The study '{study}' has other examples or predictions. Give this one another --name.")
        return
    with workspace.transaction():
        for one in answers:
            row = {name: getattr(one, name) for name in ("uid", "example", "question", "context")}
            row |= {"spans": to_json(one.texts), "systems": to_json(one.systems)}
            try:
                check_storable(*row.values())
                workspace.insert("rated_answers", study=study, offsets=pack_spans(one.context, one.spans), **row)
            except BadRecord as fault:
                raise SpanmillError(f"Example {one.example}: {fault}.") from fault


def _given(answers: list[RatedAnswer]) -> set[tuple[str, ...]]:
    """Who answered what. Offsets are left out, since studies from before they were kept have none."""
    return {
        (one.example, one.question, one.context, system, *sorted(one.texts))
        for one in answers
        for system in one.systems
    }


def _distinct(study: str, example: Example, systems: Mapping[str, Answers]) -> list[RatedAnswer]:
    """Spans are put in the context's order, so that no system is known by the order in which it lists them."""
    givers = defaultdict(list)
    for system in sorted(systems):
        given = systems[system][example.id]
        texts = [text for text in (one if isinstance(one, str) else one.text for one in given) if text.strip()]
        spans = tuple(sorted(one for one in given if isinstance(one, Span) and one.text.strip()))
        spans = spans or place_quotes(example.context, texts).spans
        starts = {span.text: span.start for span in reversed(spans)}
        givers[tuple(sorted(texts, key=lambda text: (starts.get(text, math.inf), text))), spans].append(system)
    return [
        RatedAnswer(
            uid=stable_id(study, example.id, *texts, *(str(span.start) for span in spans)),
            example=example.id,
            question=example.question,
            context=example.context,
            texts=list(texts),
            spans=spans,
            systems=names,
        )
        for (texts, spans), names in givers.items()
    ]

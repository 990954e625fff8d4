"""A study: a sample of examples, with what each system answered."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.errors import BadRecord, SpanmillError
from ...core.output import to_json
from ...core.records import Example, stable_id
from ...core.store.items import check_storable
from ...core.workspace import Workspace

SPAN_ASPECTS = ("completeness", "correctness", "distinctness")
ASPECTS = (*SPAN_ASPECTS, "overall")
Answers = Mapping[str, Sequence[str]]
"""One system's span texts, by example id."""


@dataclass(frozen=True)
class RatedAnswer:
    uid: str
    example: str
    question: str
    context: str
    spans: list[str]
    systems: list[str]


def study_names(workspace: Workspace) -> list[str]:
    return [name for (name,) in workspace.db.execute("SELECT study FROM rated_answers GROUP BY 1 ORDER BY min(rowid)")]


def rated_answers(workspace: Workspace, study: str) -> list[RatedAnswer]:
    query = "SELECT uid, example, question, context, spans, systems FROM rated_answers WHERE study = ? ORDER BY rowid"
    return [RatedAnswer(*row[:4], *map(json.loads, row[4:])) for row in workspace.db.execute(query, (study,))]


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
        if stored != answers:
            raise SpanmillError(f"The study '{study}' has other examples or predictions. Give this one another --name.")
        return
    with workspace.transaction() as db:
        for one in answers:
            row = (one.uid, study, one.example, one.question, one.context, to_json(one.spans), to_json(one.systems))
            try:
                check_storable(*row)
            except BadRecord as fault:
                raise SpanmillError(f"Example {one.example}: {fault}.") from fault
            db.execute("INSERT INTO rated_answers VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _distinct(study: str, example: Example, systems: Mapping[str, Answers]) -> list[RatedAnswer]:
    """Spans are put in the context's order, so that no system is known by the order in which it lists them."""
    givers = defaultdict(list)
    for system in sorted(systems):
        texts = filter(str.strip, systems[system][example.id])
        givers[tuple(sorted(texts, key=lambda text: (example.context.find(text), text)))].append(system)
    return [
        RatedAnswer(
            stable_id(study, example.id, *spans), example.id, example.question, example.context, [*spans], names
        )
        for spans, names in givers.items()
    ]

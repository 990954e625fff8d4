"""From passages to examples, with an account of every passage."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...core.executor import batched
from ...core.progress import SILENT, Progress
from ...core.records import Example, item_id
from .journal import Journal
from .method import Draft, Models, draft_questions
from .passages import MAX_CHARACTERS, Passage
from .settings import LiquidSettings

REASONS = {
    "held_out": "a valid, test or gold context, or part or near-copy of one",
    "repeat": "a near-copy of an earlier passage",
    "too_long": f"over {MAX_CHARACTERS:,} characters",
    "broken_character": "holds half a character",
    "other_language": "not in the language of most passages",
    "over_limit": "beyond --limit",
    "no_entity_list": "its summary names no two entities of one kind",
    "not_confirmed": "the QA model confirmed fewer than two answers",
}


class Outcome(NamedTuple):
    """What became of a passage: examples, or else a reason."""

    passage: Passage
    examples: tuple[Example, ...] = ()
    reason: str | None = None


def draft_missing(
    texts: Sequence[str],
    journal: Journal,
    load_models: Callable[[], Models],
    settings: LiquidSettings,
    batch_size: int,
    progress: Progress = SILENT,
) -> None:
    """Work on the passages that the journal lacks. If there are none, no model is loaded."""
    if not (missing := [text for text in texts if journal.get(text) is None]):
        return
    models, done = load_models(), len(texts) - len(missing)
    for batch in batched(missing, batch_size):
        progress.update("Generating", done, len(texts))
        journal.add(zip(batch, draft_questions(batch, models, settings), strict=True))
        done += len(batch)
    progress.update("Generating", done, len(texts))


def outcomes(passages: Sequence[Passage], objections: Sequence[str | None], journal: Journal) -> Iterator[Outcome]:
    """Each passage's outcome, once the journal has all those without an objection."""
    for passage, objection in zip(passages, objections, strict=True):
        if objection or not (drafts := journal.get(passage.text)):
            yield Outcome(passage, reason=objection or "no_entity_list")
            continue
        by_question = {draft.question: draft for draft in drafts if draft.is_list}  # One question, one answer.
        examples = tuple(_example(draft, passage) for draft in by_question.values())
        yield Outcome(passage, examples, None if examples else "not_confirmed")


def _example(draft: Draft, passage: Passage) -> Example:
    return Example(
        item_id(draft.question, passage.text),
        draft.question,
        passage.text,
        draft.answers,
        origin="model",
        url=passage.url,
        site=passage.site,
        subject=passage.subject,
    )

"""Letting a language model mark, judge and compete."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ..annotate.llm.client import BudgetSpent, Client, Usage
from ..annotate.llm.marker import Marked, Marker, Tally, choose_examples
from ..baselines.predictions import Prediction
from ..core.errors import SpanmillError, WorkspaceBusy
from ..core.output import plural
from ..core.progress import SILENT, Progress
from ..core.records import Annotation, Example, SetAside, Span, Suggestion, stable_id
from ..core.store.annotations import add_annotation, pseudonyms
from ..core.store.item_state import FINISHED, item_state, unfinished
from ..core.store.items import find_item
from ..core.store.set_aside import set_aside
from ..core.store.suggestions import add_prompt, model_marks, replace_suggestions, unmarked_items
from ..core.workspace import Workspace
from ..dataset.release.examples import example_of, released_rows
from .session import Session

__all__ = ["LanguageModelReader", "ModelEstimate", "ModelPredictions", "ModelRun", "language_model", "shots_of"]

Only = Literal["annotated", "waiting"]
_SECONDS_BETWEEN_WRITES = 5


@dataclass(frozen=True)
class ModelEstimate:
    """What `annotate_with_model` would do."""

    model: str
    items: int
    examples: tuple[str, ...]
    """The ids of the examples in the prompt."""
    prompt: str
    usage: Usage
    most_cost: float
    """If every reply were as long as the recipe allows."""


@dataclass(frozen=True)
class ModelRun:
    """What `annotate_with_model` did."""

    model: str
    items: int
    """How many it set out to mark."""
    examples: tuple[str, ...]
    """The ids of the examples in the prompt."""
    replies: Tally
    set_aside: list[SetAside]
    usage: Usage
    stopped: str | None
    """Why the budget ended it early, if it did."""

    @property
    def marked(self) -> int:
        return self.replies.read

    @property
    def left(self) -> int:
        return self.items - self.marked - len(self.set_aside)


def annotate_with_model(
    session: Session,
    *,
    limit: int | None = None,
    only: Only | None = None,
    again: bool = False,
    budget: float | None = None,
) -> ModelRun:
    """Let the recipe's language model mark the items that it has not marked. Its marks never count as a person's.

    Items that people have annotated come first, since only those show how good it is. `only` narrows the work to
    them, or to those still `waiting` for people. `again` adds the items that it marked under another prompt.
    """
    with session.writing() as workspace:
        marker, ids = _model_work(session, workspace, limit, only, again, budget)
    unsaved: list[Marked | SetAside] = []
    faults, stopped, saved_at = [], None, time.monotonic()
    try:
        for result in session.progress.track("Asking the model", marker.mark(_as_examples(workspace, ids)), len(ids)):
            unsaved.append(result)
            if isinstance(result, SetAside):
                faults.append(result)
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_WRITES:
                with suppress(WorkspaceBusy):  # They wait for the next write.
                    _save_marks(workspace, marker, unsaved)
                saved_at = time.monotonic()
    except BudgetSpent as error:
        stopped = str(error)
    finally:
        _save_marks(workspace, marker, unsaved)
    return ModelRun(marker.model, len(ids), marker.shown, marker.tally, faults, marker.client.usage, stopped)


def estimate_model_run(
    session: Session, *, limit: int | None = None, only: Only | None = None, again: bool = False
) -> ModelEstimate:
    """The prompt, tokens and cost of `annotate_with_model` with these arguments. Nothing is sent."""
    # Selecting again could ask the judge, so under one the estimate rests on the last selection.
    with session.writing(through=None if session.settled().recipe.select.judge else "gate") as workspace:
        marker, ids = _model_work(session, workspace, limit, only, again, None)
    usage, settings = marker.estimate(_as_examples(workspace, ids)), marker.client.settings
    most = settings.cost(usage.input_tokens, usage.requests * settings.max_reply_tokens)
    return ModelEstimate(marker.model, len(ids), marker.shown, marker.prompt_text, usage, most)


def suggest_from_model(session: Session, model: str | None = None) -> int:
    """Order the queue by a model's marks, and offer them for prefill. Returns how many waiting items it marked.

    Items with several spans come first, then those with one. This replaces the suggestions of `rank items`.
    """
    with session.writing(through="selection") as workspace:
        model = model or workspace.recipe.llm.kept_under
        waiting = _waiting(workspace)
        marks = [(item, spans) for item, spans in model_marks(workspace, model) if item.id in waiting]
        if marks:
            ranked = (Suggestion(item, spans, min(len(spans), 2) / 2, model) for item, spans in marks)
            replace_suggestions(workspace, "queue", ranked)
        return len(marks)


def _model_work(
    session: Session, workspace: Workspace, limit: int | None, only: Only | None, again: bool, budget: float | None
) -> tuple[Marker, list[str]]:
    from ..annotate.studio.screens import guidelines_text

    if only not in (None, "annotated", "waiting") or (limit is not None and limit < 1):
        raise SpanmillError('Give "annotated" or "waiting" for only, and 1 or more for limit, or leave them out.')
    settings = workspace.recipe.llm.changed(budget=budget)
    client = Client(settings, workspace.root, session.progress)
    people = {name.casefold() for person in pseudonyms(workspace).items() for name in person}
    if settings.kept_under.casefold() in people:
        raise SpanmillError(f"A person here is called {settings.kept_under}. Set another name under [llm].")
    guidelines = guidelines_text(workspace.root) if settings.guidelines else ""
    marker = Marker(client, guidelines, choose_examples(_train(workspace), settings.examples))
    items = unmarked_items(workspace, marker.model, marker.prompt_text if again else None)
    if only:
        wanted = _waiting(workspace) if only == "waiting" else {item.id for item in items if item.people}
        items = [item for item in items if item.id in wanted]
    # Hash order makes the first few a fair sample. What failed before must not block the rest.
    items.sort(key=lambda item: (item.was_set_aside, -min(item.people, 2), stable_id("sample", item.id)))
    return marker, [item.id for item in items if item.id not in marker.shown][:limit]


def _as_examples(workspace: Workspace, ids: Iterable[str]) -> Iterable[Example]:
    items = filter(None, (find_item(workspace, id) for id in ids))
    return (
        Example(item.id, item.question, item.context, (), description=item.description, headings=item.headings)
        for item in items
    )


def _save_marks(workspace: Workspace, marker: Marker, results: list[Marked | SetAside]) -> None:
    """Moves the results into the workspace. It is held only for this, so a campaign goes on beside a long run."""
    if not results:
        return
    with workspace.writing(), workspace.transaction():
        source, now = add_prompt(workspace, marker.prompt_text), datetime.now(UTC).isoformat()
        for result in results:
            if isinstance(result, SetAside):
                set_aside(workspace, result)
            else:
                marks = Annotation(marker.model, result.spans, made_at=now, kind="model")
                add_annotation(workspace, result.example.item, marks, source)
    results.clear()


def _waiting(workspace: Workspace) -> set[str]:
    return {item.id for item in unfinished(workspace) if item.work in ("context", "spans")}


def _train(workspace: Workspace) -> Iterable[Example]:
    """The latest release's train split, less what has since become gold or lost its final spans."""
    ready = (*FINISHED, "rescued", "unanswerable")
    return (example_of(row) for row in released_rows(workspace, "train") if item_state(workspace, row[0]) in ready)


@dataclass(frozen=True)
class ModelPredictions:
    """A language model's answers to some examples."""

    name: str
    predictions: dict[str, Prediction]
    """By id. An example whose reply could not be read has none."""
    set_aside: list[SetAside]
    replies: Tally

    @property
    def unplaced_share(self) -> float | None:
        """The share of its quotes that are not in their passages."""
        return self.replies.unplaced_share

    @property
    def note(self) -> str:
        unread = f"{len(self.set_aside):,} of {len(self.predictions) + len(self.set_aside):,} replies"
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in self.replies.set_aside.most_common())
        quotes = plural(self.replies.placed_quotes + self.replies.unplaced_quotes, "quote")
        placing = f"{self.name}: {self.unplaced_share or 0:.0%} of {quotes} could not be placed"
        return f"{placing}; {unread} were set aside ({reasons})." if reasons else f"{placing}."

    def for_scoring(self, examples: Iterable[Example]) -> dict[str, Prediction]:
        """A prediction for every example. A reply that was set aside is wrong, even where "no answer" is right."""

        def wrong(example: Example) -> Prediction:
            whole = Span(0, len(example.context), example.context)
            return Prediction() if example.spans else Prediction.of_spans(example.context, [whole])

        return {example.id: self.predictions.get(example.id) or wrong(example) for example in examples}


@dataclass(frozen=True)
class LanguageModelReader:
    """A language model in a reader's place. It sees no guidelines, as the readers see none."""

    _client: Client
    _examples: tuple[Example, ...]
    _progress: Progress

    @property
    def name(self) -> str:
        return f"{self._client.settings.kept_under}, {len(self._examples) or 'zero'}-shot"

    def predict(self, examples: Sequence[Example]) -> ModelPredictions:
        """Replies are stored, so a second call sends nothing."""
        if repeated := [id for id, count in Counter(example.id for example in examples).items() if count > 1]:
            raise SpanmillError(f"Two examples have the id {repeated[0]}. Give each an id of its own.")
        marker, predictions, faults = Marker(self._client, examples=self._examples), {}, []
        for result in self._progress.track("Asking the model", marker.mark(examples), len(examples)):
            if isinstance(result, SetAside):
                faults.append(result)
            else:
                predictions[result.example.id] = Prediction.of_spans(result.example.context, result.spans)
        return ModelPredictions(self.name, predictions, faults, marker.tally)


def language_model(
    folder: Path | str, train: Iterable[Example] = (), shots: int = 0, progress: Progress = SILENT
) -> LanguageModelReader:
    """The model that this workspace's recipe names, as a baseline. It is shown `shots` trusted examples of `train`."""
    with Workspace(folder) as workspace:
        client = Client(workspace.recipe.llm, workspace.root, progress)
    if len(shown := choose_examples(train, shots)) < shots:
        raise SpanmillError(
            f"shots={shots} needs as many trusted train examples, and there are {len(shown)}. Give more, or lower it."
        )
    return LanguageModelReader(client, shown, progress)


def shots_of(name: str) -> int | None:
    """0 for `llm`, 4 for `llm:shots=4`, and None for the name of any other reader."""
    if match := re.fullmatch(r"llm(?::shots=(\d{1,3}))?", name.strip().lower()):
        return int(match[1] or 0)
    if name.strip().lower().startswith("llm:"):
        raise SpanmillError(f"{name}: write llm, or llm:shots=4. Its other settings are under [llm] in the recipe.")
    return None

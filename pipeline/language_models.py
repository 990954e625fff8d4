"""The calls that use a language model: marking items, ordering the queue, and predicting like a reader."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ..annotate.llm.client import BudgetSpent, Client
from ..annotate.llm.marker import Marked, Marker, ModelRun, choose_examples
from ..baselines.predictions import Predicted, Prediction
from ..core.errors import SpanmillError, WorkspaceBusy
from ..core.output import plural
from ..core.progress import SILENT, Progress
from ..core.records import Annotation, Example, SetAside, Suggestion
from ..core.store.annotations import add_annotation, pseudonyms
from ..core.store.item_state import FINISHED, unfinished
from ..core.store.items import find_item
from ..core.store.set_aside import set_aside
from ..core.store.suggestions import add_prompt, model_marks, replace_suggestions, unmarked_items
from ..core.workspace import Workspace
from ..dataset.release.examples import FinalLabels
from .session import Session

Only = Literal["annotated", "waiting"]
_SECONDS_BETWEEN_WRITES = 5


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
        marker, ids = _marker_and_items(session, workspace, limit, only, again, budget)
    unsaved: list[Marked | SetAside] = []
    saved_at = time.monotonic()
    try:
        for result in session.progress.track("Asking the model", marker.mark(as_examples(workspace, ids)), len(ids)):
            unsaved.append(result)
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_WRITES:
                with suppress(WorkspaceBusy):  # The results are saved next time.
                    _save_marks(workspace, marker.run, unsaved)
                saved_at = time.monotonic()
    except BudgetSpent as error:
        marker.run.stopped = str(error)
    finally:
        _save_marks(workspace, marker.run, unsaved)
    return replace(marker.run, items=len(ids))


def estimate_model_run(
    session: Session, *, limit: int | None = None, only: Only | None = None, again: bool = False
) -> ModelRun:
    """The prompt, tokens and cost of `annotate_with_model` with these arguments. Nothing is sent."""
    # If a model judges the selection, selecting again could send requests, so the last selection is used.
    with session.writing(through=None if session.settled().recipe.select.judge else "gate") as workspace:
        marker, ids = _marker_and_items(session, workspace, limit, only, again, None)
    usage, settings = marker.client.estimate(map(marker.request, as_examples(workspace, ids))), marker.client.settings
    most = settings.cost(usage.input_tokens, usage.requests * settings.max_reply_tokens)
    return replace(marker.run, items=len(ids), usage=usage, most_cost=most)


def suggest_from_model(session: Session, model: str | None = None) -> int:
    """Order the queue by a model's marks, and offer them for prefill. Returns how many waiting items it marked.

    Items with several spans come first, then those with one. This replaces the suggestions of `rank items`.
    """
    with session.writing(through="selection") as workspace:
        model = model or workspace.recipe.llm.kept_under
        waiting = set(waiting_items(workspace))
        marks = [(item, spans) for item, spans in model_marks(workspace, model) if item.id in waiting]
        if marks:
            ranked = (Suggestion(item, spans, min(len(spans), 2) / 2, model) for item, spans in marks)
            replace_suggestions(workspace, "queue", ranked)
        return len(marks)


def _marker_and_items(
    session: Session, workspace: Workspace, limit: int | None, only: Only | None, again: bool, budget: float | None
) -> tuple[Marker, list[str]]:
    from ..annotate.studio.screens import guidelines_text

    if only not in (None, "annotated", "waiting") or (limit is not None and limit < 1):
        raise SpanmillError('Give "annotated" or "waiting" for only, and 1 or more for limit, or leave them out.')
    settings = workspace.recipe.llm.changed(budget=budget)
    client = Client(settings, workspace.root, session.progress)
    names = {name.casefold() for person in pseudonyms(workspace).items() for name in person}
    if settings.kept_under.casefold() in names:
        raise SpanmillError(f"A person here is called {settings.kept_under}. Set another name under [llm].")
    guidelines = guidelines_text(workspace.root) if settings.guidelines else ""
    marker = Marker(client, guidelines, choose_examples(_train_examples(workspace), settings.examples))
    people = unmarked_items(workspace, marker.run.model, marker.run.prompt if again else None)
    wanted = set(waiting_items(workspace)) if only == "waiting" else {id for id in people if people[id] or not only}
    return marker, [id for id in people if id in wanted and id not in marker.run.examples][:limit]


def as_examples(workspace: Workspace, ids: Iterable[str]) -> Iterable[Example]:
    for item in filter(None, (find_item(workspace, id) for id in ids)):
        yield Example(item.id, item.question, item.context, (), description=item.description, headings=item.headings)


def _save_marks(workspace: Workspace, run: ModelRun, results: list[Marked | SetAside]) -> None:
    """Store the results and empty the list. The workspace is locked only meanwhile, so a campaign can go on."""
    if not results:
        return
    with workspace.writing(), workspace.transaction():
        source, now = add_prompt(workspace, run.prompt), datetime.now(UTC).isoformat()
        for result in results:
            if isinstance(result, SetAside):
                set_aside(workspace, result)
            else:
                marks = Annotation(run.model, result.spans, made_at=now, kind="model")
                add_annotation(workspace, result.example.item, marks, source)
    results.clear()


def waiting_items(workspace: Workspace) -> list[str]:
    return [item.id for item in unfinished(workspace) if item.work in ("context", "spans")]


def _train_examples(workspace: Workspace) -> Iterable[Example]:
    """The latest release's train split, without items that have since become gold or lost their final spans."""
    ready = (*FINISHED, "rescued", "unanswerable")
    return (packed.unpack() for packed in FinalLabels(workspace).released("train") if packed.state in ready)


@dataclass(frozen=True)
class LanguageModelReader:
    """A language model in a reader's place. It sees no guidelines, as the readers see none."""

    name: str
    _client: Client
    _examples: tuple[Example, ...]
    _progress: Progress

    def predict(self, examples: Sequence[Example]) -> Predicted:
        """Replies are stored, so a second call sends nothing."""
        if repeated := [id for id, count in Counter(example.id for example in examples).items() if count > 1]:
            raise SpanmillError(f"Two examples have the id {repeated[0]}. Give each an id of its own.")
        marker = Marker(self._client, examples=self._examples)
        answers = [
            (result.example.id, Prediction.of_spans(result.example.context, result.spans))
            for result in self._progress.track("Asking the model", marker.mark(examples), len(examples))
            if isinstance(result, Marked)
        ]
        run, quotes = marker.run, marker.run.placed_quotes + marker.run.unplaced_quotes
        share = run.unplaced_quotes / quotes if quotes else None
        note = f"{self.name}: {share or 0:.0%} of {plural(quotes, 'quote')} could not be placed"
        if run.set_aside:
            note += f"; {len(run.set_aside):,} of {len(examples):,} replies were set aside ({run.reasons_text})"
        return Predicted(examples, answers, run.set_aside, share, f"{note}.")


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
    return LanguageModelReader(f"{client.settings.kept_under}, {shots or 'zero'}-shot", client, shown, progress)


def shots_of(name: str) -> int | None:
    """0 for `llm`, 4 for `llm:shots=4`, and None for the name of any other reader."""
    if match := re.fullmatch(r"llm(?::shots=(\d{1,3}))?", name.strip().lower()):
        return int(match[1] or 0)
    if name.strip().lower().startswith("llm:"):
        raise SpanmillError(f"{name}: write llm, or llm:shots=4. Its other settings are under [llm] in the recipe.")
    return None

"""A language model as an annotator or a judge: masked text goes out, and spans of the passage come back."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...core.errors import BadRecord
from ...core.privacy import mask, public
from ...core.progress import SILENT, Progress
from ...core.prompt import REPLY_SCHEMA, Prompt, asking
from ...core.records import Example, SetAside, Span, stable_id
from ...core.workspace import Workspace
from .client import Client, Usage
from .reading import NothingPlaced, read_reply
from .replies import Request

LEAST_TRUST = 0.7
_SHORT_CONTEXT = 1500
_PLACEHOLDERS = Example("", "[question]", "[context]", ())


@dataclass(frozen=True, slots=True)
class Marked:
    example: Example
    spans: tuple[Span, ...]
    dropped: int
    """How many of the reply's quotes are not in the passage."""


@dataclass
class Tally:
    """What became of the replies."""

    read: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    """The others, by reason."""
    placed_quotes: int = 0
    unplaced_quotes: int = 0

    @property
    def unplaced_share(self) -> float | None:
        quotes = self.placed_quotes + self.unplaced_quotes
        return self.unplaced_quotes / quotes if quotes else None


def choose_examples(train: Iterable[Example], count: int) -> tuple[Example, ...]:
    """Trusted examples to show a model, short ones with several spans first. The same train gives the same choice."""
    trusted = (
        example
        for example in train
        if example.labelled
        and example.origin not in ("model", "rescued")
        and (example.trust is None or example.trust >= LEAST_TRUST)
    )

    def preference(example: Example) -> tuple[bool, bool, str]:
        return len(example.context) > _SHORT_CONTEXT, len(example.spans) < 2, stable_id("shown", example.id)

    return tuple(heapq.nsmallest(count, trusted, key=preference))


class Marker:
    """Every request is made here, so every text is masked, whatever the recipe says of releases."""

    def __init__(self, client: Client, guidelines: str = "", examples: Sequence[Example] = ()) -> None:
        self.client, self.tally = client, Tally()
        self.model = client.settings.kept_under
        self.prompt = Prompt(mask(guidelines), tuple(map(public, examples)))
        self._opening = self.prompt.opening()
        self.shown = tuple(example.id for example in examples)

    @property
    def prompt_text(self) -> str:
        """The prompt as a card gives it. Examples are named and not quoted, so a takedown leaves no text there."""
        shown = [f"[Then these examples of train, with their answers: {', '.join(self.shown)}]"] if self.shown else []
        return "\n\n".join([self.prompt.instructions, *shown, asking(_PLACEHOLDERS)["content"]])

    def estimate(self, examples: Iterable[Example]) -> Usage:
        return self.client.estimate(map(self.request, examples))

    def mark(self, examples: Iterable[Example]) -> Iterator[Marked | SetAside]:
        """One result for each example, in order. The examples' own spans are never sent."""
        for example, reply in self.client.ask((example, self.request(example)) for example in examples):
            try:
                if isinstance(reply, BadRecord):
                    raise reply
                placed = read_reply(reply, mask(example.context))
            except BadRecord as fault:
                self.tally.set_aside[fault.reason] += 1
                self.tally.unplaced_quotes += fault.quotes if isinstance(fault, NothingPlaced) else 0
                text = "" if isinstance(reply, BadRecord) else reply.text
                yield SetAside(self.model, f"item {example.id}", fault.reason, str(fault), text, item=example.id)
            else:
                self.tally.read += 1
                self.tally.placed_quotes += len(placed.spans)
                self.tally.unplaced_quotes += len(placed.dropped)
                unmasked = tuple(Span.cut(example.context, span.start, span.end) for span in placed.spans)
                yield Marked(example, unmasked, len(placed.dropped))

    def request(self, example: Example) -> Request:
        fields = self.client.settings.request
        return Request(self.model, fields, self._opening, asking(public(example)), REPLY_SCHEMA)


def selection_judge(
    workspace: Workspace, progress: Progress = SILENT
) -> Callable[[Sequence[tuple[str, str]]], list[bool | None]]:
    """Says of each question and passage whether the answer has several parts, or None if the reply does not show it.

    The model must quote the parts, so that it cannot say yes without evidence in the passage.
    """
    marker = Marker(Client(workspace.recipe.llm, workspace.root, progress))

    def verdict(result: Marked | SetAside) -> bool | None:
        if isinstance(result, SetAside) or len(result.spans) < 2 <= len(result.spans) + result.dropped:
            return None
        return len(result.spans) >= 2

    def judge(pairs: Sequence[tuple[str, str]]) -> list[bool | None]:
        results = marker.mark(Example("", question, passage, ()) for question, passage in pairs)
        return [verdict(result) for result in progress.track("Asking the model", results, len(pairs))]

    return judge

"""A language model as an annotator or a judge: masked text goes out, and spans of the passage come back."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.errors import BadRecord
from ...core.privacy import mask, public
from ...core.progress import SILENT, Progress
from ...core.prompt import REPLY_SCHEMA, Prompt, asking
from ...core.records import Example, SetAside, Span, stable_id
from ...core.workspace import Workspace
from .client import Client, Usage
from .parsing import NothingPlaced, parse_reply
from .replies import Request

LEAST_TRUST = 0.7
_SHORT_CONTEXT = 1500
_PLACEHOLDERS = Example("", "[question]", "[context]", ())


class Marked(NamedTuple):
    example: Example
    spans: tuple[Span, ...]
    dropped: int
    """How many of the reply's quotes are not in the passage."""


@dataclass
class ModelRun:
    """The result of asking a model to mark items. In an estimate nothing is marked, and `usage` is the expected one."""

    model: str
    examples: tuple[str, ...]
    """The ids of the examples in the prompt."""
    prompt: str
    """The prompt as the data card shows it. It names the examples by id, so a takedown leaves no text there."""
    usage: Usage
    items: int = 0
    marked: int = 0
    set_aside: list[SetAside] = field(default_factory=list)
    placed_quotes: int = 0
    unplaced_quotes: int = 0
    stopped: str | None = None
    """The message, if the budget ended the run early."""
    most_cost: float = 0.0
    """In an estimate: the cost if every reply were as long as the recipe allows."""

    @property
    def left(self) -> int:
        return self.items - self.marked - len(self.set_aside)

    @property
    def reasons(self) -> Counter[str]:
        return Counter(record.reason for record in self.set_aside)

    @property
    def reasons_text(self) -> str:
        return ", ".join(f"{reason} {count:,}" for reason, count in self.reasons.most_common())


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
    """Asks a model for spans. It masks personal details in all that it sends, even if releases are not masked."""

    def __init__(self, client: Client, guidelines: str = "", examples: Sequence[Example] = ()) -> None:
        prompt, shown = Prompt(mask(guidelines), tuple(map(public, examples))), tuple(one.id for one in examples)
        named = [f"[Then these examples of train, with their answers: {', '.join(shown)}]"] if shown else []
        text = "\n\n".join([prompt.instructions, *named, asking(_PLACEHOLDERS)["content"]])
        self.client, self._opening = client, prompt.opening()
        self.run = ModelRun(client.settings.kept_under, shown, text, client.usage)

    def mark(self, examples: Iterable[Example]) -> Iterator[Marked | SetAside]:
        """One result for each example, in order. `self.run` counts them. The examples' own spans are never sent."""
        run = self.run
        for example, reply in self.client.ask((example, self.request(example)) for example in examples):
            try:
                if isinstance(reply, BadRecord):
                    raise reply
                placed = parse_reply(reply, mask(example.context))
            except BadRecord as fault:
                text = "" if isinstance(reply, BadRecord) else reply.text
                record = SetAside(run.model, f"item {example.id}", fault.reason, str(fault), text, item=example.id)
                run.set_aside.append(record)
                run.unplaced_quotes += fault.quotes if isinstance(fault, NothingPlaced) else 0
                yield record
            else:
                run.marked += 1
                run.placed_quotes += len(placed.spans)
                run.unplaced_quotes += len(placed.dropped)
                unmasked = tuple(Span.cut(example.context, span.start, span.end) for span in placed.spans)
                yield Marked(example, unmasked, len(placed.dropped))

    def request(self, example: Example) -> Request:
        return Request(self.client.settings, self._opening, asking(public(example)), REPLY_SCHEMA)


def selection_judge(
    workspace: Workspace, progress: Progress = SILENT
) -> Callable[[Sequence[tuple[str, str]]], list[bool | None]]:
    """A function that asks the model whether each answer has several parts. None means that the reply is unclear.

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

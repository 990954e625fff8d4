"""The records that pass between stages. Offsets are half-open and count code points."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal
from unicodedata import normalize

from .errors import BadRecord

Origin = Literal["annotators", "adjudicator", "structure", "model", "dataset", "rescued", "reviewer", "checked"]
"""Who made an example's spans. `checked` ones are a model's, which one person has checked."""
_A_MODEL = (
    r"model|llm|gpt|claude|qwen|llama|gemini|gemma[-\d]|deepseek|mi[sx]tral|glm|\bo\d-mini|\b\d{1,3}b\b|(?<![a-z])ai(?![a-z])"
    r"|machine|synthetic|generated|predict|silver|pseudo|^auto$|automat|auto.?(?:label|annot)|模型|机器|自动|合成"
)
Meta = dict[str, Any]
AnnotatorKind = Literal["person", "model"]
Verdict = Literal["incomplete", "too_large", "rejected", "unanswerable", "pass", "fail"]


def is_model_origin(origin: str) -> bool:
    """Whether the origin that a user's file gives for a label or a question names a model, as `gpt-4` does."""
    return bool(re.search(_A_MODEL, origin.lower()))


def stable_id(*parts: str) -> str:
    """An id that depends on these texts alone, so it is the same on every machine."""
    framed = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.blake2b(framed.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


STAND_IN = "model-labelled"
"""The start of an annotator's name if a model made the marks in place of a person, as in the demo's sample."""


@lru_cache(maxsize=1 << 16)
def person_key(name: str) -> str:
    """The key by which names are compared. Case, character width and outer spaces make no difference."""
    return normalize("NFKC", name).strip().casefold()


def item_id(question: str, context: str) -> str:
    """The id for an item that has none of its own."""
    return stable_id("item", question, context)


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A piece of a context: `context[start:end] == text`. Spans are equal if they have the same place and text."""

    start: int
    end: int
    text: str
    confidence: float | None = field(default=None, compare=False)
    """From 0 to 1, where a merge or a model estimated it."""
    part: str | None = field(default=None, compare=False)
    """The title of the article's method or part that the span belongs to."""
    label: str | None = field(default=None, compare=False)
    """The span's class, where the source gives spans classes."""

    @classmethod
    def cut(
        cls,
        context: str,
        start: int,
        end: int,
        confidence: float | None = None,
        part: str | None = None,
        label: str | None = None,
    ) -> "Span":
        """The span at these offsets. Raises `BadRecord` if it is empty or lies outside the context."""
        if type(start) is not int or type(end) is not int or not 0 <= start < end <= len(context):
            raise BadRecord(
                "wrong_offset",
                f"span {start!r}-{end!r} is not within the context's {len(context)} characters; "
                "give whole numbers that count code points, with the end exclusive",
            )
        return cls(start, end, context[start:end], confidence, part, label)

    def moved(self, context: str, start: int, end: int) -> "Span":
        """The same span at other offsets, or in another context."""
        return Span.cut(context, start, end, self.confidence, self.part, self.label)

    def as_json(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {name: value for name in Span.__slots__ if (value := getattr(self, name)) is not None}


def final_offsets(spans: Iterable[Span]) -> list[tuple[int, int]]:
    """The spans' offsets as the gate reads them: without white space at their edges, and joined where they overlap."""
    found: list[tuple[int, int]] = []
    stripped = ((span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip())) for span in spans)
    for start, end in sorted(span for span in stripped if span[0] < span[1]):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def check_spans(context: str, spans: Iterable[Span]) -> None:
    """Raise `BadRecord` unless the context has every span's text at its offsets."""
    for span in spans:
        found = Span.cut(context, span.start, span.end).text
        if found != span.text:
            raise BadRecord(
                "wrong_offset",
                f"span {span.start}-{span.end} says {span.text[:40]!r} but the context has "
                f"{found[:40]!r} there; correct the offsets",
            )


@dataclass(frozen=True, slots=True)
class Answer:
    """One answer in a thread. Its text is already clean, and `spans` come from page structure."""

    text: str
    likes: int | None = None
    accepted: bool = False
    spans: tuple[Span, ...] = ()
    key: str = ""
    """The site's own id for the answer, where it shows one."""
    defect: str | None = None
    """Why the text cannot be trusted. Selection drops the answer under this reason."""
    author: str | None = None
    author_url: str | None = None
    licence: str | None = None
    """The licence that the source states for this text, such as `cc-by-sa-4.0`."""
    confidence: float | None = None
    """From 0 to 1: how sure the parser is that `spans` are the page's real list."""
    document: str | None = None
    document_start: int | None = None
    document_page: int | None = None
    headings: str | None = None
    split: str | None = None
    meta: Meta | None = field(default=None, hash=False)
    """The fields from `document` to `meta` mean the same as in `Item`."""
    edited_at: str | None = None
    """When its source last changed the text: ISO 8601, in UTC."""


@dataclass(frozen=True, slots=True)
class Thread:
    """A question and its answers."""

    question: str
    answers: tuple[Answer, ...] = ()
    url: str | None = None
    site: str | None = None
    """The name of the parser that read the thread, or the source that a table names."""
    subject: str | None = None
    key: str = ""
    """The thread's identity at its site, shared by all its pages, such as `zhidao:123`."""
    description: str | None = None
    """The question's body, under its title."""
    question_origin: str | None = None
    """As in `Item`."""

    @property
    def id(self) -> str:
        return stable_id("thread", self.key or self.url or "", self.question)


@dataclass(frozen=True, slots=True)
class Item:
    """One question with one context, to be annotated."""

    id: str
    question: str
    context: str
    url: str | None = None
    site: str | None = None
    subject: str | None = None
    description: str | None = None
    """The question's body, under its title."""
    author: str | None = None
    """Who wrote the context."""
    author_url: str | None = None
    licence: str | None = None
    document: str | None = None
    """The source document that the context is from."""
    document_start: int | None = None
    """Where the context starts in that document's text."""
    document_page: int | None = None
    """The PDF page on which the context starts, counted from 1."""
    headings: str | None = None
    """The headings above the context in its document, one on each line, the outermost first."""
    split: str | None = None
    """The split that the dataset's publisher gave the item: `train`, `valid` or `test`."""
    meta: Meta | None = field(default=None, hash=False)
    """The user's own fields, as JSON data. They are passed through to the release."""
    question_origin: str | None = None
    """`model` if a language model wrote the question."""


@dataclass(frozen=True, slots=True)
class Annotation:
    """One annotator's work on one item. No spans and no flag means "no answer"."""

    annotator: str
    spans: tuple[Span, ...] = ()
    flag: Literal["bad_context"] | None = None
    seconds: float | None = None
    made_at: str | None = None
    """When the annotation was last changed: ISO 8601, in UTC."""
    prefilled: bool = False
    """Whether the annotator started from a model's spans."""
    kind: AnnotatorKind = "person"
    """A model's marks never count towards the gate, nor towards any figure about people."""
    guidelines: str | None = None
    """The version of the guidelines that the annotator saw, where it is known."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A model's spans for an item, with a score."""

    item: Item
    spans: tuple[Span, ...]
    score: float | None
    """From 0 to 1: the item's priority in the queue, or how likely its label is wrong."""
    made_by: str
    """The model's name."""


@dataclass(frozen=True, slots=True)
class AnnotatedItem:
    """An item with at most one annotation from each annotator."""

    item: Item
    annotations: tuple[Annotation, ...]


@dataclass(frozen=True, slots=True)
class Example:
    """An item with its final spans, sorted and not overlapping. No spans means unanswerable.

    It has all the fields of an `Item`.
    """

    id: str
    question: str
    context: str
    spans: tuple[Span, ...]
    origin: Origin = "dataset"
    kappa: float | None = None
    url: str | None = None
    site: str | None = None
    subject: str | None = None
    answer_type: str | None = None
    """The type of the answer, where the source dataset gives one."""
    structure: str | None = None
    """How the spans relate, such as MultiSpanQA's `Conjunction`, where the source dataset says."""
    labelled: bool = True
    """False where a file withholds the answer. Having no spans then says nothing about the question."""
    description: str | None = None
    author: str | None = None
    author_url: str | None = None
    licence: str | None = None
    trust: float | None = None
    """The expected F1 of the spans against the marks of one more careful annotator."""
    document: str | None = None
    document_start: int | None = None
    document_page: int | None = None
    headings: str | None = None
    split: str | None = None
    meta: Meta | None = field(default=None, hash=False)
    question_origin: str | None = None

    @property
    def item(self) -> Item:
        return Item(*(getattr(self, name) for name in Item.__slots__))


@dataclass(frozen=True, slots=True)
class SetAside:
    """A record that could not be taken in, kept with the reason."""

    source: str
    """The file, URL or project that the record came from."""
    record: str
    """The record's place in the source, such as `line 12`."""
    reason: str
    """A short name to count it under, such as `wrong_offset`."""
    message: str
    """The cause and the remedy."""
    content: str = ""
    item: str = ""
    """The id of the record's item, where that is known."""
    annotator: str = ""
    """The name of the person whose work the record is, where that is known."""

    def __str__(self) -> str:
        return f"{self.source}, {self.record}: {self.message}"

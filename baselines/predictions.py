"""A reader's answers, and the files that hold them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.errors import BadFile, BadRecord, SpanmillError
from ..core.fields import as_record
from ..core.files import InputFile
from ..core.output import to_json, writing
from ..core.quotes import place_quotes
from ..core.records import Example, SetAside, Span, check_spans
from ..core.text import sentences

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")


def confidence(span: Span) -> float:
    """The span's confidence; 1 if its system gave none."""
    return 1.0 if span.confidence is None else span.confidence


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer spans, and the sentences that hold an answer."""

    spans: tuple[Span, ...] = ()
    sentences: tuple[Span, ...] = ()
    unplaced: int = 0
    """How many further answers were given as texts that are not in the context. Each is a wrong span."""

    @classmethod
    def of_quotes(cls, context: str, quotes: Iterable[str]) -> "Prediction":
        """A prediction from answers that come as text alone, which are placed in the context."""
        placed = place_quotes(context, quotes)
        return replace(cls.of_spans(context, placed.spans), unplaced=len(placed.dropped))

    @classmethod
    def of_spans(cls, context: str, spans: Iterable[Span]) -> "Prediction":
        """A prediction whose sentences are those that a span touches. Each has its best span's confidence."""
        spans = tuple(spans)
        touched = []
        for start, end in sentences(context):
            if confidences := [confidence(span) for span in spans if span.start < end and start < span.end]:
                touched.append(Span(start, end, context[start:end], max(confidences)))
        return cls(spans, tuple(touched))

    @property
    def texts(self) -> list[str]:
        return [span.text for span in self.spans]

    def as_json(self) -> dict[str, Any]:
        parts = {"spans": self.spans, "sentences": self.sentences}
        return {
            name: [span.as_json() | {"confidence": confidence(span)} for span in part] for name, part in parts.items()
        }


Predictions = Mapping[str, Prediction | Sequence[str]]
"""By example id: a prediction with offsets, or just the answers' texts."""


@dataclass(frozen=True)
class Predicted:
    """A reader's or a language model's answers to some examples."""

    examples: Sequence[Example]
    answers: list[tuple[str, Prediction]]
    """Each example's id and prediction, in order. A language model's reply that cannot be read gives none."""
    set_aside: Sequence[SetAside] = ()
    """The replies that could not be read."""
    unplaced_share: float | None = None
    """The share of a language model's quotes that are not in their passages."""
    note: str = ""
    """`set_aside` and `unplaced_share` as a sentence for the user."""

    @property
    def predictions(self) -> dict[str, Prediction]:
        return dict(self.answers)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each predicted span."""
        import pandas as pd

        rows = [(id, s.start, s.end, s.text, s.confidence) for id, found in self.answers for s in found.spans]
        return pd.DataFrame(rows, columns=["id", "start", "end", "text", "confidence"])

    def for_scoring(self) -> dict[str, Prediction]:
        """A prediction for every example. A reply that was set aside is wrong, even where "no answer" is right."""
        found = self.predictions
        for example in self.examples:
            if example.id not in found:
                wrong = [] if example.spans else [Span(0, len(example.context), example.context)]
                found[example.id] = Prediction.of_spans(example.context, wrong)
        return found


def prediction_line(id: str, prediction: Prediction) -> str:
    return to_json({"id": id} | prediction.as_json())


def write_predictions(predictions: Iterable[tuple[str, Prediction]], path: Path) -> None:
    """`{id: [text, ...]}` in a .json file, as MultiSpanQA has it; in any other, JSON Lines with offsets."""
    with writing(path) as file:
        if path.suffix.lower() == ".json":
            texts = _by_id((id, prediction.texts) for id, prediction in predictions)
            file.write(to_json(texts, indent=1) + "\n")
        else:
            file.writelines(prediction_line(id, prediction) + "\n" for id, prediction in predictions)


def read_predictions(file: InputFile, gold: Iterable[Example]) -> tuple[Predictions, list[SetAside]]:
    """The predictions in either layout, and the faulty records. Offsets are checked against the gold contexts."""
    contexts, document, found, unsound = {example.id: example.context for example in gold}, file.document, [], []
    if isinstance(document, dict) and not ({"id", "spans"} <= document.keys() or "data" in document):
        for id, answers in document.items():
            if isinstance(answers, str):  # SQuAD's layout, where "" is no answer.
                found.append((id, [answers] if answers else []))
            elif _are_texts(answers):
                found.append((id, answers))
            else:
                unsound.append(
                    SetAside(file.name, f"id {id}", "not_a_prediction", 'write the answers as ["text", ...]')
                )
    else:
        for entry in file.json_entries():
            if isinstance(entry, SetAside):
                unsound.append(entry)
                continue
            try:
                found.append(_read_line(as_record(entry[1]), contexts))
            except BadRecord as error:
                unsound.append(SetAside(file.name, entry[0], error.reason, str(error)))
    if unsound and not found:
        raise BadFile(f"No prediction can be read. The first: {unsound[0]}.")
    return _by_id(found), unsound


def _by_id(predictions: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    found = {}
    for id, prediction in predictions:
        if id in found:
            raise SpanmillError(f"Two predictions have the id {id}. Give each example an id of its own.")
        found[id] = prediction
    return found


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)


def _read_line(record: dict[str, Any], contexts: Mapping[str, str]) -> tuple[str, Prediction | list[str]]:
    id, spans, chosen = record.get("id"), record.get("spans"), record.get("sentences")
    if type(id) not in (str, int) or not isinstance(spans, list) or not isinstance(chosen, list | None):
        raise BadRecord("not_a_prediction", 'write each prediction as {"id": ..., "spans": [...]}')
    id = str(id)
    if id not in contexts:  # The scorer names it.
        return id, []
    if spans and _are_texts(spans):
        return id, spans
    spans = tuple(_read_span(span, contexts[id]) for span in spans)
    if chosen is None:
        return id, Prediction.of_spans(contexts[id], spans)
    return id, Prediction(spans, tuple(_read_span(sentence, contexts[id]) for sentence in chosen))


def _read_span(value: Any, context: str) -> Span:
    match value:
        case {"start": start, "end": end, "text": str(text)}:
            check_spans(context, [Span(start, end, text)])
        case {"start": start, "end": end} | [start, end]:
            text = Span.cut(context, start, end).text
        case _:
            raise BadRecord("not_a_prediction", 'write each span as {"start": ..., "end": ..., "text": ...}')
    given = value.get("confidence") if isinstance(value, dict) else None
    return Span(start, end, text, given if isinstance(given, int | float) else None)

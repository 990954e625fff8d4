"""Models in the loop: which items to annotate first, and which labels a model that never saw them doubts."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple
from zipfile import BadZipFile

import numpy as np

from ..core.errors import SpanmillError
from ..core.output import replacing
from ..core.progress import Progress
from ..core.records import Example, Span, Suggestion, stable_id
from .datasets import digest
from .features import B, I, O, word_range
from .hardware import Hardware
from .predictor import Predictor
from .settings import Settings
from .training import train, with_encoder

LEAST_F1 = 30
"""Below it the taggers miss most right spans, so the most doubted labels would mostly be their own mistakes."""
_FORMAT = 1


class Tagging(NamedTuple):
    """A tagger's output for one context. An example that it cannot read has no words."""

    words: np.ndarray = np.zeros((0, 2), np.int32)
    """Each word's start and end in the context."""
    chances: np.ndarray = np.zeros((0, 3), np.float32)
    """[word, tag]."""
    spans: np.ndarray = np.zeros((0, 2), np.int32)
    """The start and end of each predicted span."""

    def cut(self, context: str) -> tuple[Span, ...]:
        return tuple(Span.cut(context, start, end) for start, end in self.spans.tolist())


def tag(predictor: Predictor, examples: Sequence[Example], progress: Progress) -> Iterator[Tagging]:
    """Each example's tagging, in order."""
    _require_tags(predictor.reader.settings)
    for _, output in predictor.outputs(examples, progress):
        if output:
            words = output.features.context.offsets
            spans = np.array([(span.start, span.end) for span in output.prediction.spans], np.int32).reshape(-1, 2)
            yield Tagging(words, output.scores["tags"][: len(words)].softmax(-1).numpy(), spans)
        else:
            yield Tagging()


def _require_tags(settings: Settings) -> None:
    if settings.model in ("sse", "mtmsn") or settings.without == "spans":
        raise SpanmillError(f"This {settings.model} gives no probability for each word's tag. Use tase or toast.")


def multi_span(tagging: Tagging) -> float:
    """The probability that two or more words open a span, if each decides alone."""
    opens = tagging.chances[:, B].astype(float).clip(max=1 - 1e-9)
    none = np.prod(1 - opens)
    return float(1 - none * (1 + (opens / (1 - opens)).sum()))


def uncertainty(tagging: Tagging) -> float:
    """How far two taggings drawn from the model would differ: one less their expected F1 over answer words.

    Unlike a sum or mean of entropies, it hardly depends on the context's length. One is added to both counts
    (additive smoothing), so that a confident "no answer" scores 0.
    """
    answers = np.delete(tagging.chances, O, axis=1)
    return float(1 - (1 + (answers**2).sum()) / (1 + answers.sum()))


MEASURES = {"multi-span": multi_span, "uncertainty": uncertainty}
"""How worth annotating an item is, from 0 to 1."""


def rank_items(
    model: Path, items: Sequence[Example], by: str, hardware: Hardware, progress: Progress
) -> list[Suggestion]:
    """The highest priority first."""
    taggings, name = tag(Predictor.load(model, hardware=hardware), items, progress), model.resolve().name
    suggestions = (
        Suggestion(item.item, tagging.cut(item.context), MEASURES[by](tagging), name)
        for item, tagging in zip(items, taggings, strict=True)
    )
    return sorted(suggestions, key=lambda suggestion: (-(suggestion.score or 0), suggestion.item.id))


def assign_folds(groups: Sequence[int], count: int, seed: int = 0) -> list[int]:
    """Each example's fold, given its group. The largest group goes first, and each to the smallest fold."""
    sizes = Counter(groups)
    if count < 2:
        raise SpanmillError(f"Cross-validation needs 2 folds or more, not {count}.")
    if len(sizes) < count:
        raise SpanmillError(
            f"{count} folds need as many groups of examples that share no question or context, and there are "
            f"{len(sizes)}. Ask for fewer --folds or, if all ask one question, add `--group-by context`."
        )
    held, fold_of = [0] * count, {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], stable_id(str(seed), str(group)))):
        fold_of[group] = fold = held.index(min(held))
        held[fold] += sizes[group]
    return [fold_of[group] for group in groups]


def cross_validate(
    examples: Sequence[Example],
    folds: list[int],
    folder: Path,
    settings: Settings,
    hardware: Hardware,
    progress: Progress,
) -> Iterator[tuple[Example, Tagging]]:
    """Every example with its tagging by a model that was trained on the other folds.

    The work is kept under `folder`, by a name that depends on the examples and settings, so the same call resumes.
    Of a finished fold only the taggings stay, since its model is hundreds of times their size.
    """
    _require_tags(settings)
    settings = settings.changed(encoder=with_encoder(settings, examples, hardware).encoder)
    folder /= stable_id(settings.model_dump_json(), digest(examples), *map(str, folds))
    for fold in sorted(set(folds)):
        held_out = [example for example, own in zip(examples, folds, strict=True) if own == fold]
        model = folder / f"fold-{fold + 1}"
        saved = model.with_suffix(".npz")
        if not saved.exists():
            others = [example for example, own in zip(examples, folds, strict=True) if own != fold]
            train(others, model, settings, hardware=hardware, progress=progress)
            _save(tag(Predictor.load(model, hardware=hardware), held_out, progress), saved)
        shutil.rmtree(model, ignore_errors=True)
        yield from zip(held_out, _load(saved), strict=True)


def _save(taggings: Iterable[Tagging], path: Path) -> None:
    arrays = {"format": np.array(_FORMAT)}
    for part, rows in zip(Tagging._fields, zip(*taggings, strict=True), strict=True):
        arrays |= {part: np.concatenate(rows), f"{part}_ends": np.cumsum(list(map(len, rows)))}
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def _load(path: Path) -> list[Tagging]:
    try:
        with np.load(path) as arrays:
            if arrays["format"] != _FORMAT:
                raise ValueError("another format")
            parts = [np.split(arrays[part], arrays[f"{part}_ends"][:-1]) for part in Tagging._fields]
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise SpanmillError(f"{path} is damaged or comes from a newer spanmill. Delete it to train anew.") from error
    return list(map(Tagging, *parts))


class LabelError(NamedTuple):
    """A suspected error in a label. The larger its `size`, the likelier it is."""

    size: float = 0
    kind: Literal["none", "missing span", "extra span", "boundary"] = "none"
    start: int = 0
    end: int = 0
    """The span in question: the model's if it is missing, else the given one."""


class Suspect(NamedTuple):
    example: Example
    doubt: LabelError
    spans: tuple[Span, ...]
    """The model's."""

    def as_json(self) -> dict[str, Any]:
        example, doubt = self.example, self.doubt
        return {
            "id": example.id,
            "doubt": round(doubt.size, 4),
            "suspicion": doubt.kind,
            "at": {"start": doubt.start, "end": doubt.end, "text": example.context[doubt.start : doubt.end]},
            "question": example.question,
            "spans": [span.as_json() for span in example.spans],
            "predicted": [span.as_json() for span in self.spans],
        }


def rank_labels(taggings: Iterable[tuple[Example, Tagging]]) -> list[Suspect]:
    """The most doubted first.

    The two kinds of error have no common scale, so each size becomes its percentile rank, and the larger counts.
    """
    read = [(one, tagging.cut(one.context), likeliest_errors(one, tagging)) for one, tagging in taggings]
    scales = np.sort([[doubt.size for doubt in own] for _, _, own in read], axis=0).T

    def worst(own: Iterable[LabelError]) -> LabelError:
        pairs = zip(own, scales, strict=True)
        return max(doubt._replace(size=int(scale.searchsorted(doubt.size)) / len(read)) for doubt, scale in pairs)

    suspects = (Suspect(example, worst(own), spans) for example, spans, own in read)
    return sorted(suspects, key=lambda suspect: (-suspect.doubt.size, suspect.example.id))


def likeliest_errors(example: Example, tagging: Tagging) -> tuple[LabelError, LabelError]:
    """The likeliest missing span, and the likeliest wrong one. A sum over spans would grow with the length."""
    given = {word_range(tagging.words, span.start, span.end): (span.start, span.end) for span in example.spans}
    found = {word_range(tagging.words, start, end): (start, end) for start, end in tagging.spans.tolist()}
    chances = tagging.chances.astype(float).clip(1e-9, 1 - 1e-7)
    lacking = [words for words in found if not _touches(words, given)]
    # Where the model finds many spans that the label lacks and few that it has, the model is likelier at fault.
    agreed = len(given.keys() & found.keys())
    weight = (agreed + 1) / (agreed + max(len(lacking), 1))
    missing = (LabelError(weight * _odds(chances, words), "missing span", *found[words]) for words in lacking)
    wrong = (
        LabelError(_edge_surprise(chances, words), "boundary" if _touches(words, found) else "extra span", *place)
        for words, place in given.items()
        if words and words not in found
    )
    return max([LabelError(), *missing]), max([LabelError(), *wrong])


def _odds(chances: np.ndarray, words: range) -> float:
    """The mean log odds of the likeliest tag against O."""
    return float(np.log(chances[words].max(1) / chances[words, O]).mean())


def _edge_surprise(chances: np.ndarray, words: range) -> float:
    """The negative log probability that a span starts and ends here, less that of its words being in an answer."""
    inside = 1 - chances[words, O]
    ends = inside[-1] * (1 - chances[words.stop, I] if words.stop < len(chances) else 1)
    return float(np.median(np.log(inside)) - np.log(chances[words.start, B] * ends))


def _touches(words: range, others: Iterable[range]) -> bool:
    return any(other.start < words.stop and words.start < other.stop for other in others)


def held_out_f1(suspects: Sequence[Suspect], settings: Settings, folds: int) -> float:
    """The taggers' exact span F1 against the labels, in per cent. It stops if they are too weak to judge those."""
    shared = sum(len({*suspect.spans} & {*suspect.example.spans}) for suspect in suspects)
    total = sum(len(suspect.spans) + len(suspect.example.spans) for suspect in suspects)
    if (f1 := 200 * shared / total if total else 100) < LEAST_F1:
        # A small set gets more epochs than `settings.epochs`, so "more" alone could lead to fewer.
        epochs = settings.epoch_count(max(len(suspects) * (folds - 1) // folds, 1))
        remedy = f"`--epochs {2 * epochs}`" + ("" if settings.larger_encoder else " or `--preset strong`")
        raise SpanmillError(
            f"The taggers are too weak to judge these labels: their exact F1 on the held-out folds is {f1:.0f}, and "
            f"{LEAST_F1} is needed. Run the same command with {remedy}, or label more."
        )
    return f1

"""Finding wrong labels by cross-validation: each label is judged by a tagger that was not trained on it."""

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
from ..core.records import Example, Span, stable_id
from .datasets import digest
from .features import B, I, O, word_range
from .hardware import Hardware
from .predictor import Predictor
from .ranking import Tagging, require_tags, tag
from .settings import Settings
from .training import train, with_encoder

LEAST_F1 = 30
"""Weaker taggers miss most right spans, so the top of the ranking would be their own mistakes, not the labels'."""
_FORMAT = 1


def assign_folds(groups: Sequence[int], count: int, seed: int = 0) -> list[int]:
    """Each example's fold, given its group. Groups are dealt from the largest down, each to the smallest fold."""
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
    require_tags(settings)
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
    """The spans that the tagger predicts."""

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


def rank_suspects(taggings: Iterable[tuple[Example, Tagging]]) -> list[Suspect]:
    """Each example with its likeliest error, the most doubted first.

    Missing and wrong spans are scored on different scales, so each score becomes its percentile, and the larger counts.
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
    missing = (LabelError(weight * _mean_log_odds(chances, words), "missing span", *found[words]) for words in lacking)
    wrong = (
        LabelError(_edge_surprise(chances, words), "boundary" if _touches(words, found) else "extra span", *place)
        for words, place in given.items()
        if words and words not in found
    )
    return max([LabelError(), *missing]), max([LabelError(), *wrong])


def _mean_log_odds(chances: np.ndarray, words: range) -> float:
    """The mean log odds of the likeliest tag against O."""
    return float(np.log(chances[words].max(1) / chances[words, O]).mean())


def _edge_surprise(chances: np.ndarray, words: range) -> float:
    """-log P(a span starts and ends here), minus the median -log P(word is in an answer) of its words."""
    inside = 1 - chances[words, O]
    ends = inside[-1] * (1 - chances[words.stop, I] if words.stop < len(chances) else 1)
    return float(np.median(np.log(inside)) - np.log(chances[words.start, B] * ends))


def _touches(words: range, others: Iterable[range]) -> bool:
    return any(other.start < words.stop and words.start < other.stop for other in others)


def held_out_f1(suspects: Sequence[Suspect], settings: Settings, folds: int) -> float:
    """The taggers' exact span F1 against the labels, in per cent. Raises an error if it is under `LEAST_F1`."""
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

"""Cross-validation: each example is read by a model that was trained on neither it nor its copies."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ...core.records import Example, stable_id
from ..data.examples import digest
from ..hardware import Hardware
from ..predictor import Predictor
from ..settings import Settings
from ..train.loop import train, with_encoder
from .taggings import Tagging, load_taggings, read, require_tags, save_taggings


def deal_folds(groups: Sequence[int], count: int, seed: int = 0) -> list[int]:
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
    folds: Sequence[int],
    folder: Path,
    settings: Settings,
    hardware: Hardware | None = None,
    progress: Progress = SILENT,
) -> Iterator[tuple[Example, Tagging]]:
    """Every example with its tagging, a fold at a time.

    The work is kept under `folder`, by a name that depends on the examples and settings, so the same call resumes.
    Of a finished fold only the taggings stay, since its model is hundreds of times their size.
    """
    require_tags(settings)
    settings = settings.changed(encoder=with_encoder(settings, examples, hardware or Hardware()).encoder)
    folder /= stable_id(settings.model_dump_json(), digest(examples), *map(str, folds))
    for fold in sorted(set(folds)):
        held_out = [example for example, own in zip(examples, folds, strict=True) if own == fold]
        model = folder / f"fold-{fold + 1}"
        saved = model.with_suffix(".npz")
        if not saved.exists():
            others = [example for example, own in zip(examples, folds, strict=True) if own != fold]
            train(others, model, settings, hardware=hardware, progress=progress)
            save_taggings(list(read(Predictor.load(model, hardware=hardware), held_out, progress)), saved)
        shutil.rmtree(model, ignore_errors=True)
        yield from zip(held_out, load_taggings(saved), strict=True)

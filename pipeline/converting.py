"""Turning a dataset from one format into another. It needs no workspace."""

from pathlib import Path

from ..core.errors import SpanmillError
from ..core.files import InputFile
from ..core.progress import SILENT, Progress
from ..core.recipe.importing import ImportOptions
from ..dataset.formats import conversion
from ..dataset.formats.folders import find_splits
from ..dataset.formats.writing import find_format

_FORMAT_OF_SUFFIX = {".json": "spanmill", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def target_format(source: Path, target: Path, to: str | None) -> str:
    to_folder = source.is_dir() or target.is_dir()
    if format := to or ("spanmill" if to_folder else _FORMAT_OF_SUFFIX.get(InputFile(target).suffix)):
        return format.lower()
    raise SpanmillError(f"{target}: its suffix names no format. End it in .json, .jsonl or .parquet, or give --to.")


def convert(
    source: Path | str,
    target: Path | str,
    to: str | None = None,
    *,
    variant: str = "expand",
    first_answer: bool = False,
    answers: str | None = None,
    encoding: str | None = None,
    progress: Progress = SILENT,
) -> list[conversion.Conversion]:
    """Write a dataset file, or each split of a folder, in the format `to`; by default the target's suffix names it.

    Each result counts what was written, repaired, set aside, and lost because the format cannot hold it.
    `answers` says whether SQuAD's lists hold `parts` or `alternatives`; `first_answer` stands for the latter.
    """
    source, target = Path(source), Path(target)
    answers = ImportOptions.of(answers="alternatives" if first_answer else answers).answers
    format, to_folder = target_format(source, target, to), source.is_dir() or target.is_dir()
    if format == "beir":
        splits = find_splits([source], encoding)
        return [conversion.to_beir(splits, target, variant=variant.lower(), answers=answers, progress=progress)]
    suffix = find_format(format).suffix
    return [
        conversion.convert(
            files,
            target / (split.strip("./").replace("/", "-") + suffix) if to_folder else target,
            format,
            variant=variant.lower(),
            answers=answers,
            progress=progress,
        )
        for split, files in find_splits([source], encoding).items()
    ]

"""The examples that readers are given: a file, a release or a list."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...baselines.hardware import is_main_process
from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import plural
from ...core.progress import SILENT, Progress, ProgressBars
from ...core.records import Example, SetAside
from ...dataset.formats import read_examples

Data = Path | str | Iterable[Example]
"""A dataset file in any format, or its examples."""

_SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}
_SPLIT_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz", ".parquet")


def read_dataset(
    data: Data, progress: Progress | None = None, encoding: str | None = None, *, unlabelled: bool = False
) -> list[Example]:
    """The sound examples. The others are named in warnings."""
    if not isinstance(data, Path | str):
        return list(data)
    progress = progress or ProgressBars()
    entries = list(read_examples(InputFile(Path(data), encoding), progress, unlabelled=unlabelled))
    progress.warn_of([entry for entry in entries if isinstance(entry, SetAside)])
    return [entry for entry in entries if isinstance(entry, Example)]


def read_splits(
    folder: Path | str,
    progress: Progress | None = None,
    encoding: str | None = None,
    wanted: Sequence[str] = tuple(_SPLIT_NAMES),
) -> dict[str, list[Example]]:
    """The examples of a release, or of any folder with files named as its are. A split without a file is empty."""
    if not Path(folder).is_dir():
        raise SpanmillError(f"{folder} is not a folder. Name a release's, such as releases/1.0.")
    files = {path.name.lower(): path for path in Path(folder).iterdir()}
    splits = {}
    for split in wanted:
        names = (name + suffix for name in _SPLIT_NAMES[split] for suffix in _SPLIT_SUFFIXES)
        path = next((files[name] for name in names if name in files), None)
        if split == "train" and not path:
            raise SpanmillError(f"{folder} has no train.json. Name a release's folder, such as releases/1.0.")
        splits[split] = read_dataset(path, progress, encoding) if path else []
    return splits


def read_training(data: Data, progress: Progress, encoding: str | None, *others: str) -> dict[str, list[Example]]:
    """`train`, and these other splits, which are empty unless `data` is a folder that has them."""
    if isinstance(data, Path | str) and Path(data).is_dir():
        return read_splits(data, progress, encoding, ("train", *others))
    return {"train": read_dataset(data, progress, encoding)} | {name: [] for name in others}


def read_first(
    datasets: Sequence[Data], splits: Mapping[str, Sequence[Example]], progress: Progress, encoding: str | None
) -> list[list[Example]]:
    """The datasets to train on first, without what the reader will be scored on."""
    from ...baselines.data.examples import apart_from_held_out

    kept = []
    for number, data in enumerate([datasets] if isinstance(datasets, Path | str) else datasets, 1):
        name = data if isinstance(data, Path | str) else f"Dataset {number}"
        examples = read_training(data, progress, encoding)["train"]
        kept.append(apart_from_held_out(examples, splits))
        if not any(example.spans for example in kept[-1]):
            raise SpanmillError(f"{name} has no labelled example outside valid and test. Leave it out of --first.")
        if shared := len(examples) - len(kept[-1]):
            progress.warn(
                f"{name}: {plural(shared, 'example')} left out for having a valid or test context or document."
            )
    return kept


def main_process_progress(progress: Progress | None) -> Progress:
    """Of the processes that `accelerate launch` starts, only the first reports."""
    return (progress or ProgressBars()) if is_main_process() else SILENT

"""Finding the files that hold a dataset's splits."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import BadFile
from ...core.files import InputFile, expand
from ..manifest import MANIFEST_FILE, SPLITS, read_manifest
from .reading import recognises

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
_SPLIT_NAMES = ("train", "valid", "validation", "dev", "test")
_SHARD_AND_SUFFIX = re.compile(r"(-\d+-of-\d+[^.]*)?(\.(jsonl?|ndjson|parquet))?(\.gz)?$", re.IGNORECASE)
_IN_ORDER = tuple(re.compile(name, re.IGNORECASE) for name in ("train", "val|dev", "test"))


def is_release(path: Path) -> bool:
    return (path / MANIFEST_FILE).is_file()


def locate(path: Path, workspace: Path) -> Path:
    """The path, or else the workspace's release of that version."""
    release = workspace / "releases" / path
    if not path.exists() and not release.exists():
        raise BadFile(
            f"{path} is no file or folder, and no version in {workspace / 'releases'}. Check the path, or -w."
        )
    return path if path.exists() else release


def find_splits(paths: Iterable[Path], encoding: str | None = None) -> dict[str, list[InputFile]]:
    """The files of each split, by its name, training data first. Each file is a split, but shards are grouped."""
    splits: dict[Path, list[InputFile]] = {}
    for path in paths:
        for file in _files_in(path, encoding) if path.is_dir() else [InputFile(path, encoding)]:
            stem = _SHARD_AND_SUFFIX.sub("", file.path.name, count=1)
            whole = file.path.with_name(stem) if "-of-" in file.path.name.removeprefix(stem) else file.path
            splits.setdefault(whole, []).append(file)
    names = {path: _SHARD_AND_SUFFIX.sub("", path.name, count=1) or path.name for path in splits}
    distinct = len(set(names.values())) == len(names)
    ordered = sorted(splits, key=lambda path: _rank(path.name))
    return {names[path] if distinct else str(path): splits[path] for path in ordered}


def _rank(name: str) -> int:
    return next((rank for rank, pattern in enumerate(_IN_ORDER) if pattern.search(name)), len(_IN_ORDER))


def _files_in(folder: Path, encoding: str | None) -> list[InputFile]:
    if is_release(folder):
        listed = read_manifest(folder).get("splits")
        splits = [InputFile(folder / f"{split}.json") for split in SPLITS]
        return [
            file for file in splits if file.path.exists() or (isinstance(listed, dict) and file.path.stem in listed)
        ]
    files = (InputFile(path, encoding) for path in expand([folder]))
    # A file named like a split is taken even if it is unreadable, so that its fault is reported.
    paths = [
        file.path
        for file in files
        if file.suffix in _SUFFIXES and (file.stem.lower().split(".")[0] in _SPLIT_NAMES or recognises(file))
    ]
    if not paths:
        raise BadFile(f"{folder} holds no dataset files. Give a release, or JSON, JSON Lines or Parquet files.")
    return [InputFile(path, encoding) for path in paths]  # New objects, without what `recognises` has cached.

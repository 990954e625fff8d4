"""Recognising a split by the names that publishers use, such as `dev` or `测试集`, in a field or a file's path."""

import re
from pathlib import PurePath
from typing import Any

_SPLIT_WORDS = {
    "train": "train training trainset traindata 训练 训练集",
    "valid": "valid validation val dev development eval validset valset devset devdata 验证 验证集 开发集",
    "test": "test testing testset testdata heldout holdout 测试 测试集",
}
_SPLITS = {word: split for split, words in _SPLIT_WORDS.items() for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|(?:训练|验证|开发|测试)集|(?<![^\W_])(?:训练|验证|测试)(?![^\W_])")


def split_of(word: Any) -> str | None:
    """`train`, `valid` or `test`, if the whole word is a name for that split."""
    return _SPLITS.get(word.strip().lower()) if isinstance(word, str) else None


def _splits_in(name: str) -> set[str]:
    """The splits that are named by the words in a name such as `test-ood` or `QuorefTrain`."""
    return set(filter(None, map(split_of, _WORD.findall(name))))


def stated_split(field: Any) -> str | None:
    """The split that a record's `split` field names. None if it names none, or several."""
    splits = _splits_in(field) if isinstance(field, str) else set()
    return splits.pop() if len(splits) == 1 else None


def split_named(name: str) -> str | None:
    """The split that a file's path names, as in `quoref-dev.json.gz` or `test/part-1.parquet`."""
    path = PurePath(name)
    if splits := _splits_in(path.name):
        return splits.pop() if len(splits) == 1 else None
    folder = path.parent.name.removeprefix("split=")  # As Spark and Arrow name a partition.
    return None if folder in ("testdata", "eval") else split_of(folder)  # These two often hold other data.

"""The passages that `generate` is given, and the contexts that it must keep away from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...baselines.liquid.passages import Passage, read_passages
from ...core.errors import SpanmillError
from ...core.files import InputFile, expand
from ...core.privacy import public
from ...core.progress import Progress
from ...core.records import Example, Item, SetAside
from ...core.store.lookup import held_out_items, usable_items
from ...core.workspace import RECIPE_FILE, Workspace
from ...dataset import formats
from ...dataset.manifest import MANIFEST_FILE
from .datasets import read_dataset, read_splits


@dataclass
class Gathered:
    passages: list[Passage] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    held_out: list[str] = field(default_factory=list)


def gather(
    paths: Sequence[Path],
    hold_out: Sequence[Path],
    root: Path,
    key: str | None,
    encoding: str | None,
    progress: Progress,
) -> Gathered:
    """The passages of these paths or, with none, of the workspace.

    Held out are the contexts that were named, and the valid and test contexts of every release in sight: the
    workspace's, and one that a path is or lies in.
    """
    found = Gathered()
    if not paths or root != Path() or (root / RECIPE_FILE).exists():
        with Workspace(root) as workspace, workspace.snapshot():
            found.held_out += (_masked(item, workspace).context for item in held_out_items(workspace))
            if not paths:
                found.passages += (
                    Passage.of(_masked(item, workspace), "workspace") for item in usable_items(workspace)
                )
    releases = {folder for path in paths for folder in (path, *path.resolve().parents[:2]) if _is_release(folder)}
    for path in [*hold_out, *releases]:
        found.held_out += (example.context for example in _held_out(path, encoding, progress))
    for path in expand(path / "train.json" if path in releases else path for path in paths):
        for entry in _read(InputFile(path, encoding), key, progress):
            found.set_aside.append(entry) if isinstance(entry, SetAside) else found.passages.append(entry)
    return found


def _is_release(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file() and (folder / "train.json").is_file()


def _masked(item: Item, workspace: Workspace) -> Example:
    """As a release would be, since the generated file leaves the workspace."""
    source = {name: getattr(item, name) for name in ("url", "site", "subject")}
    return public(Example(item.id, item.question, item.context, (), **source), workspace.recipe.privacy.mask)


def _held_out(path: Path, encoding: str | None, progress: Progress) -> list[Example]:
    if not path.is_dir():
        return read_dataset(path, progress, encoding, unlabelled=True)
    splits = read_splits(path, progress, encoding, ("valid", "test"))
    if not (any(splits.values()) or _is_release(path)):
        raise SpanmillError(f"{path} has no valid.json or test.json. Give --hold-out a release, or the files.")
    return splits["valid"] + splits["test"]


def _read(file: InputFile, key: str | None, progress: Progress) -> Iterator[Passage | SetAside]:
    if key or not formats.recognises(file):
        return read_passages(file, key)
    entries = formats.read_examples(file, progress, unlabelled=True)
    return (entry if isinstance(entry, SetAside) else Passage.of(entry, file.name) for entry in entries)

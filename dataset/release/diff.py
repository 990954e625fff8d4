"""What changed between two versions of a dataset."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from ...core.progress import SILENT, Progress
from ...core.records import SetAside, Span
from ..formats import read_examples
from ..formats.folders import find_splits, is_release
from ..manifest import read_manifest

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["added", "removed", "relabelled", "text_changed", "moved"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Change(NamedTuple):
    """An example that differs in several ways has a change for each."""

    kind: Kind
    id: str
    question: str
    split: str
    """Where the example is now, or was last."""
    old_split: str | None = None
    spans_added: tuple[Span, ...] = ()
    spans_removed: tuple[Span, ...] = ()


@dataclass
class Difference:
    old: Counter[str] = field(default_factory=Counter)
    """The examples in each split."""
    new: Counter[str] = field(default_factory=Counter)
    unchanged: int = 0
    changes: list[Change] = field(default_factory=list)
    settings: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """Between releases, the old and new value of each setting that differs."""
    set_aside: list[SetAside] = field(default_factory=list)

    @property
    def by_kind(self) -> dict[Kind, list[Change]]:
        return {kind: [change for change in self.changes if change.kind == kind] for kind in KINDS}

    def table(self) -> "pd.DataFrame":
        """A row for each change."""
        import pandas as pd

        return pd.DataFrame(self.changes, columns=list(Change._fields))


class _Seen(NamedTuple):
    """An example without its context, which is most of its size."""

    id: str
    split: str
    question: str
    context_hash: int
    spans: tuple[Span, ...]


def diff(old: Path, new: Path, progress: Progress = SILENT, *, encoding: str | None = None) -> Difference:
    """Compare releases, folders of splits or files. Examples are matched by id; a repeated id, in order."""
    difference = Difference(settings=_changed_settings(old, new))
    has_splits = old.is_dir() and new.is_dir()

    def read(path: Path, sizes: Counter[str]) -> Iterator[_Seen]:
        for split, files in find_splits([path], encoding).items():
            for entry in (entry for file in files for entry in read_examples(file, progress, unlabelled=True)):
                if isinstance(entry, SetAside):
                    difference.set_aside.append(entry)
                    continue
                seen = _Seen(entry.id, split if has_splits else "all", entry.question, hash(entry.context), entry.spans)
                sizes[seen.split] += 1
                yield seen

    earlier: dict[str, list[_Seen]] = {}
    for seen in read(old, difference.old):
        earlier.setdefault(seen.id, []).append(seen)
    for now in read(new, difference.new):
        changes = list(_changes(earlier[now.id].pop(0) if earlier.get(now.id) else None, now))
        difference.changes += changes
        difference.unchanged += not changes
    for unmatched in earlier.values():
        difference.changes += (Change("removed", seen.id, seen.question, seen.split) for seen in unmatched)
    return difference


def _changes(before: _Seen | None, now: _Seen) -> Iterator[Change]:
    names = (now.id, now.question, now.split)
    if before is None:
        yield Change("added", *names)
        return
    if (before.question, before.context_hash) != (now.question, now.context_hash):
        yield Change("text_changed", *names)
    if before.spans != now.spans:
        added, removed = set(now.spans) - set(before.spans), set(before.spans) - set(now.spans)
        yield Change("relabelled", *names, spans_added=tuple(sorted(added)), spans_removed=tuple(sorted(removed)))
    if before.split != now.split:
        yield Change("moved", *names, old_split=before.split)


def _changed_settings(old: Path, new: Path) -> dict[str, tuple[Any, Any]]:
    if not (is_release(old) and is_release(new)):
        return {}
    before, after = (dict(_flat(read_manifest(folder).get("settings", {}))) for folder in (old, new))
    # A setting that one side lacks came with another version of spanmill, and nobody changed it.
    return {key: (before[key], after[key]) for key in before if before[key] != after.get(key, before[key])}


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flat(member, f"{name}.{key}" if name else key)
    else:
        yield name, value

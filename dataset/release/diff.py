"""What changed between two versions of a dataset, as their files have it: nothing is repaired first."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import to_json, write_csv, writing
from ...core.privacy import public, public_id, public_quote
from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside, Span
from ...core.split_names import split_named
from ..formats.folders import find_splits, is_release
from ..formats.reading import read_records
from ..formats.writing import write_lines
from ..manifest import CORRECTIONS_FILE, read_manifest
from .markdown import escape
from .notes import CAUSES, left_out_because

if TYPE_CHECKING:
    import pandas as pd

ChangeKind = Literal["added", "removed", "relabelled", "text_changed", "moved"]
KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)

_AROUND = 20  # Characters that are shown on each side of a change in a context.
_LONGEST_EXCERPT = 300


class Change(NamedTuple):
    """One change to one example. An example that differs in several ways has a `Change` for each."""

    kind: ChangeKind
    id: str
    question: str
    split: str
    """Where the example is now, or was last."""
    old_split: str | None = None
    spans_added: tuple[Span, ...] = ()
    spans_removed: tuple[Span, ...] = ()
    texts: tuple[tuple[str, str, str], ...] = ()
    """`question` or `context`, with the part that differs as it was and as it is."""


class Erratum(NamedTuple):
    id: str
    split: str
    change: str
    """`offsets`, `spans`, `question`, `context`, `removed` or `moved`."""
    old: str
    new: str
    reason: str


@dataclass
class DatasetDiff:
    old: Counter[str] = field(default_factory=Counter)
    """`old` and `new` count the examples in each split."""
    new: Counter[str] = field(default_factory=Counter)
    unchanged: int = 0
    changes: list[Change] = field(default_factory=list)
    settings: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """Between releases, the old and new value of each setting that differs."""
    set_aside: list[SetAside] = field(default_factory=list)
    reasons: dict[tuple[str, str], str] = field(default_factory=dict)
    """The reasons that the new release gives for its changes, by id and kind of change."""

    @property
    def by_kind(self) -> dict[ChangeKind, list[Change]]:
        return {kind: [change for change in self.changes if change.kind == kind] for kind in KINDS}

    def table(self) -> "pd.DataFrame":
        """A row for each change."""
        import pandas as pd

        return pd.DataFrame(self.changes, columns=list(Change._fields))

    def errata(self) -> list[Erratum]:
        """What users of the old version must know: a row for each corrected offset, and for each other change."""
        rows = []
        for change in self.changes:
            for what, old, new, evident_reason in _errata(change):
                reason = self._reason(change.id, what) or evident_reason
                rows.append(Erratum(change.id, change.split, what, *public((old, new, reason))))
        return rows

    def _reason(self, id: str, change: str) -> str | None:
        """The release's reason for a change. One that it gives for `spans` also serves `offsets`, and the reverse."""
        other = {"spans": "offsets", "offsets": "spans"}.get(change, change)
        return self.reasons.get((id, change)) or self.reasons.get((id, other))

    def write_errata(self, path: Path | str) -> int:
        """Write the errata as CSV, Markdown or JSON Lines, by the file's suffix. Returns the number of rows."""
        path, rows = Path(path), self.errata()
        match path.suffix.lower():
            case ".csv":
                write_csv(path, Erratum._fields, rows)
            case ".jsonl":
                write_lines((row._asdict() for row in rows), path)
            case ".md":
                with writing(path) as file:
                    file.write("# Errata\n\n| Id | Split | Change | Old | New | Reason |\n" + "|---" * 6 + "|\n")
                    file.writelines(f"| {' | '.join(map(escape, row))} |\n" for row in rows)
            case _:
                raise SpanmillError(f"{path}: errata are written as .csv, .md or .jsonl. End the name in one of these.")
        return len(rows)


def _errata(change: Change) -> Iterator[tuple[str, str, str, str]]:
    """What changed, from what to what, and the reason if the change itself shows it."""
    if change.kind == "removed":
        yield "removed", "", "", ""
    if change.kind == "moved":
        yield "moved", str(change.old_split), change.split, ""
    for name, old, new in change.texts:
        yield name, old, new, "a personal detail was masked" if new == public(old) else ""
    added, removed = list(change.spans_added), []
    for was in change.spans_removed:
        if same := [span for span in added if span.text.strip() == was.text.strip()]:
            added.remove(now := min(same, key=lambda span: abs(span.start - was.start)))
            yield "offsets", _shown([was]), _shown([now]), ""
        else:
            removed.append(was)
    if added or removed:
        yield "spans", _shown(removed), _shown(added), ""


def _shown(spans: list[Span]) -> str:
    return "; ".join(f"{span.start}-{span.end} {to_json(span.text)}" for span in spans)


class _Digest(NamedTuple):
    """An example with a hash in place of its context, which is most of its size."""

    id: str
    split: str
    question: str
    context_hash: int
    spans: tuple[Span, ...]


def diff(old: Path, new: Path, progress: Progress = SILENT, *, encoding: str | None = None) -> DatasetDiff:
    """Compare releases, folders of splits or files. Examples are matched by published id; a repeated id, in order.

    A file that is named as a split is compared with that split of a folder.
    """
    difference = DatasetDiff(settings=_changed_settings(old, new), reasons=_reasons(new))
    files = [path for path in (old, new) if not path.is_dir()]
    only = split_named(files[0].name) if len(files) == 1 else None

    def read(path: Path, set_aside: list[SetAside]) -> Iterator[tuple[_Digest, Example]]:
        for name, parts in find_splits([path], encoding).items():
            split = "all" if files and not only else split_named(name) or name
            for entry in progress.track(f"Reading {name}", (entry for file in parts for entry in read_records(file))):
                if isinstance(entry, SetAside):
                    set_aside.append(entry)
                    example, spans = _texts_of(entry), ()
                else:
                    example, spans = entry.example, entry.written
                if example:
                    yield _Digest(public_id(example.id), split, example.question, hash(example.context), spans), example

    earlier, rewritten = defaultdict[str, list[_Digest]](list), dict[tuple[str, int], str]()
    for digest, _ in read(old, difference.set_aside):
        earlier[digest.id].append(digest)
    pairs: list[tuple[_Digest | None, _Digest]] = []
    for now, example in read(new, difference.set_aside):
        before = earlier[now.id].pop(0) if earlier.get(now.id) else None
        if before or only in (None, now.split):
            difference.new[now.split] += 1
            if before:
                difference.old[before.split] += 1
            if before == now:
                difference.unchanged += 1
            else:
                pairs.append((before, now))
        if before and before.context_hash != now.context_hash:
            rewritten[now.id, before.context_hash] = example.context
    # Old contexts were not kept in memory, so the few that changed are read again.
    contexts = {
        key: (example.context, rewritten[key])
        for digest, example in (read(old, []) if rewritten else ())
        if (key := (digest.id, digest.context_hash)) in rewritten
    }
    difference.changes += (change for before, now in pairs for change in _changes(before, now, contexts))
    for digest in (digest for unmatched in earlier.values() for digest in unmatched if only in (None, digest.split)):
        difference.old[digest.split] += 1
        difference.changes.append(Change("removed", digest.id, digest.question, digest.split))
    return difference


def _texts_of(record: SetAside) -> Example | None:
    """The texts of a record whose spans cannot be placed. It is still in its version, and may be corrected later."""
    with suppress(ValueError, LookupError, TypeError):
        given = json.loads(record.content)
        if all(isinstance(given[key], str) for key in ("question", "context")):
            return Example(str(given["id"]), given["question"], given["context"], ())
    return None


def _changes(
    before: _Digest | None, now: _Digest, contexts: dict[tuple[str, int], tuple[str, str]]
) -> Iterator[Change]:
    names = (now.id, now.question, now.split)
    if before is None:
        yield Change("added", *names)
        return
    texts = [("question", before.question, now.question)] if before.question != now.question else []
    if before.context_hash != now.context_hash:
        old, new = contexts[now.id, before.context_hash]
        texts.append(("context", *_excerpts(old, new)))
        if (masked := public(old)) != old:
            spans = (
                span if span in now.spans else replace(span, text=public_quote(span.text, old, masked))
                for span in before.spans
            )
            before = before._replace(spans=tuple(spans))
    if texts:
        yield Change("text_changed", *names, texts=tuple(texts))
    if before.spans != now.spans:
        added, removed = Counter(now.spans) - Counter(before.spans), Counter(before.spans) - Counter(now.spans)
        yield Change("relabelled", *names, spans_added=tuple(sorted(added)), spans_removed=tuple(sorted(removed)))
    if before.split != now.split:
        yield Change("moved", *names, old_split=before.split)


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Each context from a little before the first difference to a little after the last, masked before it is cut."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])

    def cut(text: str) -> str:
        first = max(start - _AROUND, 0)
        last = min(len(text) - end + _AROUND, first + _LONGEST_EXCERPT)
        return "…" * (first > 0) + public(text)[first:last] + "…" * (last < len(text))

    return cut(old), cut(new)


def _reasons(folder: Path) -> dict[tuple[str, str], str]:
    """The reasons that a release gives for its changes. `folder` may be inside the release, such as `original/`."""
    folder = folder.resolve()
    if not (release := next(filter(is_release, (folder, *folder.parents[:2])), None)):
        return {}
    changes, reasons = read_manifest(release).get("changes") or {}, dict[tuple[str, str], str]()
    for change in changes.get("relabelled", ()):
        reasons[change["id"], "spans"] = CAUSES.get(change["cause"], "")
    for change in changes.get("removed", ()):
        reasons[change["id"], "removed"] = left_out_because(change["reason"]) if "reason" in change else ""
    corrected = defaultdict[tuple[str, str], dict[str, None]](dict)
    for entry in InputFile(release / CORRECTIONS_FILE).json_entries() if (release / CORRECTIONS_FILE).is_file() else ():
        if not isinstance(entry, SetAside):
            for what in entry[1]["changed"]:
                corrected[entry[1]["id"], what][entry[1]["reason"]] = None
    return reasons | {key: "; ".join(given) for key, given in corrected.items()}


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

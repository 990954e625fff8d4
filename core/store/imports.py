"""What is remembered of imported files: their content, their layout, and the offsets that had to be repaired."""

import json
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from ..errors import BadFile
from ..output import to_json
from ..records import Example, Span
from ..workspace import Workspace

_UNFINISHED = "unfinished_import"


class DumpSite(NamedTuple):
    """The host of a Stack Exchange dump, if it is known. The importer yields this before the dump's threads."""

    host: str | None


class RepairedExample(NamedTuple):
    example: Example
    written: tuple[Span, ...]
    """The spans as the file has them, before the repair."""
    message: str


class ImportedFile(NamedTuple):
    number: int
    name: str
    """The path under which the file was first imported, unless it was renamed. It is its annotations' source."""
    edition: int
    is_again: bool
    """Whether the file was imported whole before. It may then fill empty fields, but replaces nothing."""


def next_edition(workspace: Workspace) -> int:
    """The edition for a new import. An edition is a number that is higher for each later import."""
    return workspace.revision("threads") + 1


def begin_import(workspace: Workspace, first_digest: str) -> int:
    """Return this import's edition. An import that was killed and is run again keeps the one that it had."""
    digest, edition = workspace.fact(_UNFINISHED) or (None, 0)
    if digest != first_digest:
        workspace.set_fact(_UNFINISHED, [first_digest, edition := next_edition(workspace)])
    return edition


def end_import(workspace: Workspace) -> None:
    if workspace.fact(_UNFINISHED):
        workspace.set_fact(_UNFINISHED, None)


def open_file(workspace: Workspace, digest: str, options: str, path: str, name: str, edition: int) -> ImportedFile:
    """Find or add the row for this content. A file that was changed and changed back is new: it is a correction."""
    same = "SELECT number, name, edition, finished, path FROM imported_files WHERE digest = ? AND options = ?"
    if known := workspace.row(f"{same} ORDER BY number DESC", digest, options):
        changed = "SELECT count(*) FROM imported_files WHERE path = ? AND number > ? AND digest != ?"
        if known.path != path or not workspace.count(changed, path, known.number, digest):
            first_name = known.name if PurePath(known.name).name == PurePath(name).name else name
            return ImportedFile(known.number, first_name, known.edition, bool(known.finished))
    workspace.insert("imported_files", digest=digest, options=options, path=path, name=name, edition=edition)
    return ImportedFile(workspace.count("SELECT last_insert_rowid()"), name, edition, False)


def finish_file(workspace: Workspace, file: ImportedFile, format: str | None, split: str | None, examples: int) -> None:
    finish = "UPDATE imported_files SET finished = 1, format = ?, split = ?, examples = ? WHERE number = ?"
    workspace.db.execute(finish, (format, split, examples, file.number))


def chosen_options(workspace: Workspace, digest: str) -> dict[str, Any] | None:
    """The options with which this content was last imported, if any were given."""
    query = "SELECT options FROM imported_files WHERE digest = ? AND finished AND options != '{}' ORDER BY number DESC"
    return json.loads(row.options) if (row := workspace.row(query, digest)) else None


def names_of(workspace: Workspace, path: str) -> set[str]:
    """Every name under which the file at this path was imported."""
    return {row.name for row in workspace.rows("SELECT name FROM imported_files WHERE path = ?", path)}


def note_site(workspace: Workspace, file: ImportedFile, host: str | None) -> None:
    """Store a dump's site, and correct its links if it had another before. Only the first dump may have none."""
    dumps = list(workspace.rows("SELECT * FROM imported_files WHERE site IS NOT NULL OR number = ?", file.number))
    this = next(dump for dump in dumps if dump.number == file.number)
    others = [dump for dump in dumps if dump.site is not None]
    if not host and others and not any(dump.digest == this.digest or dump.path == this.path for dump in others):
        raise BadFile(
            f"{this.name}: its site is unknown, so its posts cannot be told from those of {others[0].name}. "
            "Give the site's address, as in --url https://coffee.stackexchange.com."
        )
    for dump in others:
        if host and dump.digest == this.digest and dump.site not in ("", host):
            moved = {"old": f"https://{dump.site}/", "new": f"https://{host}/", "edition": dump.edition}
            for statement in (
                """UPDATE threads SET url = replace(url, :old, :new)
                WHERE number IN (SELECT thread FROM answers WHERE edition = :edition)""",
                "UPDATE answers SET author_url = replace(author_url, :old, :new) WHERE edition = :edition",
                """UPDATE items SET url = replace(url, :old, :new), author_url = replace(author_url, :old, :new)
                WHERE answer IN (SELECT number FROM answers WHERE edition = :edition)""",
            ):
                workspace.db.execute(statement, moved)
            workspace.touch("threads")
    keep = "UPDATE imported_files SET site = coalesce(?, site, '') WHERE digest = ?"
    workspace.db.execute(keep, (host, this.digest))


def note_repair(workspace: Workspace, item_id: str, written: Iterable[Span], message: str) -> None:
    """Record that the item's newest label was repaired, with its spans as the file had them."""
    spans = to_json([[span.start, span.end, span.text] for span in written])
    note = "INSERT OR REPLACE INTO repaired_labels SELECT max(number), ?, ? FROM labels WHERE item = ?"
    workspace.db.execute(note, (spans, message, item_id))


def repaired_labels(workspace: Workspace) -> Iterator[tuple[str, tuple[Span, ...], str]]:
    """Each item whose newest imported label was repaired, with its spans as the file had them and what was wrong."""
    query = """SELECT item, written, message FROM repaired_labels CROSS JOIN labels ON number = label
        WHERE number = (SELECT max(number) FROM labels AS own WHERE own.item = labels.item AND kind = 'imported')
        ORDER BY number"""
    for item, written, message in workspace.db.execute(query):
        yield item, tuple(Span(*span) for span in json.loads(written)), message


def original_files(workspace: Workspace) -> dict[str, tuple[str, str]]:
    """For each published split that came in another layout than ours: its format, and its largest file's name."""
    query = "SELECT split, format, name FROM imported_files WHERE format NOT NULL AND split NOT NULL ORDER BY examples"
    return {split: (format, PurePath(name).name) for split, format, name in workspace.db.execute(query)}

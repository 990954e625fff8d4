"""Annotations, in every version, under their annotators' pseudonyms."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from ..records import AnnotatedItem, Annotation, Item
from ..workspace import Workspace
from .items import ITEM_COLUMNS, check_storable
from .spans import pack_spans, unpack_spans


def pseudonyms(workspace: Workspace) -> dict[str, str]:
    """Each annotator's name with their pseudonym. Names are for the lead's terminal and go into no file."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators ORDER BY rowid"))


def excluded(workspace: Workspace) -> list[str]:
    """The pseudonyms of those whose work the recipe leaves out."""
    return [person[1] for person in pseudonyms(workspace).items() if workspace.recipe.agreement.excludes(*person)]


def pseudonym(workspace: Workspace, name: str) -> str:
    """This person's pseudonym, made on first use.

    A pseudonym that comes back stands for the same person. So does `user-ID` in an export of the campaign's own
    server, or work that is both pulled and imported would agree with itself.
    """
    known = """SELECT pseudonym FROM annotators WHERE name = ?1 OR pseudonym = ?1
        UNION ALL SELECT annotator FROM team WHERE 'user-' || account = ?1"""
    if row := workspace.db.execute(known, (name,)).fetchone():
        return row[0]
    made = f"A{workspace.count('SELECT count(*) FROM annotators') + 1:02}-{workspace.tag}"
    workspace.db.execute("INSERT INTO annotators VALUES (?, ?)", (name, made))
    return made


def add_annotation(workspace: Workspace, item: Item, annotation: Annotation, source: str) -> bool:
    """Store a version of someone's work on a stored item, keeping earlier ones. True unless it is known."""
    check_storable(annotation.annotator)
    spans = pack_spans(item.context, annotation.spans)
    key = (item.id, pseudonym(workspace, annotation.annotator))
    db = workspace.db
    versions = db.execute(
        "SELECT spans, flag, made_at FROM annotations WHERE item = ? AND annotator = ?", key
    ).fetchall()
    made_at = annotation.made_at
    if any(old[:2] == (spans, annotation.flag) and made_at in (None, old[2]) for old in versions):
        return False
    current = made_at is None or all((old[2] or "") <= made_at for old in versions)
    if current and versions:
        db.execute("UPDATE annotations SET current = 0 WHERE item = ? AND annotator = ?", key)
    db.execute(
        "INSERT INTO annotations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*key, spans, annotation.flag, annotation.seconds, made_at, annotation.prefilled, source, current),
    )
    workspace.touch("annotations")
    return True


def annotated_items(
    workspace: Workspace, states: tuple[str, ...] = ("selected", "imported")
) -> Iterator[AnnotatedItem]:
    """Each item that has annotations, in order of id, with their current versions."""
    rows = workspace.db.execute(
        f"""SELECT {ITEM_COLUMNS}, annotator, annotations.spans, flag, seconds, made_at, prefilled
        FROM annotations CROSS JOIN items ON items.id = annotations.item
        WHERE current AND state IN ({", ".join("?" * len(states))}) ORDER BY annotations.item, annotator""",
        states,
    )
    for _, group in groupby(rows, itemgetter(0)):
        group = list(group)
        item = Item(*group[0][:6])
        yield AnnotatedItem(
            item,
            tuple(
                Annotation(row[6], unpack_spans(item.context, row[7]), *row[8:11], prefilled=bool(row[11]))
                for row in group
            ),
        )

"""Annotations, in every version, under their annotators' pseudonyms."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from ..records import AnnotatedItem, Annotation, AnnotatorKind, Item, person_key
from ..workspace import Workspace
from .items import ITEM_COLUMNS, ITEM_FIELDS, check_storable
from .spans import pack_spans, unpack_spans


def pseudonyms(workspace: Workspace) -> dict[str, str]:
    """Each person's name with their pseudonym. Names are for the lead's terminal and go into no file."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'person' ORDER BY rowid"))


def model_names(workspace: Workspace) -> dict[str, str]:
    """Each model's name with what its annotations call it."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'model' ORDER BY rowid"))


def excluded(workspace: Workspace) -> list[str]:
    """The pseudonyms of those whose work the recipe leaves out."""
    return [person[1] for person in pseudonyms(workspace).items() if workspace.recipe.agreement.excludes(*person)]


def pseudonym(workspace: Workspace, name: str, kind: AnnotatorKind = "person") -> str:
    """This person's pseudonym, made on first use.

    A pseudonym that comes back stands for the same person. So does `user-ID` in an export of the campaign's own
    server, or work that is both pulled and imported would agree with itself.

    A model needs no pseudonym and keeps its name. A name that is once declared a model's stays one.
    """
    if row := _known(workspace, name):
        declare = "UPDATE annotators SET kind = 'model' WHERE pseudonym = ? AND kind = 'person'"
        if kind == "model" and workspace.db.execute(declare, row).rowcount:
            workspace.touch("annotations")
        return row[0]
    people = workspace.count("SELECT count(*) FROM annotators WHERE name != pseudonym")
    made = name if kind == "model" else f"A{people + 1:02}-{workspace.tag}"
    workspace.insert("annotators", name=name, pseudonym=made, kind=kind)
    return made


def _known(workspace: Workspace, name: str) -> tuple[str] | None:
    known = """SELECT pseudonym FROM annotators WHERE name IN (?1, ?2) OR pseudonym = ?1
        UNION ALL SELECT annotator FROM team WHERE 'user-' || account = ?2"""
    if row := workspace.db.execute(known, (name, person_key(name))).fetchone():
        return row
    # SQLite folds the case of plain letters only.
    unusual = workspace.rows("SELECT name, pseudonym FROM annotators WHERE name GLOB '*[^!-~]*'")
    return next(((one.pseudonym,) for one in unusual if person_key(one.name) == person_key(name)), None)


def add_annotation(workspace: Workspace, item: Item, annotation: Annotation, source: str) -> bool:
    """Store a version of someone's work on a stored item, keeping earlier ones. True unless it is known."""
    check_storable(annotation.annotator)
    spans = pack_spans(item.context, annotation.spans)
    key = (item.id, pseudonym(workspace, annotation.annotator, annotation.kind))
    db = workspace.db
    query = "SELECT spans, flag, made_at, source, current FROM annotations WHERE item = ? AND annotator = ?"
    versions, made_at = list(workspace.rows(query, *key)), annotation.made_at
    same = [old for old in versions if (old.spans, old.flag) == (spans, annotation.flag)]
    if made_at is not None:
        known = any(old.made_at == made_at for old in same)
    else:
        # With no time to go by, an earlier answer is a return to it, unless this is its old file coming again.
        rewritten = any(old.current and old.source == source for old in versions)
        known = any(old.current or old.made_at or (old.source == source and not rewritten) for old in same)
    if known:
        return False
    current = made_at is None or all((old.made_at or "") <= made_at for old in versions)
    if current and versions:
        db.execute("UPDATE annotations SET current = 0 WHERE item = ? AND annotator = ?", key)
    db.execute(
        """INSERT INTO annotations (item, annotator, spans, flag, seconds, made_at, prefilled, source, current)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (*key, spans, annotation.flag, annotation.seconds, made_at, annotation.prefilled, source, current),
    )
    workspace.touch("annotations")
    return True


def annotation_count(workspace: Workspace) -> int:
    """Of people's current annotations."""
    return workspace.count("SELECT count(*) FROM people_annotations WHERE current")


def annotated_items(
    workspace: Workspace, states: tuple[str, ...] = ("selected", "imported"), *, with_models: bool = False
) -> Iterator[AnnotatedItem]:
    """Each item that people have annotated, in order of id, with their current versions."""
    models = set(model_names(workspace).values())
    rows = workspace.db.execute(
        f"""SELECT annotator, spans, flag, seconds, made_at, prefilled, {ITEM_COLUMNS}
        FROM {"annotations" if with_models else "people_annotations"} AS marks CROSS JOIN items ON items.id = marks.item
        WHERE current AND state IN ({", ".join("?" * len(states))}) ORDER BY marks.item, annotator""",
        states,
    )
    first_of_item = -len(ITEM_FIELDS)
    for _, group in groupby(rows, itemgetter(first_of_item)):
        group = list(group)
        item = Item(*group[0][first_of_item:])
        yield AnnotatedItem(
            item,
            tuple(
                Annotation(
                    annotator,
                    unpack_spans(item.context, spans),
                    flag,
                    seconds,
                    made_at,
                    bool(prefilled),
                    "model" if annotator in models else "person",
                )
                for annotator, spans, flag, seconds, made_at, prefilled, *_ in group
            ),
        )

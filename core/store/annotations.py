"""Annotations, in every version, under their annotators' pseudonyms."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from ..records import AnnotatedItem, Annotation, AnnotatorKind, Item, person_key
from ..workspace import Workspace
from .items import ITEM_COLUMNS, ITEM_FIELDS, check_storable
from .spans import pack_spans, unpack_spans

_COLUMNS = "item, annotator, spans, flag, seconds, made_at, prefilled, guidelines, source, current"


def pseudonyms(workspace: Workspace) -> dict[str, str]:
    """Each person's name with their pseudonym. Names are for the lead's terminal and go into no file."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'person' ORDER BY rowid"))


def model_names(workspace: Workspace) -> dict[str, str]:
    """Each model's name with what its annotations call it."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'model' ORDER BY rowid"))


def excluded(workspace: Workspace) -> list[str]:
    """The pseudonyms of those whose work the recipe leaves out."""
    return [person[1] for person in pseudonyms(workspace).items() if workspace.recipe.agreement.excludes(*person)]


def pseudonym(workspace: Workspace, name: str) -> str:
    """This person's pseudonym, made on first use."""
    return _annotator(workspace, name, "person")[0]


def _annotator(workspace: Workspace, name: str, kind: AnnotatorKind) -> tuple[str, AnnotatorKind]:
    """The pseudonym and the kind of whoever has this name.

    A pseudonym that comes back stands for the same person. So does `user-ID` in an export of the campaign's own
    server, or work that is both pulled and imported would agree with itself.

    A model needs no pseudonym and keeps its name. A name that is once declared a model's stays one.
    """
    if known := _known(workspace, name):
        if kind == "model" and known[1] == "person":
            _declare_model(workspace, known[0])
            return known[0], kind
        return known
    people = workspace.count("SELECT count(*) FROM annotators WHERE name != pseudonym")
    made = name if kind == "model" else f"A{people + 1:02}-{workspace.tag}"
    workspace.insert("annotators", name=name, pseudonym=made, kind=kind)
    return made, kind


def _declare_model(workspace: Workspace, annotator: str) -> None:
    """What was taken for a person's annotations becomes a model's suggestions."""
    for statement in (
        "UPDATE annotators SET kind = 'model' WHERE pseudonym = ?",
        f"INSERT INTO suggestions ({_COLUMNS}) SELECT {_COLUMNS} FROM annotations WHERE annotator = ? ORDER BY number",
        "DELETE FROM annotations WHERE annotator = ?",
    ):
        workspace.db.execute(statement, (annotator,))
    workspace.touch("annotations")


def _known(workspace: Workspace, name: str) -> tuple[str, AnnotatorKind] | None:
    known = """SELECT pseudonym, kind FROM annotators WHERE name IN (?1, ?2) OR pseudonym = ?1
        UNION ALL SELECT annotator, 'person' FROM team WHERE 'user-' || account = ?2"""
    if row := workspace.db.execute(known, (name, person_key(name))).fetchone():
        return row
    # SQLite folds the case of plain letters only.
    unusual = workspace.rows("SELECT name, pseudonym, kind FROM annotators WHERE name GLOB '*[^!-~]*'")
    return next(((one.pseudonym, one.kind) for one in unusual if person_key(one.name) == person_key(name)), None)


def add_annotation(workspace: Workspace, item: Item, annotation: Annotation, source: str) -> bool:
    """Store a version of someone's work on a stored item, keeping earlier ones. True unless it is known.

    A model's marks go among the suggestions.
    """
    check_storable(annotation.annotator)
    spans = pack_spans(item.context, annotation.spans)
    annotator, kind = _annotator(workspace, annotation.annotator, annotation.kind)
    db, table = workspace.db, "annotations" if kind == "person" else "suggestions"
    query = "SELECT number, spans, flag, made_at, source, current FROM all_marks WHERE item = ? AND annotator = ?"
    versions, made_at = list(workspace.rows(query, item.id, annotator)), annotation.made_at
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
        db.executemany(f"UPDATE {table} SET current = 0 WHERE number = ?", [(old.number,) for old in versions])
    how = (annotation.flag, annotation.seconds, made_at, annotation.prefilled, annotation.guidelines)
    db.execute(
        f"INSERT INTO {table} ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (item.id, annotator, spans, *how, source, current),
    )
    workspace.touch("annotations")
    return True


def annotation_count(workspace: Workspace) -> int:
    """Of people's current annotations."""
    return workspace.count("SELECT count(*) FROM annotations WHERE current")


def annotated_items(
    workspace: Workspace, states: tuple[str, ...] = ("selected", "imported"), *, with_models: bool = False
) -> Iterator[AnnotatedItem]:
    """Each item that people have annotated, in order of id, with their current versions."""
    models = set(model_names(workspace).values())
    rows = workspace.db.execute(
        f"""SELECT annotator, spans, flag, seconds, made_at, prefilled, guidelines, {ITEM_COLUMNS}
        FROM {"all_marks" if with_models else "annotations"} AS marks CROSS JOIN items ON items.id = marks.item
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
                    guidelines,
                )
                for annotator, spans, flag, seconds, made_at, prefilled, guidelines, *_ in group
            ),
        )

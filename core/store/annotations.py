"""Stored annotations, in every version, and their annotators: names, pseudonyms, and whether each is a model."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ..output import to_json
from ..records import AnnotatedItem, Annotation, AnnotatorKind, Item, person_key
from ..workspace import Workspace
from .items import ITEM_COLUMNS, ITEM_FIELDS, check_storable
from .spans import pack_spans, unpack_spans

MARK_COLUMNS = "item, annotator, spans, flag, seconds, made_at, prefilled, guidelines, source, current"
"""The columns that the tables `annotations` (by people) and `suggestions` (by models) share."""

IS_VOID = """(:failed_checkers NOT NULL AND prefilled AND flag IS NULL AND source = 'Label Studio'
    AND annotator IN (SELECT value FROM json_each(:failed_checkers)))"""
"""SQL: the annotation is a check of a model's spans by one of the `failed_checkers`. Imported checks are never void."""
COUNTS = f"current AND annotator NOT IN (SELECT value FROM json_each(:excluded)) AND NOT {IS_VOID}"
"""SQL: the annotation counts towards its item. `left_out_people` gives the parameters of these conditions."""
DECISION_COUNTS = "(reviewer IS NULL OR reviewer NOT IN (SELECT value FROM json_each(:void_reviewers)))"
"""SQL: the row of `reviews`, `labels` or `audit_items` is by none of the `void_reviewers`."""

_TABLES = {"person": "annotations", "model": "suggestions"}
_ACCOUNT = re.compile(r"user-\d+")


class Annotators:
    """Looks up and registers annotators. It caches them, so use it only while nobody else writes."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._met: dict[str, tuple[str, AnnotatorKind]] = {}

    def identify(self, name: str, kind: AnnotatorKind) -> tuple[str, AnnotatorKind]:
        """The pseudonym and the kind of the annotator with this name, who is registered if new.

        A pseudonym given as a name means the same person. So does `user-ID` in an export of the campaign's own server;
        otherwise work that is both pulled and imported would count as two people's.

        A model needs no pseudonym and keeps its name. A name that was once declared a model's stays a model's.
        """
        known = self._met.get(name) or self._stored(name) or self._new(name, kind)
        if kind == "model" and known[1] == "person":
            self._declare_model(known[0])
            known = known[0], kind
        self._met[name] = known
        return known

    def _stored(self, name: str) -> tuple[str, AnnotatorKind] | None:
        query = """SELECT pseudonym, kind FROM annotators WHERE name IN (?1, ?2) OR pseudonym = ?1
            UNION ALL SELECT annotator, 'person' FROM team WHERE 'user-' || account = ?2"""
        row = self.workspace.db.execute(query, (name, person_key(name))).fetchone()
        if not row and (spelling := self._spellings.get(person_key(name))):
            row = self.workspace.db.execute(query, (spelling, spelling)).fetchone()
        return row

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each stored name under its `person_key`. SQLite folds the case of plain letters only."""
        return {person_key(name): name for (name,) in self.workspace.db.execute("SELECT name FROM annotators")}

    @cached_property
    def _numbers(self) -> Iterator[int]:
        return count(self.workspace.count("SELECT count(*) FROM annotators WHERE name != pseudonym") + 1)

    def _new(self, name: str, kind: AnnotatorKind) -> tuple[str, AnnotatorKind]:
        made = name if kind == "model" else f"A{next(self._numbers):02}-{self.workspace.tag}"
        self.workspace.insert("annotators", name=name, pseudonym=made, kind=kind)
        self._spellings[person_key(name)] = name
        return made, kind

    def _declare_model(self, annotator: str) -> None:
        """Mark a supposed person as a model, and move their annotations to the suggestions."""
        for statement in (
            "UPDATE annotators SET kind = 'model' WHERE pseudonym = ?",
            f"""INSERT INTO suggestions ({MARK_COLUMNS})
            SELECT {MARK_COLUMNS} FROM annotations WHERE annotator = ? ORDER BY number""",
            "DELETE FROM annotations WHERE annotator = ?",
        ):
            self.workspace.db.execute(statement, (annotator,))
        self._met.clear()
        self.workspace.touch("annotations")


def pseudonyms(workspace: Workspace) -> dict[str, str]:
    """Each person's name with their pseudonym. Names are for the lead's terminal and go into no file."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'person' ORDER BY rowid"))


def model_names(workspace: Workspace) -> dict[str, str]:
    """Each model's name, with the name under which its marks are stored."""
    return dict(workspace.db.execute("SELECT name, pseudonym FROM annotators WHERE kind = 'model' ORDER BY rowid"))


def excluded(workspace: Workspace) -> list[str]:
    """The pseudonyms of the people whose work the recipe leaves out."""
    settings = workspace.recipe.agreement
    people = pseudonyms(workspace).items() if settings.exclude else ()  # It is asked for each item, and mostly empty.
    return [person[1] for person in people if settings.excludes(*person)]


def _failed_on_gold(workspace: Workspace) -> list[Any]:
    """The `annotator` and `state` of each member who failed the test, or is paused for their gold score."""
    query = "SELECT annotator, state FROM team WHERE ? AND (paused_by = 'gold' OR test_result = 'failed') ORDER BY 1"
    return list(workspace.rows(query, workspace.recipe.annotate.has_test))


def failed_checkers(workspace: Workspace) -> list[str]:
    """Under `spans_from = "model"`, the pseudonyms of those who failed on gold."""
    is_checking = workspace.recipe.annotate.spans_from == "model"
    return [member.annotator for member in _failed_on_gold(workspace)] if is_checking else []


def void_reviewers(workspace: Workspace) -> list[str]:
    """The pseudonyms of those whose decisions do not count: the excluded, and those who failed on gold.

    Someone who was invited only to review is not judged by gold.
    """
    failed = (member.annotator for member in _failed_on_gold(workspace) if member.state != "reviewer")
    return sorted({*excluded(workspace), *failed})


def left_out_people(workspace: Workspace) -> dict[str, Any]:
    void = {"failed_checkers": failed_checkers(workspace), "void_reviewers": void_reviewers(workspace)}
    return {"excluded": to_json(excluded(workspace))} | {
        key: to_json(who) if who else None for key, who in void.items()
    }


def pseudonym(workspace: Workspace, name: str) -> str:
    """This person's pseudonym, which is created on first use."""
    return Annotators(workspace).identify(name, "person")[0]


def add_annotation(workspace: Workspace, item: Item, annotation: Annotation, source: str) -> bool:
    """Store a version of someone's work on a stored item, keeping earlier ones. True if the version is new.

    A model's marks are stored as suggestions.
    """
    return bool(AnnotationWriter(workspace).add([PackedMarks.of(AnnotatedItem(item, (annotation,)))], source))


class Mark(NamedTuple):
    """An annotation as it is stored."""

    annotator: str
    spans: str
    flag: str | None = None
    seconds: float | None = None
    made_at: str | None = None
    prefilled: int = 0
    guidelines: str | None = None
    kind: AnnotatorKind = "person"


class PackedMarks(NamedTuple):
    """An annotated item in the form that is stored. A large file is read into these without making any `Span`."""

    item: Item
    marks: list[Mark]

    @classmethod
    def of(cls, annotated: AnnotatedItem) -> "PackedMarks":
        marks = []
        for one in annotated.annotations:
            check_storable(one.annotator, one.guidelines)
            how = (one.flag, one.seconds, one.made_at, int(one.prefilled), one.guidelines)
            marks.append(Mark(one.annotator, pack_spans(annotated.item.context, one.spans), *how, one.kind))
        return cls(annotated.item, marks)


class AnnotationWriter:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._annotators = Annotators(workspace)

    def add(self, records: Sequence[PackedMarks], source: str) -> int:
        """Store the versions that are new, and count them. Their items must be stored already."""
        names: dict[tuple[str, AnnotatorKind], None] = {
            (mark.annotator, mark.kind): None for record in records for mark in record.marks
        }
        for name, kind in names:  # Register all first, since a later mark may declare a name a model's.
            self._annotators.identify(name, kind)
        known = {name: self._annotators.identify(name, kind) for name, kind in names}
        # A version is compared with the stored ones, so a second one for an item goes into a later batch.
        batches: defaultdict[int, list[PackedMarks]] = defaultdict(list)
        seen: Counter[str] = Counter()
        for record in records:
            has_repeat = len({known[mark.annotator] for mark in record.marks}) < len(record.marks)
            for part in [PackedMarks(record.item, [mark]) for mark in record.marks] if has_repeat else [record]:
                batches[seen[record.item.id]].append(part)
                seen[record.item.id] += 1
        return sum(self._add_batch(batch, known, source) for batch in batches.values())

    def _add_batch(self, batch: list[PackedMarks], known: dict[str, tuple[str, AnnotatorKind]], source: str) -> int:
        stored: defaultdict[str, list[Any]] = defaultdict(list)
        query = "SELECT * FROM all_marks WHERE item IN (SELECT value FROM json_each(?))"
        for version in self.workspace.rows(query, json.dumps([record.item.id for record in batch])):
            stored[version.item].append(version)
        rows: defaultdict[AnnotatorKind, list[tuple[Any, ...]]] = defaultdict(list)
        for item, marks in batch:
            for mark in marks:
                annotator, kind = known[mark.annotator]
                current = self._compare(stored[item.id], annotator, kind, mark, source) if item.id in stored else True
                if current is not None:
                    rows[kind].append((item.id, annotator, *mark[1:7], source, int(current)))
        for kind, found in rows.items():
            columns = zip(MARK_COLUMNS.split(", "), zip(*found, strict=True), strict=True)
            self.workspace.insert_columns(_TABLES[kind], dict(columns))
        if rows:
            self.workspace.touch("annotations")
        return sum(map(len, rows.values()))

    def _compare(self, others: list[Any], annotator: str, kind: AnnotatorKind, mark: Mark, source: str) -> bool | None:
        """True if the mark replaces its annotator's stored version, False if it is older, and None if a repeat."""
        versions = [old for old in others if old.annotator == annotator]
        same = [old for old in versions if (old.spans, old.flag) == (mark.spans, mark.flag)]
        if mark.made_at is not None:
            known = any(old.made_at == mark.made_at for old in same) or self._is_under_other_name(others, mark)
        else:
            # Without times, an earlier answer that comes again is a change back, unless it is from the same old file.
            rewritten = any(old.current and old.source == source for old in versions)
            known = any(old.current or old.made_at or (old.source == source and not rewritten) for old in same)
        if known:
            return None
        current = mark.made_at is None or all((old.made_at or "") <= mark.made_at for old in versions)
        if current and versions:
            retire = f"UPDATE {_TABLES[kind]} SET current = 0 WHERE number = ?"
            self.workspace.db.executemany(retire, [(old.number,) for old in versions])
        return current

    def _is_under_other_name(self, others: list[Any], mark: Mark) -> bool:
        """Whether the mark is stored under another name: Label Studio exports an address or only `user-ID`."""
        for old in others:
            if mark.seconds and (old.made_at, old.seconds, old.spans) == (mark.made_at, mark.seconds, mark.spans):
                name = self.workspace.row("SELECT name FROM annotators WHERE pseudonym = ?", old.annotator).name
                if bool(_ACCOUNT.fullmatch(name)) != bool(_ACCOUNT.fullmatch(mark.annotator)):
                    return True
        return False


def annotation_count(workspace: Workspace) -> int:
    """The number of people's current annotations."""
    return workspace.count("SELECT count(*) FROM annotations WHERE current")


def item_versions(workspace: Workspace, item_id: str) -> list[Any]:
    """Every version of every annotation of the item, as stored, with its annotator's `kind`."""
    return list(workspace.rows("SELECT * FROM all_marks WHERE item = ? ORDER BY annotator, number", item_id))


def void_checks(workspace: Workspace, item_id: str) -> set[str]:
    """The pseudonyms of those whose check of the item is void."""
    query = f"SELECT annotator FROM annotations WHERE item = :item AND current AND {IS_VOID}"
    return {row.annotator for row in workspace.rows(query, item=item_id, **left_out_people(workspace))}


def counted_marks(workspace: Workspace, item_id: str) -> list[Mark]:
    """The item's annotations that count, as stored."""
    query = f"SELECT annotator, spans, flag FROM annotations WHERE item = :item AND {COUNTS}"
    return [Mark(*row) for row in workspace.db.execute(query, left_out_people(workspace) | {"item": item_id})]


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
        marks = []
        for name, packed, flag, seconds, made_at, prefilled, guidelines, *_ in group:
            spans, kind = unpack_spans(item.context, packed), "model" if name in models else "person"
            marks.append(Annotation(name, spans, flag, seconds, made_at, bool(prefilled), kind, guidelines))
        yield AnnotatedItem(item, tuple(marks))

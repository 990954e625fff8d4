"""Who is who among annotators: their names, their pseudonyms, and whether they are people or models."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

from ..records import AnnotatorKind, person_key
from ..workspace import Workspace

MARK_COLUMNS = "item, annotator, spans, flag, seconds, made_at, prefilled, guidelines, source, current"
"""Those that people's annotations and models' suggestions share."""


class Annotators:
    """It remembers those that it has met, so use one only while nobody else writes."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._met: dict[str, tuple[str, AnnotatorKind]] = {}

    def identify(self, name: str, kind: AnnotatorKind) -> tuple[str, AnnotatorKind]:
        """The pseudonym and the kind of whoever has this name.

        A pseudonym that comes back stands for the same person. So does `user-ID` in an export of the campaign's own
        server, or work that is both pulled and imported would agree with itself.

        A model needs no pseudonym and keeps its name. A name that is once declared a model's stays one.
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
        """What was taken for a person's annotations becomes a model's suggestions."""
        for statement in (
            "UPDATE annotators SET kind = 'model' WHERE pseudonym = ?",
            f"""INSERT INTO suggestions ({MARK_COLUMNS})
            SELECT {MARK_COLUMNS} FROM annotations WHERE annotator = ? ORDER BY number""",
            "DELETE FROM annotations WHERE annotator = ?",
        ):
            self.workspace.db.execute(statement, (annotator,))
        self._met.clear()
        self.workspace.touch("annotations")

"""The stage that pairs questions with passages. Each question becomes a thread, and its passages become its answers.

Selection then makes items of them, as of any other thread. Heavy libraries are imported only when it has to run.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from ...core.errors import SpanmillError
from ...core.funnel import Step
from ...core.output import plural
from ...core.plug_ins import load_plug_ins
from ...core.privacy import mask
from ...core.progress import SILENT, Progress
from ...core.records import Answer, Item
from ...core.store.answers import worked_on
from ...core.store.item_state import FAILED, READY, item_states
from ...core.store.items import item_count
from ...core.store.threads import add_threads
from ...core.workspace import Workspace
from ..documents.questions import (
    PEOPLE,
    Question,
    model_written,
    question_count,
    question_id,
    stored_questions,
    stored_rankings,
)
from ..documents.store import REVISION, Passage, find_document, passage_count, stored_passages

Retriever = Callable[[Sequence[Passage], Sequence[str], int], Iterable[Iterable[Passage]]]
"""A function of all passages, the questions and a limit. It returns each question's best passages, best first."""

ENTRY_POINT_GROUP = "spanmill.retrievers"
METHOD_VERSION = 1
MOST_PASSAGES = 100
"""The most passages for one question, where max_per_question sets no limit."""
GIVEN = "given"
"""The pairing method of a question whose passages were imported, or that a model wrote for a passage."""
UNPAIRED = ("no_passage", "rarely_asked")
_COPIES = 3
"""BM25 is asked for this many times the limit, since one text may stand in several documents."""


class _Location(NamedTuple):
    """Where a passage is in its document. Answers and items have fields with the same names."""

    document: str
    document_start: int | None
    """None if the passage's text is no longer in the document."""
    document_page: int | None
    headings: str | None

    @classmethod
    def of(cls, record: Any) -> "_Location":
        return cls(record.document, record.document_start, record.document_page, record.headings)


def _fingerprint(workspace: Workspace) -> list[Any]:
    settings = workspace.recipe.documents
    used = settings.retriever, settings.min_match, settings.min_asked, workspace.recipe.select.max_per_question
    return [METHOD_VERSION, workspace.revision(REVISION), *used]


def is_current(workspace: Workspace) -> bool:
    return not workspace.revision(REVISION) or workspace.fact("pairing.basis") == _fingerprint(workspace)


def lacking_input(workspace: Workspace) -> str | None:
    """What to import next, in a workspace that is meant for documents and has nothing to work on yet."""
    if workspace.recipe.recipe != "documents" or item_count(workspace):
        return None
    if not passage_count(workspace):
        return "Waiting for documents: `build-dataset import FOLDER` takes them."
    if not question_count(workspace):
        return (
            "Waiting for questions: `build-dataset import FILE --as questions` takes yours, and "
            "`build-dataset documents write-questions` asks a language model for some."
        )
    return None


def passage_limit(workspace: Workspace) -> int:
    return workspace.recipe.select.max_per_question or MOST_PASSAGES


def pair(workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT) -> None:
    """Bring the pairs up to date, wholly or not at all."""
    passages, questions = list(stored_passages(workspace)), stored_questions(workspace)
    settings, limit = workspace.recipe.documents, passage_limit(workspace)
    by_id = {passage.id: passage for passage in reversed(passages)}
    found: dict[str, list[Passage]] = {}
    rare = {id for id, each in questions.items() if each.asked < settings.min_asked} - model_written(workspace)
    methods = dict.fromkeys(rare, "rarely_asked")
    for id, ranking in stored_rankings(workspace).items():
        standing = [by_id[passage] for passage in ranking if passage in by_id]
        if id in questions and id not in methods and (standing or not ranking):
            found[id], methods[id] = standing[:limit], GIVEN
    if asked := [id for id in questions if id not in methods]:
        retriever = _retriever(workspace, executor, progress)
        results = retrieve(retriever, passages, [questions[id].text for id in asked], limit)
        for id, best in zip(asked, progress.track("Pairing questions", results, len(asked)), strict=True):
            found[id], methods[id] = best, settings.retriever
    methods |= {id: "no_passage" for id, best in found.items() if not best}
    with workspace.transaction() as db:
        _store_pairs(workspace, questions, found, passages)
        db.executemany("UPDATE questions SET pairing = ?2 WHERE id = ?1 AND pairing IS NOT ?2", methods.items())
        workspace.set_fact("pairing.basis", _fingerprint(workspace))


def retrieve(
    retriever: Retriever, passages: Sequence[Passage], questions: Sequence[str], limit: int
) -> Iterator[list[Passage]]:
    """Run a retriever and check its results. A text that it returns several times is kept once."""
    known, given = {passage.id for passage in passages}, 0
    for results in islice(retriever(passages, questions, limit), len(questions)) if passages else [()] * len(questions):
        best: dict[str, Passage] = {}
        for passage in results:
            if not isinstance(passage, Passage) or passage.id not in known:
                raise SpanmillError(f"The retriever gave {str(passage)[:60]!r}. Let it give the passages that it got.")
            best.setdefault(passage.id, passage)
        given += 1
        yield list(best.values())[:limit]
    if given < len(questions):
        raise SpanmillError(f"The retriever gave {given:,} lists for {len(questions):,} questions. Give one for each.")


def _retriever(workspace: Workspace, executor: Executor | None, progress: Progress) -> Retriever:
    settings = workspace.recipe.documents

    def bm25(passages: Sequence[Passage], questions: Sequence[str], limit: int) -> Iterator[Iterable[Passage]]:
        from .bm25 import Bm25

        index = Bm25(list(passages), executor, progress)
        return (index.search(question, _COPIES * limit, settings.min_match) for question in questions)

    if settings.retriever == "bm25":
        return bm25
    if settings.retriever not in (plug_ins := load_plug_ins(ENTRY_POINT_GROUP, "retriever")):
        raise SpanmillError(
            f"No retriever is called {settings.retriever!r}. Under [documents] in spanmill.toml, choose one of: "
            f"{', '.join(['bm25', *plug_ins])}."
        )
    return plug_ins[settings.retriever]


def _store_pairs(
    workspace: Workspace, questions: dict[str, Question], found: dict[str, list[Passage]], passages: list[Passage]
) -> None:
    """Store pairs as answers. One no longer found is superseded, unless annotators have it and its text remains."""
    new = {id: {passage.id: passage for passage in best} for id, best in found.items()}
    handed_out = set(worked_on(workspace, handed_out=True).values())
    locate = _locator(workspace, passages)
    query = """SELECT questions.id AS question, answers.* FROM questions
        CROSS JOIN threads ON threads.id = questions.thread CROSS JOIN answers ON answers.thread = threads.number
        ORDER BY answers.document"""
    changes = []
    for answer in list(workspace.rows(query)):
        place = locate(answer.key, answer.text, was := _Location.of(answer))
        is_paired = new.get(answer.question, {}).pop(answer.key, None) is not None
        is_kept = answer.number in handed_out and answer.question in questions and place.document_start is not None
        superseded = not (is_paired or is_kept)
        if (place, superseded) != (was, answer.superseded):
            changes.append((answer.number, superseded, *place))
    assigned = f"({', '.join(_Location._fields)}) = (?3, ?4, ?5, ?6)"
    workspace.db.executemany(f"UPDATE answers SET superseded = ?2, {assigned} WHERE number = ?1", changes)
    workspace.db.executemany(f"UPDATE items SET {assigned} WHERE answer = ?1", changes)
    if changes:
        workspace.touch("threads")
        workspace.touch("items")
    threads = (replace(questions[id].thread(), answers=tuple(map(_answer, best.values()))) for id, best in new.items())
    add_threads(workspace, (thread for thread in threads if thread.answers))


def _answer(passage: Passage) -> Answer:
    return Answer(passage.text, key=passage.id, **_Location.of(passage)._asdict())


def _locator(workspace: Workspace, passages: list[Passage]) -> Callable[[str, str, _Location], _Location]:
    """A function that takes an earlier passage's id, text and location, and returns its location today."""
    document_named, copies = lru_cache(maxsize=4)(partial(find_document, workspace)), defaultdict(list)
    for passage in passages:
        copies[passage.id].append(passage)

    def locate(id: str, text: str, was: _Location) -> _Location:
        def distance(copy: Passage) -> tuple[bool, int]:
            return copy.document != was.document, abs(copy.document_start - (was.document_start or 0))

        if id in copies:
            return _Location.of(min(copies[id], key=distance))
        if (document := document_named(was.document)) and (start := document.text.find(text)) >= 0:
            return was._replace(document_start=start, document_page=document.page_at(start))
        return was._replace(document_start=None, document_page=None)

    return locate


def funnel(workspace: Workspace) -> list[Step]:
    """The stored passages, and what the latest pairing made of the questions."""
    if not workspace.revision(REVISION):
        return []
    query = """SELECT coalesce(pairing, ''), count(*) FROM questions
        WHERE id IN (SELECT question FROM question_counts) GROUP BY 1"""
    counts, passages = Counter(dict(workspace.db.execute(query))), passage_count(workspace)
    dropped = {reason: counts.pop(reason) for reason in UNPAIRED if reason in counts}
    waiting = {"select": counts.pop("")} if "" in counts else {}
    given = {GIVEN: counts[GIVEN]} if counts[GIVEN] else {}
    return [
        Step("passages", "passages", passages, passages),
        Step("pairing", "questions", question_count(workspace), counts.total(), dropped, waiting, given),
    ]


QuestionState = Literal["answered", "waiting", "no_passage", "no_answer", "rarely_asked", "not_selected"]
UNANSWERED: tuple[QuestionState, ...] = ("no_passage", "no_answer")
"""The states of a question for which no passage was found, or people found no answer in any."""
_WITHOUT_ANSWER = {"unanswerable", "bad_context", "rejected_by_adjudicator", "context_not_chosen"}


class QuestionOutcome(NamedTuple):
    id: str
    question: str
    asked: int
    origin: str
    items: int
    state: QuestionState


def question_outcomes(workspace: Workspace) -> list[QuestionOutcome]:
    """What came of each question, the most asked first. An item counts only while its text is in a document."""
    states, by_question = dict(item_states(workspace)), defaultdict[str, list[str]](list)
    query = """SELECT questions.id, items.id FROM questions CROSS JOIN threads ON threads.id = questions.thread
        CROSS JOIN answers ON answers.thread = threads.number CROSS JOIN items ON items.answer = answers.number
        WHERE items.state != 'retired' AND answers.document_start IS NOT NULL"""
    for question, item in workspace.db.execute(query):
        by_question[question].append(states[item])
    pairings = dict(workspace.db.execute("SELECT id, pairing FROM questions"))
    return [
        QuestionOutcome(id, *question, len(by_question[id]), _state(by_question[id], pairings[id]))
        for id, question in stored_questions(workspace).items()
    ]


def _state(item_states: list[str], pairing: str | None) -> QuestionState:
    if not item_states:
        return pairing if pairing == "no_passage" or pairing == "rarely_asked" else "not_selected"
    if any(state in (*READY, *FAILED, "gold") for state in item_states):
        return "answered"
    return "no_answer" if _WITHOUT_ANSWER.issuperset(item_states) else "waiting"


_STORIES: dict[QuestionState, str] = {
    "answered": "people found an answer to it",
    "waiting": "its items wait for people",
    "no_passage": "no passage was found for it",
    "no_answer": "people found no answer in its passages",
    "rarely_asked": "it was asked less often than min_asked under [documents]",
    "not_selected": "it has no item, since it is new or selection dropped its passages",
}


def story(workspace: Workspace, key: str) -> Iterator[str]:
    """What `explain` says of the document with this name, or of the question with this id or text."""
    if not workspace.revision(REVISION):
        return
    if key and (passages := list(stored_passages(workspace, key))):
        yield f"Document {key}, with {plural(len(passages), 'passage')}. `build-dataset documents passages` shows them."
    if workspace.row("SELECT 1 FROM questions WHERE id IN (?, ?)", *(ids := (key, question_id(mask(key))))):
        for each in (each for each in question_outcomes(workspace) if each.id in ids):
            source = f"asked {plural(each.asked, 'time')}" if each.origin == PEOPLE else f"written by {each.origin}"
            yield f"Question {each.id}, {source}: {_STORIES[each.state]}."


def place_of(item: Item) -> str:
    """What `explain` says of an item's location in its document."""
    page = f", page {item.document_page}" if item.document_page else ""
    start = "at no known place" if item.document_start is None else f"at character {item.document_start:,}"
    return f"Document: {item.document}{page}, {start}"

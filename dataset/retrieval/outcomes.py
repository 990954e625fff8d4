"""What came of each question: its items, and whether any of them answers it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...core.output import plural
from ...core.privacy import mask
from ...core.records import Item
from ...core.store.item_state import FAILED, READY, item_states
from ...core.workspace import Workspace
from ..documents.questions import PEOPLE, question_id, stored_questions
from ..documents.store import REVISION, stored_passages

State = Literal["answered", "waiting", "no_passage", "no_answer", "rarely_asked", "not_selected"]
UNANSWERED: tuple[State, ...] = ("no_passage", "no_answer")
"""No passage was found for it, or people found no answer in any."""
_WITHOUT_ANSWER = {"unanswerable", "bad_context", "rejected_by_adjudicator", "context_not_chosen"}


class QuestionOutcome(NamedTuple):
    id: str
    question: str
    asked: int
    origin: str
    items: int
    state: State


def question_outcomes(workspace: Workspace) -> list[QuestionOutcome]:
    """The most asked first. An item counts only while its text stands in the documents."""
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


def _state(item_states: list[str], pairing: str | None) -> State:
    if not item_states:
        return pairing if pairing == "no_passage" or pairing == "rarely_asked" else "not_selected"
    if any(state in (*READY, *FAILED, "gold") for state in item_states):
        return "answered"
    return "no_answer" if _WITHOUT_ANSWER.issuperset(item_states) else "waiting"


_STORIES: dict[State, str] = {
    "answered": "people found an answer to it",
    "waiting": "its items wait for people",
    "no_passage": "no passage was found for it",
    "no_answer": "people found no answer in its passages",
    "rarely_asked": "it was asked less often than min_asked under [documents]",
    "not_selected": "it has no item, since it is new or selection dropped its passages",
}


def story(workspace: Workspace, key: str) -> Iterator[str]:
    """For `explain`: of the document with this name, or of the question with this id or in these words."""
    if not workspace.revision(REVISION):
        return
    if key and (passages := list(stored_passages(workspace, key))):
        yield f"Document {key}, with {plural(len(passages), 'passage')}. `build-dataset documents passages` shows them."
    if workspace.row("SELECT 1 FROM questions WHERE id IN (?, ?)", *(ids := (key, question_id(mask(key))))):
        for each in (each for each in question_outcomes(workspace) if each.id in ids):
            source = f"asked {plural(each.asked, 'time')}" if each.origin == PEOPLE else f"written by {each.origin}"
            yield f"Question {each.id}, {source}: {_STORIES[each.state]}."


def place_of(item: Item) -> str:
    """For `explain`: where an item's context stands in its document."""
    page = f", page {item.document_page}" if item.document_page else ""
    start = "at no known place" if item.document_start is None else f"at character {item.document_start:,}"
    return f"Document: {item.document}{page}, {start}"

"""What came of each question: its items, and whether any of them answers it."""

from collections import defaultdict
from typing import Literal, NamedTuple

from ...core.store.item_state import FAILED, READY, item_states
from ...core.workspace import Workspace
from ..documents.questions import stored_questions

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

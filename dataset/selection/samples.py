"""Samples of what selection kept and dropped. Their personal details are masked, if the recipe masks them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import SpanmillError
from ...core.privacy import public
from ...core.store.answers import find_answer
from ...core.store.decisions import Decision, item_of, sampled_decisions
from ...core.workspace import Workspace
from .account import selection_funnel, shown_cues, shown_score, why_it_stays
from .record import latest_selection
from .wording import KEPT, REASONS


@dataclass(frozen=True)
class Sample:
    """One answer, and what selection did with it."""

    reason: str
    """`kept`, or why it was dropped."""
    score: float | None
    question: str
    answer: str
    likes: int | None
    subject: str | None
    url: str | None
    cues: tuple[str, ...]
    """What raised or lowered its score, the largest first, and then the starting weight."""
    id: str
    """The item's id if it was kept, and otherwise the answer's. `explain` takes either."""
    preferred: str | None
    """Of a copy, the id of the answer that was preferred."""
    note: str | None = None
    """Why it was kept, where its score alone would not have done that."""
    description: str | None = None
    """The question's body."""

    @property
    def facts(self) -> list[str]:
        """What a heading above it would say."""
        facts = [
            self.score is not None and f"score {shown_score(self.score)}",
            self.likes is not None and f"likes {self.likes:,}",
            self.subject and f"subject {self.subject}",
            self.preferred and f"copy of {self.preferred}",
            self.id,
            self.note,
        ]
        return [fact for fact in facts if fact]


def reason_counts(workspace: Workspace) -> dict[str, int]:
    """How many answers were kept, and how many were dropped for each reason, in the funnel's order."""
    steps = selection_funnel(workspace)[2:]
    dropped = sum((Counter(step.dropped) for step in steps), Counter[str]())
    return {KEPT: steps[-1].kept, **dropped} if steps else {}


def samples(workspace: Workspace, size: int, reason: str | None = None, search: str = "") -> list[Sample]:
    """Up to `size` answers for each reason, or for this one, whose question or text holds `search`."""
    counts = reason_counts(workspace)
    if size < 1:
        raise SpanmillError(f"A sample of {size} would be empty. Ask for 1 or more.")
    if reason is not None:
        reason = reason.strip().lower()
        if reason not in (KEPT, *counts, *REASONS):
            raise SpanmillError(f"No reason is called {reason!r}. Choose one of: {', '.join(counts or [KEPT])}.")
    size = min(size, sum(counts.values()))
    chosen = (
        sampled_decisions(workspace, None if name == KEPT else name, size, search)
        for name in ([reason] if reason else counts)
    )
    return describe(workspace, [decision for decisions in chosen for decision in decisions])


def describe(workspace: Workspace, decisions: Sequence[Decision]) -> list[Sample]:
    if not decisions or (record := latest_selection(workspace)) is None:
        return []
    answers = [find_answer(workspace, decision.answer) for decision in decisions]
    cues = shown_cues(workspace, record, decisions, answers)
    mask = workspace.recipe.privacy.mask
    return [
        Sample(
            reason=decision.reason or KEPT,
            score=decision.score,
            question=public(answer.question, mask),
            answer=public(answer.text, mask),
            likes=answer.likes,
            subject=public(answer.subject, mask),
            url=public(answer.url, mask),
            cues=tuple(its_cues),
            id=(not decision.reason and item_of(workspace, answer.number)) or answer.id,
            preferred=find_answer(workspace, decision.winner).id if decision.winner else None,
            note=why_it_stays(record, decision),
            description=public(answer.description, mask),
        )
        for decision, answer, its_cues in zip(decisions, answers, cues, strict=True)
    ]

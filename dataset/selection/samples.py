"""Showing single answers: samples of the kept and the dropped ones, and what `explain` says of one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import SpanmillError
from ...core.privacy import public
from ...core.store.answers import StoredAnswer, find_answer
from ...core.store.decisions import Decision, find_decision, item_of, sampled_decisions
from ...core.workspace import Workspace
from .own_functions import about_function, own_points, own_results
from .record import StoredSelection, is_current, latest_selection, selection_funnel
from .score import CUES
from .wording import KEPT, REASONS

_LEAST_SHOWN = 0.15
_SUM_OF_CUES = ", from the sum of these points (a sum of 0 gives 0.5):"
_STAYS = "it stays whatever its score, since it was checked, annotated or handed out"


@dataclass(frozen=True)
class Sample:
    """One answer, and what selection did with it. Personal details are masked, if the recipe masks them."""

    reason: str
    """`kept`, or the reason why the answer was dropped."""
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
    """If the answer is a copy, the id of the answer that was preferred to it."""
    note: str | None = None
    """Why the answer was kept, if its score alone would have dropped it."""
    description: str | None = None
    """The question's body."""

    @property
    def facts(self) -> list[str]:
        """Short facts for the sample's heading."""
        facts = [
            self.score is not None and f"score {_shown_score(self.score)}",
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
    cues = _shown_cues(workspace, record, decisions, answers)
    mask, bar = workspace.recipe.privacy.mask, max(record.basis.settings.min_score, record.lowest_in_budget or 0)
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
            note=_STAYS if not decision.reason and decision.score is not None and decision.score < bar else None,
            description=public(answer.description, mask),
        )
        for decision, answer, its_cues in zip(decisions, answers, cues, strict=True)
    ]


def answer_story(workspace: Workspace, answer: int) -> list[str]:
    """What selection did with the answer that has this `answers.number`."""
    record, decision = latest_selection(workspace), find_decision(workspace, answer)
    if record is None or (decision is None and answer > record.newest_answer):
        return ["Selection: not judged yet. Run `build-dataset select`."]
    (sample,) = describe(workspace, [decision or Decision(answer, "superseded", None, None)])
    if sample.reason == KEPT:
        lines = [f"Selection: kept, as item {sample.id}."]
    else:
        lines = [f"Selection: dropped as {sample.reason}: {why_dropped(workspace, record, sample.reason)}."]
    if decision and decision.winner:
        winner = find_answer(workspace, decision.winner)
        lines.append(f"The preferred answer is {winner.id}, of {winner.url or winner.question}")
    if sample.note:
        lines.append(f"{sample.note.capitalize()}.")
    if sample.score is not None:
        lines.append(f"Its score is {_shown_score(sample.score)}{_SUM_OF_CUES if sample.cues else '.'}")
        lines += [f"  {cue}" for cue in sample.cues]
    if not is_current(workspace):
        lines.append("Answers or settings have changed since. Run `build-dataset select`.")
    return lines


def why_dropped(workspace: Workspace, record: StoredSelection, reason: str) -> str:
    settings = record.basis.settings
    if reason in REASONS:
        return REASONS[reason].format(**settings.model_dump())
    sentences = []
    for name in (name for name, dropped in record.steps.items() if reason in dropped):
        about = f": {line.rstrip('.')}" if (line := about_function(workspace, name)) else ""
        if name in settings.own_filters:
            sentences.append(f"your filter {name} said so{about} (own_filters)")
        elif name in settings.own_scores:
            sentences.append(f"your score {name} took it below {settings.min_score:g}{about} (own_scores)")
    return ", or ".join(sentences) or "the parser could not read its text whole"


def _shown_score(score: float) -> str:
    """The score rounded down, so that one just below the threshold does not look equal to it."""
    return f"{int(score * 100 + 1e-9) / 100:.2f}"


def _shown_cues(
    workspace: Workspace, record: StoredSelection, decisions: Sequence[Decision], answers: Sequence[StoredAnswer]
) -> list[list[str]]:
    """For each answer, the parts of its log-odds in words: the largest first, and the starting weight last.

    There are none where they would not add up to the stored score, as after the answer's likes have changed.
    """
    if not record.basis.weights or all(decision.score is None for decision in decisions):
        return [[] for _ in answers]
    from .score.corpus import stored_corpus
    from .score.cues import find_cues, probability

    if (corpus := stored_corpus(workspace)) is None:
        return [[] for _ in answers]
    results_of, shown = own_results(workspace, record.basis.settings), []
    for decision, points in zip(decisions, find_cues(answers, corpus).points(record.basis.weights), strict=True):
        own = own_points(results_of(decision.answer))
        agrees = abs(probability(points.sum() + sum(own.values())) - (decision.score or 0)) < 1e-3
        shown.append(_in_words(dict(zip(CUES, points.tolist(), strict=True)), own) if agrees else [])
    return shown


def _in_words(points: dict[str, float], own: dict[str, float]) -> list[str]:
    total, base = sum(points.values()) + sum(own.values()), points.pop("base")
    said = defaultdict[str, float](float)
    for name, value in points.items():
        said[CUES[name].says] += value
    parts = [(round(value, 2), words) for words, value in said.items() if abs(value) >= _LEAST_SHOWN]
    parts += [(round(value, 2), f"your score {name}") for name, value in own.items()]
    parts.sort(key=lambda part: -abs(part[0]))
    rest = round(total - round(base, 2) - sum(value for value, _ in parts), 2)
    parts += [(rest, "smaller cues together")] * (abs(rest) > 0.02) + [(base, CUES["base"].says)]
    return [f"{value:+.2f} {words}" for value, words in parts]

"""Looking at single answers: samples of those kept and dropped, a check by eye, and the story that `explain` tells."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ...core.errors import SpanmillError
from ...core.privacy import public
from ...core.records import stable_id
from ...core.store.answers import StoredAnswer, find_answer
from ...core.store.decisions import Decision, answer_of, find_decision, item_of, sampled_decisions, score_counts
from ...core.workspace import Workspace
from .own_functions import about_function, own_points, own_results
from .record import StoredSelection, is_current, latest_selection, selection_funnel, stored_checks
from .score import CUES
from .wording import KEPT, OVER_BUDGET, REASONS

if TYPE_CHECKING:
    from pandas import DataFrame

_BINS = 10
_LEAST_SHOWN = 0.15
_SUM_OF_CUES = ", from the sum of these points (a sum of 0 gives 0.5):"
_STAYS = "it stays whatever its score, since it was checked, annotated or handed out"


@dataclass(frozen=True)
class Sample:
    """One answer, and what selection did with it. Personal details are masked, if the recipe masks them."""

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
    """Rounded down, so that a score just below the bar does not look equal to it."""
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


@dataclass(frozen=True)
class Threshold:
    """What one `min_score` would keep, without a budget."""

    min_score: float
    items: int
    """Below the recipe's own `min_score` it is an upper bound, as copies among those answers were not looked for."""
    expected_share: float | None
    """The mean of their scores, which is the share that should be good."""
    checked: int
    good: int
    """Of the checked items whose score reaches it."""


@dataclass(frozen=True)
class Check:
    """What the answers to a random sample say of the selection that it was drawn from."""

    checked: int
    good: int
    interval: tuple[float, float]
    """For the share of good items: Wilson's, at 95%."""
    thresholds: list[Threshold]
    """By the score as it is after learning. Empty where the recipe has no score."""
    items: int
    """How many are selected after it."""
    notes: list[str]

    @property
    def share(self) -> float | None:
        return self.good / self.checked if self.checked else None

    def table(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(map(asdict, self.thresholds))

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "share": self.share}


def unchecked_sample(workspace: Workspace, size: int) -> list[Sample]:
    if size < 1:
        raise SpanmillError(f"A check of {size} items would be empty. Ask for 1 or more.")
    checked, size = stored_checks(workspace), min(size, 2**31)
    drawn = sampled_decisions(workspace, None, size + len(checked))
    return describe(workspace, [decision for decision in drawn if decision.answer not in checked][:size])


def store_checks(workspace: Workspace, record: StoredSelection, answers: Mapping[str, bool | None]) -> list[bool]:
    """None takes a check back. Gives all the answers about the selection that these were drawn from."""
    pool = stable_id(record.basis.model_dump_json(include={"threads", "settings", "weights", "own_results"}))
    pools = set[str]()
    with workspace.transaction() as db:
        for item, good in answers.items():
            if (answer := answer_of(workspace, item)) is None:
                raise SpanmillError(f"No selected item is called {item!r}. Is this a check of another workspace?")
            if good not in (True, False, None):
                raise SpanmillError(f"The answer for {item} is {good!r:.40}. Give true for good, or false for bad.")
            earlier = workspace.row("DELETE FROM selection_checks WHERE answer = ? RETURNING good, pool", answer)
            pools.add(drawn_from := earlier.pool if earlier else pool)
            if good is not None:
                workspace.insert("selection_checks", answer=answer, good=bool(good), pool=drawn_from)
            if good != (earlier and earlier.good):
                workspace.touch("selection_checks")
        rows = db.execute("SELECT good, pool FROM selection_checks")
        return [bool(good) for good, drawn_from in rows if drawn_from in (pools or {pool})]


def share_interval(answers: list[bool]) -> tuple[float, float]:
    if not answers:
        return 0, 1
    import numpy as np

    from ...core.intervals import wilson

    low, high = wilson(np.array(sum(answers) / len(answers)), np.array(len(answers))).round(4).tolist()
    return low, high


def thresholds(workspace: Workspace) -> list[Threshold]:
    rows = [row for row in score_counts(workspace, _BINS) if row.reason in (None, "low_score", *OVER_BUDGET)]
    checks = [(find_decision(workspace, answer), good) for answer, good in stored_checks(workspace).items()]
    found = []
    for step in range(1, _BINS) if rows else ():
        above = [row for row in rows if row.bin >= step]
        items, total = sum(row.answers for row in above), sum(row.total for row in above)
        said = [good for decision, good in checks if decision and (decision.score or 0) >= step / _BINS]
        found.append(Threshold(step / _BINS, items, round(total / items, 4) if items else None, len(said), sum(said)))
    return found

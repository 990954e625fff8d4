"""Selection: from stored answers to items, with a named reason for each answer that is dropped."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.progress import SILENT, Progress
from ...core.recipe.select import SelectSettings
from ...core.store.answers import StoredAnswer, answer_count, find_answer, newest_answer, stored_answers, worked_on
from ...core.store.decisions import store_decisions, superseded_count
from ...core.workspace import Workspace
from ..jobs import Row, in_jobs
from .candidates import Candidates, Choice
from .filters import filters
from .fingerprint import is_current, select_settings, selection_fingerprint
from .score.weights import current_weights, latest_refit

Judge = Callable[[Sequence[tuple[str, str]]], Sequence[bool | None]]
"""For each question and passage: whether the passage answers it in several parts, or None if that is unknown."""

_JUDGED_AT_ONCE = 200
_STORED_AT_ONCE = 20_000

Numbers = NDArray[np.int64]
Drop = tuple[str, str]
"""A funnel row and a reason."""


@dataclass
class _Filtered:
    numbers: Numbers
    scores: NDArray[np.float32]
    drops: dict[Drop, Numbers]
    passed: Candidates


class _Decisions:
    """The decision on every answer, in 22 bytes each. They are stored at the end, so a slow judge locks nothing."""

    def __init__(self, numbers: Numbers, scores: NDArray[np.float32]) -> None:
        self._numbers, self._scores = numbers, scores
        self._winners = np.zeros(len(numbers), np.int64)
        self._codes = np.zeros(len(numbers), np.uint16)
        self._reasons: list[str | None] = [None]
        self.counts: Counter[Drop] = Counter()

    def drop(self, step: str, reason: str, answers: Numbers, winners: Numbers | int = 0) -> None:
        if reason not in self._reasons:
            self._reasons.append(reason)
        rows = np.searchsorted(self._numbers, answers)
        self._codes[rows], self._winners[rows] = self._reasons.index(reason), winners
        self.counts += {(step, reason): len(answers)}

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self._numbers), _STORED_AT_ONCE):
            part = slice(start, start + _STORED_AT_ONCE)
            yield from zip(
                self._numbers[part].tolist(),
                map(self._reasons.__getitem__, self._codes[part].tolist()),
                [winner or None for winner in self._winners[part].tolist()],
                self._scores[part].astype(np.float64).round(4).tolist(),  # SQLite stores NaN as NULL.
                strict=True,
            )


def select(
    workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT, judge: Judge | None = None
) -> None:
    """Bring the items up to date with the answers and the recipe, wholly or not at all.

    A recipe with `judge = true` needs one.
    """
    if is_current(workspace):
        return
    settings, weights, refit = select_settings(workspace), current_weights(workspace), latest_refit(workspace)
    if settings.judge != bool(judge):
        raise ValueError("give a judge exactly if the recipe asks for one")
    # A score changes as it learns, and must not take an item away from an annotator's screen.
    pinned = worked_on(workspace, handed_out=settings.scores)
    decisions, candidates = _filter_all(workspace, settings, weights, pinned, executor, progress)

    progress.update("Removing copies", 0)
    choice = candidates.choose(settings, pinned)
    del candidates
    decisions.drop("copies", "exact_copy", *choice.exact_copies)
    decisions.drop("copies", "near_copy", *choice.near_copies)
    decisions.drop("cap per question", "over_cap", choice.over_cap)
    copies = choice.exact_copies.shape[1] + choice.near_copies.shape[1]
    progress.update("Removing copies", copies, copies)
    judged = _spend_budget(workspace, choice, decisions, settings.best, judge, progress)

    later_steps = {"copies": True, "cap per question": settings.max_per_question, "judge": judge, "best": settings.best}
    steps = [*filters(settings), *(step for step, wanted in later_steps.items() if wanted)]
    drops = sorted(decisions.counts.items())
    with workspace.transaction():
        store_decisions(workspace, decisions, progress)
        # What the funnel and the card need, so that neither has to read millions of decisions.
        account = {
            "newest_answer": newest_answer(workspace),
            "superseded": superseded_count(workspace),
            "steps": {step: {reason: count for (row, reason), count in drops if row == step} for step in steps},
            "weights": weights,
            "learned_from": refit and refit.items,
            "judge": judge and workspace.recipe.llm.model,
            "judged": judged,
        }
        workspace.set_fact("select.account", account)
        workspace.set_fact("select.basis", selection_fingerprint(workspace))


def _filter_all(
    workspace: Workspace,
    settings: SelectSettings,
    weights: Mapping[str, float],
    pinned: Mapping[str, int | None],
    executor: Executor | None,
    progress: Progress,
) -> tuple[_Decisions, Candidates]:
    candidates, numbers, scores, drops = Candidates(), bytearray(), bytearray(), []
    total, done = answer_count(workspace), 0
    rows = stored_answers(workspace, filter(None, pinned.values()))
    for filtered in in_jobs(executor, partial(_filter, settings, weights), rows, StoredAnswer._fields.index("text")):
        candidates.extend(filtered.passed)
        numbers += filtered.numbers.tobytes()
        scores += filtered.scores.tobytes()
        drops += filtered.drops.items()
        done += len(filtered.numbers)
        progress.update("Filtering answers", done, total)
    if done:
        progress.update("Filtering answers", done, done)
    decisions = _Decisions(np.frombuffer(numbers, np.int64), np.frombuffer(scores, np.float32))
    for (step, reason), answers in drops:
        decisions.drop(step, reason, answers)
    return decisions, candidates


def _filter(settings: SelectSettings, weights: Mapping[str, float], rows: list[Row]) -> _Filtered:
    """The part of selection that workers do."""
    answers, scored = [StoredAnswer(*row) for row in rows], np.full(len(rows), np.nan)
    if settings.scores:
        from .score.features import scores

        scored = scores(answers, weights)
        answers = [StoredAnswer._make((*row, score)) for row, score in zip(rows, scored.tolist(), strict=True)]
    tests = filters(settings).items()
    drops: dict[Drop, list[int]] = {}
    passed = []
    for answer in answers:
        for step, test in tests:
            if reason := test(answer):
                drops.setdefault((step, reason), []).append(answer.number)
                break
        else:
            passed.append(answer)
    return _Filtered(
        np.array([answer.number for answer in answers], np.int64),
        scored.astype(np.float32),
        {drop: np.array(numbers, np.int64) for drop, numbers in drops.items()},
        Candidates.of(passed),
    )


def _spend_budget(
    workspace: Workspace, choice: Choice, decisions: _Decisions, best: int, judge: Judge | None, progress: Progress
) -> dict[str, int]:
    """Go down the shortlist until the budget is full. Gives the counts of the judge's verdicts."""
    waiting, verdicts = choice.shortlist, Counter[bool | None]()
    wanted = room = min(max(best - len(choice.pinned), 0), len(waiting)) if best else len(waiting)
    while judge and room and len(waiting):
        batch, waiting = np.split(waiting, [min(room, _JUDGED_AT_ONCE)])
        answers = [find_answer(workspace, number) for number in batch.tolist()]
        said = judge([(answer.question, answer.text) for answer in answers])
        refused = batch[[verdict is not None and not verdict for verdict in said]]
        decisions.drop("judge", "judged_no", refused)
        verdicts.update(said)
        room -= len(batch) - len(refused)
        progress.update("Judging the shortlist", wanted - min(room, len(waiting)), wanted)
    decisions.drop("best", "over_budget", waiting[room:])
    return {"yes": verdicts[True], "no": verdicts[False], "unknown": verdicts[None]}

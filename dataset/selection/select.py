"""Selection: from stored answers to items, with a named reason for each answer that is dropped."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.progress import SILENT, Progress
from ...core.recipe.select import SelectSettings
from ...core.store.answers import StoredAnswer, find_answer, newest_answer, stored_answers, worked_on
from ...core.store.decisions import item_of, store_decisions, store_structure_labels, undecided_count
from ...core.store.lookup import answer_count
from ...core.workspace import Workspace
from ..jobs import in_jobs
from .candidates import Candidates, Decisions, Numbers, Shortlist
from .checks import stored_checks
from .filters import Findings, filters
from .own_functions import own_names, own_points, own_results, run_own_functions
from .record import SelectionRecord, current_basis, is_current, latest_refit, store_selection
from .score.corpus import Corpus, current_corpus, store_corpus
from .score.weights import Weights

Judge = Callable[[Sequence[tuple[str, str]]], Sequence[bool | None]]
"""For each question and passage: whether the passage answers it in several parts, or None if that is unknown."""

_JUDGED_AT_ONCE = 200
_STORED_FIELDS = len(StoredAnswer._fields)


def select(
    workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT, judge: Judge | None = None
) -> None:
    """Bring the items up to date with the answers and the recipe, wholly or not at all.

    A recipe with `judge = true` needs one.
    """
    if is_current(workspace):
        return
    run_own_functions(workspace, progress)
    basis, refit, checks = current_basis(workspace), latest_refit(workspace), stored_checks(workspace)
    settings = basis.settings
    if settings.judge != bool(judge):
        raise ValueError("give a judge exactly if the recipe asks for one")
    # A score changes as it learns, and must not take an item away from an annotator's screen.
    worked = worked_on(workspace, handed_out=settings.scores or bool(own_names(settings)))
    good = {item for answer in checks if checks[answer] and (item := item_of(workspace, answer))}
    corpus = current_corpus(workspace) if settings.scores or settings.spun_copies else None
    annotated = [*filter(None, worked.values())]
    job = _FilterJob(settings, basis.weights, corpus, frozenset([*annotated, *checks]))
    decisions, candidates = _filter_all(workspace, job, annotated, executor, progress)

    def read(numbers: Numbers) -> list[str]:
        texts = [find_answer(workspace, number).text for number in numbers.tolist()]
        return _compared(texts, corpus.own_texts(texts)) if corpus else texts

    progress.update("Removing copies", 0)
    bad = [answer for answer in checks if not checks[answer]]
    shortlist = candidates.choose(settings, decisions, {*worked, *good}, bad, read)
    del candidates
    copies = decisions.dropped["copies"].total()
    progress.update("Removing copies", copies, copies)
    judged, lowest = _spend_budget(workspace, shortlist, decisions, settings.best, judge, progress)

    later_steps = {
        "copies": True,
        "check": decisions.dropped["check"],
        "cap per question": settings.max_per_question,
        "judge": judge,
        "best": settings.best,
    }
    steps = [*filters(settings), *(step for step, wanted in later_steps.items() if wanted)]
    progress.update("Storing items", 0)
    with workspace.transaction():
        store_decisions(workspace, decisions)
        if basis.spans_from == "structure":
            store_structure_labels(workspace)
        if corpus:
            store_corpus(workspace, corpus)
        record = SelectionRecord(
            basis=current_basis(workspace),  # Again, since items with work on them may have been retired.
            newest_answer=newest_answer(workspace),
            superseded=undecided_count(workspace),
            steps={step: dict(sorted(decisions.dropped[step].items())) for step in steps},
            learned_from=refit and refit.items,
            judged=judged,
            lowest_in_budget=lowest,
        )
        store_selection(workspace, record)


class _FilterJob(NamedTuple):
    """What a worker needs beside its answers."""

    settings: SelectSettings
    weights: Weights | None
    corpus: Corpus | None
    pinned: frozenset[int]


class _Filtered(NamedTuple):
    numbers: Numbers
    scores: NDArray[np.float32]
    drops: dict[tuple[str, str], Numbers]
    """By the funnel's row and the reason."""
    passed: Candidates


def _filter_all(
    workspace: Workspace, job: _FilterJob, worked: list[int], executor: Executor | None, progress: Progress
) -> tuple[Decisions, Candidates]:
    candidates, numbers, scores, drops = Candidates(), bytearray(), bytearray(), []
    total, done = answer_count(workspace), 0
    rows = stored_answers(workspace, also=worked)
    if own_names(job.settings):
        results_of = own_results(workspace, job.settings)
        rows = ((*row, results_of(row[0])) for row in rows)
    for filtered in in_jobs(executor, partial(_filter, job), rows, StoredAnswer._fields.index("text")):
        candidates.extend(filtered.passed)
        numbers += filtered.numbers.tobytes()
        scores += filtered.scores.tobytes()
        drops += filtered.drops.items()
        done += len(filtered.numbers)
        progress.update("Filtering answers", done, total)
    if done:
        progress.update("Filtering answers", done, done)
    decisions = Decisions(np.frombuffer(numbers, np.int64), np.frombuffer(scores, np.float32))
    for (step, reason), answers in drops:
        decisions.drop(step, reason, answers)
    return decisions, candidates


def _filter(job: _FilterJob, rows: list[tuple[Any, ...]]) -> _Filtered:
    """The part of selection that workers do. A row is a `StoredAnswer`, and then what users' functions said of it."""
    answers = [StoredAnswer._make(row[:_STORED_FIELDS]) for row in rows]
    own = [row[-1] for row in rows] if own_names(job.settings) else [{}] * len(rows)
    scores, texts = [None] * len(rows), [answer.text for answer in answers]
    if job.corpus:
        from .score.cues import find_cues, probability

        cues = find_cues(answers, job.corpus)
        if job.weights:
            added = [sum(own_points(said).values()) if said else 0 for said in own]
            scores = probability(cues.log_odds(job.weights) + added).tolist()
        if job.settings.spun_copies:
            texts = _compared(texts, cues.own_texts)
    tests = filters(job.settings).items()
    drops = defaultdict(list)
    passed = []
    for row, answer in enumerate(answers):
        found = Findings(scores[row], answer.number in job.pinned, own[row])
        for step, test in tests:
            if reason := test(answer, found):
                drops[step, reason].append(answer.number)
                break
        else:
            passed.append(row)
    return _Filtered(
        np.array([answer.number for answer in answers], np.int64),
        np.array(scores, np.float32),
        {drop: np.array(numbers, np.int64) for drop, numbers in drops.items()},
        Candidates.of(
            [answers[row] for row in passed], [scores[row] for row in passed], [texts[row] for row in passed]
        ),
    )


def _compared(texts: list[str], own_texts: list[str]) -> list[str]:
    """Each text without its boilerplate, unless too little is left to tell it from others."""
    return [own if 4 * len(own) >= len(text) else text for text, own in zip(texts, own_texts, strict=True)]


def _spend_budget(
    workspace: Workspace, shortlist: Shortlist, decisions: Decisions, best: int, judge: Judge | None, progress: Progress
) -> tuple[dict[str, int], float | None]:
    """Go down the shortlist until the budget is full. Gives the judge's counts, and the lowest score that was taken."""
    size, verdicts = len(shortlist.answers), Counter[bool | None]()
    wanted = min(max(best - shortlist.pinned, 0), size) if best else size
    taken, reached = np.zeros(size, np.bool_), 0
    while (room := wanted - int(taken.sum())) and reached < size:
        batch = slice(reached, min(reached + (min(room, _JUDGED_AT_ONCE) if judge else room), size))
        taken[batch], reached = True, batch.stop
        if judge:
            answers = [find_answer(workspace, number) for number in shortlist.answers[batch].tolist()]
            said = judge([(answer.question, answer.text) for answer in answers])
            taken[batch] = [verdict is None or verdict for verdict in said]
            verdicts.update(said)
            progress.update("Judging the shortlist", wanted if reached == size else int(taken.sum()), wanted)
    left = np.arange(size) >= reached
    decisions.drop("judge", "judged_no", shortlist.answers[~taken & ~left])

    lowest = shortlist.scores[taken].min(initial=1)
    passed_over = left & (shortlist.scores > lowest)
    decisions.drop("best", "over_budget", shortlist.answers[left & ~passed_over])
    decisions.drop("best", "subject_full", shortlist.answers[passed_over & (shortlist.priorities > lowest)])
    decisions.drop("best", "same_question", shortlist.answers[passed_over & (shortlist.priorities <= lowest)])
    judged = {"yes": verdicts[True], "no": verdicts[False], "unknown": verdicts[None]}
    return judged, round(float(lowest), 4) if left.any() else None

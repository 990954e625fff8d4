"""Selection: from stored answers to items, with a named reason for each answer that is dropped."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from ...core.executor import ordered_map, weighed_batches
from ...core.progress import SILENT, Progress
from ...core.store.answers import StoredAnswer, answer_count, find_answer, newest_answer, stored_answers, worked_on
from ...core.store.decisions import item_of, store_decisions, store_structure_labels, undecided_count
from ...core.workspace import Workspace
from .choosing import Decisions, Numbers, PassedAnswers, Shortlist
from .filters import Signals, filters
from .own_functions import own_names, own_points, own_results, run_own_functions
from .record import Basis, StoredSelection, current_basis, is_current, latest_refit, store_selection, stored_checks
from .score.corpus import Corpus, current_corpus, store_corpus

Judge = Callable[[Sequence[tuple[str, str]]], Sequence[bool | None]]
"""A function that says for each question and passage whether it has an answer of several parts, or None."""

StoredRow = tuple[Any, ...]

_CHARACTERS_PER_JOB = 2_500_000
_ROW_WEIGHT = 100  # What a row costs beside its text, in characters.
# The one process that reads and writes the database cannot feed more workers, and each would load its own jieba.
_JOBS_AHEAD = 4
_JUDGED_AT_ONCE = 200
_STORED_FIELDS = len(StoredAnswer._fields)


def select(
    workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT, judge: Judge | None = None
) -> None:
    """Bring the items up to date with the answers and the recipe, wholly or not at all.

    Give a `judge` if, and only if, the recipe has `judge = true`.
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
    job = partial(_filter, basis, corpus, frozenset([*annotated, *checks]))
    decisions, passed = _filter_all(workspace, job, annotated, executor, progress)

    def read(numbers: Numbers) -> list[str]:
        texts = [find_answer(workspace, number).text for number in numbers.tolist()]
        return _compared(texts, corpus.without_boilerplate(texts)) if corpus else texts

    progress.update("Removing copies", 0)
    bad = [answer for answer in checks if not checks[answer]]
    shortlist = passed.choose(settings, decisions, {*worked, *good}, bad, read)
    del passed
    copies = sum(decisions.dropped("copies").values())
    progress.update("Removing copies", copies, copies)
    judged, lowest = _spend_budget(workspace, shortlist, decisions, settings.best, judge, progress)

    later_steps = {
        "copies": True,
        "check": decisions.dropped("check"),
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
        record = StoredSelection(
            basis=current_basis(workspace),  # Again, since items with work on them may have been retired.
            newest_answer=newest_answer(workspace),
            superseded=undecided_count(workspace),
            steps={step: decisions.dropped(step) for step in steps},
            learned_from=refit and refit.items,
            judged=judged,
            lowest_in_budget=lowest,
        )
        store_selection(workspace, record)


def _filter_all(
    workspace: Workspace,
    job: Callable[[list[StoredRow]], tuple[Decisions, PassedAnswers]],
    worked: list[int],
    executor: Executor | None,
    progress: Progress,
) -> tuple[Decisions, PassedAnswers]:
    rows = stored_answers(workspace, also=worked)
    if own_names(settings := workspace.recipe.select):
        results_of = own_results(workspace, settings)
        rows = ((*row, results_of(row[0])) for row in rows)
    decisions, passed, total = Decisions(), PassedAnswers(), answer_count(workspace)
    text = StoredAnswer._fields.index("text")
    batches = weighed_batches(rows, lambda row: len(row[text]) + _ROW_WEIGHT, _CHARACTERS_PER_JOB)
    for decided, more in ordered_map(executor, job, batches, _JOBS_AHEAD):
        decisions.extend(decided)
        passed.extend(more)
        progress.update("Filtering answers", len(decisions.answers), total)
    if done := len(decisions.answers):
        progress.update("Filtering answers", done, done)
    return decisions, passed


def _filter(
    basis: Basis, corpus: Corpus | None, pinned: frozenset[int], rows: list[StoredRow]
) -> tuple[Decisions, PassedAnswers]:
    """Score and filter answers in a worker. A row is a `StoredAnswer`, and then the results of users' functions."""
    answers = [StoredAnswer._make(row[:_STORED_FIELDS]) for row in rows]
    own = [row[-1] for row in rows] if own_names(basis.settings) else [{}] * len(rows)
    scores, texts = [0.0] * len(rows), [answer.text for answer in answers]
    if corpus:
        from .score.cues import find_cues, probability

        cues = find_cues(answers, corpus)
        if basis.weights:
            added = [sum(own_points(said).values()) if said else 0 for said in own]
            scores = probability(cues.log_odds(basis.weights) + added).tolist()
        if basis.settings.spun_copies:
            texts = _compared(texts, cues.without_boilerplate)
    tests, drops, passed = filters(basis.settings).items(), defaultdict(list), []
    for answer, score, said, text in zip(answers, scores, own, texts, strict=True):
        found = Signals(score, answer.number in pinned, said)
        for step, test in tests:
            if reason := test(answer, found):
                drops[step, reason].append(answer.number)
                break
        else:
            passed.append((answer, score, text))
    decisions = Decisions([answer.number for answer in answers], scores if basis.weights else ())
    for (step, reason), numbers in drops.items():
        decisions.drop(step, reason, np.array(numbers, np.int64))
    return decisions, PassedAnswers.of(passed)


def _compared(texts: list[str], without_boilerplate: list[str]) -> list[str]:
    """Each text without its boilerplate, unless too little is left to tell it from others."""
    return [rest if 4 * len(rest) >= len(text) else text for text, rest in zip(texts, without_boilerplate, strict=True)]


def _spend_budget(
    workspace: Workspace, shortlist: Shortlist, decisions: Decisions, best: int, judge: Judge | None, progress: Progress
) -> tuple[dict[str, int], float | None]:
    """Take from the shortlist until the budget is full. Returns the judge's counts, and the lowest score taken."""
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

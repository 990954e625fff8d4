"""What selection did: its rows of the funnel, and each answer's story. It loads nothing heavy before it must."""

from collections import defaultdict
from collections.abc import Sequence

from ...core.funnel import Step
from ...core.store.answers import StoredAnswer, answered_thread_count, count_answers_after, find_answer
from ...core.store.decisions import Decision, find_decision, item_of, selected_item_count
from ...core.store.lookup import answer_count, thread_count
from ...core.workspace import Workspace
from .own_functions import about_function, own_points, own_results
from .record import SelectionRecord, is_current, latest_selection
from .score.weights import CUES
from .wording import REASONS

_LEAST_SHOWN = 0.15
_SUM_OF_CUES = ", from the sum of these points (a sum of 0 gives 0.5):"


def selection_funnel(workspace: Workspace) -> list[Step]:
    """The latest selection. Answers that came since then wait in its first row."""
    if not (threads := thread_count(workspace)):
        return []
    answered, answers, record = answered_thread_count(workspace), answer_count(workspace), latest_selection(workspace)
    steps = [Step("threads", "threads", threads, answered, _nonzero(no_answers=threads - answered))]
    new = count_answers_after(workspace, record.newest_answer) if record else answers
    superseded, rows = (record.superseded, record.steps) if record else (0, {})
    left = answers - new - superseded
    steps.append(Step("answers", "answers", answers, left, _nonzero(superseded=superseded), _nonzero(select=new)))
    for place, (name, dropped) in enumerate(rows.items(), 1):
        # What the last row keeps is counted among the items, so that a lost answer would show.
        kept = selected_item_count(workspace) if place == len(rows) else left - sum(dropped.values())
        steps.append(Step(name, "answers", left, kept, dropped))
        left = kept
    return steps


def _nonzero(**counts: int) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count}


def answer_story(workspace: Workspace, answer: int) -> list[str]:
    """What selection did with the answer that has this `answers.number`."""
    record, found = latest_selection(workspace), find_decision(workspace, answer)
    if record is None or (found is None and answer > record.newest_answer):
        return ["Selection: not judged yet. Run `build-dataset select`."]
    decision = found or Decision(answer, "superseded", None, None)
    if decision.reason is None:
        lines = [f"Selection: kept, as item {item_of(workspace, answer)}."]
    else:
        lines = [f"Selection: dropped as {decision.reason}: {why_dropped(workspace, record, decision.reason)}."]
    if decision.winner:
        winner = find_answer(workspace, decision.winner)
        lines.append(f"The preferred answer is {winner.id}, of {winner.url or winner.question}")
    if why := why_it_stays(record, decision):
        lines.append(f"{why.capitalize()}.")
    if decision.score is not None:
        cues = shown_cues(workspace, record, [decision], [find_answer(workspace, answer)])[0]
        lines.append(f"Its score is {shown_score(decision.score)}{_SUM_OF_CUES if cues else '.'}")
        lines += [f"  {cue}" for cue in cues]
    if not is_current(workspace):
        lines.append("Answers or settings have changed since. Run `build-dataset select`.")
    return lines


def why_dropped(workspace: Workspace, record: SelectionRecord, reason: str) -> str:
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


def why_it_stays(record: SelectionRecord, decision: Decision) -> str | None:
    """For a kept answer whose score alone would not have kept it."""
    bar = max(record.basis.settings.min_score, record.lowest_in_budget or 0)
    if decision.reason is None and decision.score is not None and decision.score < bar:
        return "it stays whatever its score, since it was checked, annotated or handed out"
    return None


def shown_score(score: float) -> str:
    """Rounded down, so that a score just below the bar does not look equal to it."""
    return f"{int(score * 100 + 1e-9) / 100:.2f}"


def shown_cues(
    workspace: Workspace, record: SelectionRecord, decisions: Sequence[Decision], answers: Sequence[StoredAnswer]
) -> list[list[str]]:
    """For each answer, the parts of its log-odds in words: the largest first, and the starting weight last.

    There are none where they would not add up to the stored score, as after the answer's likes have changed.
    """
    if not record.basis.weights:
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

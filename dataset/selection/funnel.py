"""What selection did with each record. It loads nothing heavy, so that `status` and `explain` start at once."""

from ...core.funnel import Step
from ...core.store.answers import answer_count, answered_thread_count, find_answer, thread_count
from ...core.store.decisions import Decision, find_decision, item_of, selected_item_count
from ...core.workspace import Workspace
from .fingerprint import is_current
from .wording import shown_score, signed, why_dropped


def selection_funnel(workspace: Workspace) -> list[Step]:
    """The latest selection. Answers that came since then wait in its first row."""
    if not (threads := thread_count(workspace)):
        return []
    answered = answered_thread_count(workspace)
    steps = [Step("threads", "threads", threads, answered, _nonzero(no_answers=threads - answered))]
    account = workspace.fact("select.account", {"newest_answer": 0, "superseded": 0, "steps": {}})
    new = answer_count(workspace, after=account["newest_answer"])
    answers = answer_count(workspace)
    left = answers - new - account["superseded"]
    steps.append(
        Step("answers", "answers", answers, left, _nonzero(superseded=account["superseded"]), _nonzero(select=new))
    )
    for place, (name, dropped) in enumerate(account["steps"].items(), 1):
        # What the last row keeps is counted among the items, so that a lost answer would show.
        kept = selected_item_count(workspace) if place == len(account["steps"]) else left - sum(dropped.values())
        steps.append(Step(name, "answers", left, kept, dropped))
        left = kept
    return steps


def _nonzero(**counts: int) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count}


def answer_story(workspace: Workspace, answer: int) -> list[str]:
    """What selection did with the answer that has this `answers.number`."""
    account = workspace.fact("select.account", {})
    found = find_decision(workspace, answer)
    if found is None and answer > account.get("newest_answer", 0):
        return ["Selection: not judged yet. Run `build-dataset select`."]
    decision = found or Decision(answer, "superseded", None, None)
    if decision.reason is None:
        lines = [f"Selection: kept, as item {item_of(workspace, answer)}."]
    else:
        lines = [f"Selection: dropped as {decision.reason}: {why_dropped(workspace, decision.reason)}."]
    if decision.winner:
        winner = find_answer(workspace, decision.winner)
        lines.append(f"The preferred answer is {winner.id}, of {winner.url or winner.question}")
    if decision.score is not None:
        from .score.features import reasons

        lines.append(f"Its score is {shown_score(decision.score)}. These cues raise or lower it:")
        cues = reasons([find_answer(workspace, answer)], account["weights"])[0]
        lines += [f"  {signed(cue)}" for cue in cues]
    if not is_current(workspace):
        lines.append("Answers or settings have changed since. Run `build-dataset select`.")
    return lines

"""What selection did with each record. Only SQL, so that `status` and `explain` start at once."""

from typing import Any

from ...core.funnel import Step
from ...core.workspace import Workspace
from .fingerprint import is_current

REASONS = {
    "superseded": "a later parse of its page replaced it",
    "unknown_likes": "its page shows no count of likes (keep_unknown_likes)",
    "few_likes": "it has fewer than {min_likes} likes (min_likes)",
    "no_keyword": "its question has no keyword and fits no pattern (keywords, patterns)",
    "short_question": "its question has fewer than {min_question} characters (min_question)",
    "long_question": "its question has more than {max_question} characters (max_question)",
    "short_answer": "it has fewer than {min_context} characters (min_context)",
    "long_answer": "it has more than {max_context} characters (max_context)",
    "other_language": "it is in another language (languages)",
    "few_spans": "its page gives it too few steps or headlines (min_spans)",
    "exact_copy": "it repeats a preferred answer (copies)",
    "near_copy": "it nearly repeats a preferred answer (copies, copy_threshold)",
    "over_cap": "its question has {max_per_question} preferred answers (max_per_question)",
}
"""Why selection drops an answer, with the settings in [select] that decide it."""


def selection_funnel(workspace: Workspace) -> list[Step]:
    """The latest selection. Answers that came since then wait in its first row."""
    if not (threads := workspace.count("SELECT count(*) FROM threads")):
        return []
    answered = workspace.count("SELECT count(DISTINCT thread) FROM answers")
    steps = [Step("threads", "threads", threads, answered, _nonzero(no_answers=threads - answered))]
    account = workspace.fact("select.account", {"newest_answer": 0, "superseded": 0, "steps": {}})
    new = workspace.count("SELECT count(*) FROM answers WHERE number > ?", account["newest_answer"])
    answers = workspace.count("SELECT count(*) FROM answers")
    left = answers - new - account["superseded"]
    steps.append(
        Step("answers", "answers", answers, left, _nonzero(superseded=account["superseded"]), _nonzero(select=new))
    )
    for place, (name, dropped) in enumerate(account["steps"].items(), 1):
        # What the last row keeps is counted among the items, so that a lost answer would show.
        kept = _items_from_answers(workspace) if place == len(account["steps"]) else left - sum(dropped.values())
        steps.append(Step(name, "answers", left, kept, dropped))
        left = kept
    return steps


def _items_from_answers(workspace: Workspace) -> int:
    return workspace.count(
        """SELECT (SELECT count(*) FROM items WHERE state = 'selected') + count(*)
        FROM items CROSS JOIN decisions USING (answer) WHERE state IN ('imported', 'gold') AND reason IS NULL"""
    )


def _nonzero(**counts: int) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count}


def answer_story(workspace: Workspace, answer: int) -> list[str]:
    """What selection did with the answer that has this `answers.number`."""
    row = workspace.db.execute("SELECT reason, winner FROM decisions WHERE answer = ?", (answer,)).fetchone()
    if row is None and answer > workspace.fact("select.account", {}).get("newest_answer", 0):
        return ["Selection: not judged yet. Run `build-dataset select`."]
    reason, winner = row or ("superseded", None)
    if reason is None:
        item = workspace.db.execute("SELECT id FROM items WHERE answer = ?", (answer,)).fetchone()[0]
        lines = [f"Selection: kept, as item {item}."]
    else:
        settings: dict[str, Any] = workspace.fact("select.basis")[2]
        why = REASONS.get(reason, "the parser could not read its text whole").format(**settings)
        lines = [f"Selection: dropped as {reason}: {why}."]
    if winner:
        preferred = "SELECT answers.id, coalesce(url, question) FROM answers JOIN threads ON threads.number = thread"
        found = workspace.db.execute(f"{preferred} WHERE answers.number = ?", (winner,)).fetchone()
        lines.append("The preferred answer is {}, of {}".format(*found))
    if not is_current(workspace):
        lines.append("Answers or settings have changed since. Run `build-dataset select`.")
    return lines

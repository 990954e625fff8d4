"""Answers out to the raters, and their scores back. Each rater has a project of their own, and rates every answer."""

from collections.abc import Iterator
from typing import Any

from ...core.errors import BadRecord
from ...core.output import to_json
from ...core.records import SetAside, stable_id
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..campaign.team import Member, match_accounts, members
from ..files.submissions import Submission
from ..studio.client import PAGE_SIZE, Studio
from ..studio.projects import TITLE_LENGTH, description
from ..studio.screens import rating_guidelines, screen
from ..studio.tasks import MODEL_VERSION, digest, highlighted, prediction, shown
from .study import SPAN_ASPECTS, RatedAnswer, rated_answers


def _projects(workspace: Workspace, studio: Studio, study: str) -> dict[Member, int]:
    listed = {project["description"]: project["id"] for project in studio.projects()}
    found = ((one, listed.get(description(workspace, f"ratings:{study}", one.pseudonym))) for one in members(workspace))
    return {member: project for member, project in found if project}


def _remote_tasks(studio: Studio, project: int) -> list[dict[str, Any]]:
    return [task for page, _ in studio.task_pages(project) for task in page]


def push_study(workspace: Workspace, studio: Studio, study: str, rater: Member) -> tuple[int, int]:
    """Give the rater the answers that their project lacks. Returns the project's id, and how many were added."""
    if rater not in _projects(workspace, studio, study):
        studio.create_project(
            title=f"评分 Ratings {study} {rater.name}"[:TITLE_LENGTH],
            description=description(workspace, f"ratings:{study}", rater.pseudonym),
            label_config=screen("ratings"),
            expert_instruction=rating_guidelines(),
            show_instruction=True,
            show_skip_button=False,
            model_version=MODEL_VERSION,
        )
    project = _projects(workspace, studio, study)[rater]
    there = {str(task["data"].get("uid")) for task in _remote_tasks(studio, project)}
    # An example's answers come together, so that its context is read once, in an order of this rater's own.
    missing = sorted(
        (answer for answer in rated_answers(workspace, study) if answer.uid not in there),
        key=lambda answer: (stable_id(rater.pseudonym, answer.example), stable_id(rater.pseudonym, answer.uid)),
    )
    for start in range(0, len(missing), PAGE_SIZE):
        studio.import_tasks(project, [_task(workspace, answer) for answer in missing[start : start + PAGE_SIZE]])
    return project, len(missing)


def _task(workspace: Workspace, answer: RatedAnswer) -> dict[str, Any]:
    """The spans are rated in a list of their own, since a prediction may be a text that the context does not hold."""
    context, lines, in_list, in_context = shown(workspace, answer.context), "", [], []
    for text in answer.spans:
        start = answer.context.find(text)
        in_context += [[start, start + len(text)]] if start >= 0 else []
        line = " ".join((context[start : start + len(text)] if start >= 0 else shown(workspace, text)).split())
        in_list.append([len(lines), len(lines) + len(line)])
        lines += line + "\n"
    data = {
        "uid": answer.uid,
        "question": shown(workspace, answer.question),
        "answer": lines.rstrip("\n") or "（无答案 No answer）",
        "page": highlighted(context, in_context),
    }
    # Read-only, or a rater could delete a span and so not rate it.
    given = prediction(lines, in_list, from_name="span", to_name="answer", readonly=True)
    return {"data": data, "predictions": given}


def pull_study(workspace: Workspace, studio: Studio, study: str) -> list[SetAside]:
    """Store each rater's newest sound scores, and give what was newly set aside."""
    match_accounts(workspace, studio.accounts())
    answers = {answer.uid: answer for answer in rated_answers(workspace, study)}
    refused = []
    for rater, project in _projects(workspace, studio, study).items():
        tasks = _remote_tasks(studio, project)
        with workspace.transaction() as db:
            for task, submission in _oldest_first(tasks):
                answer = answers.get(str(task["data"].get("uid")))
                try:
                    if answer is None or digest(task["data"]) != digest(_task(workspace, answer)["data"]):
                        raise BadRecord(
                            "text_edited", "the task is not as it was pushed; delete it and run `rate` again"
                        )
                    row = (answer.uid, rater.pseudonym, to_json(_scores(submission, answer, rater)))
                    db.execute("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?)", row)
                except BadRecord as fault:
                    record = submission.set_aside(f"Label Studio project {project}", f"task {task['id']}", fault)
                    refused += [record] if set_aside(workspace, record) else []
    return refused


def _oldest_first(tasks: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Submission]]:
    pairs = [(task, Submission(entry)) for task in tasks for entry in task["annotations"]]
    return (pair for pair in sorted(pairs, key=lambda pair: pair[1].made_at or "") if not pair[1].is_skip)


def _scores(submission: Submission, answer: RatedAnswer, rater: Member) -> dict[str, list[int]]:
    submission.check_authorship()
    if submission.account() != rater.account:
        raise BadRecord("not_blind", "it was made in a colleague's project; delete it there, and use your own")
    scores = {}
    for aspect in SPAN_ASPECTS:
        values = (result["value"] for result in submission.results if result.get("from_name") == aspect)
        by_start = {value["start"]: value.get("rating") for value in values if type(value.get("start")) is int}
        scores[aspect] = [str(by_start[start]) for start in sorted(by_start)]
    scores["overall"] = list(map(str, submission.choices))
    for aspect, given in scores.items():
        if len(given) != (len(answer.spans) if aspect in SPAN_ASPECTS else 1) or not set(given) <= set("12345"):
            raise BadRecord("incomplete_rating", f"it lacks a score from 1 to 5 for {aspect}; open the task and add it")
    return {aspect: list(map(int, given)) for aspect, given in scores.items()}

"""Sending answers to raters and pulling their scores. Each rater has their own project, and rates every answer."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import BadRecord
from ...core.fields import as_seconds
from ...core.output import to_json
from ...core.progress import Progress
from ...core.records import SetAside, Span, stable_id
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..campaign.team import Member, members
from ..files.submissions import Submission
from ..ratings import SPAN_ASPECTS, RatedAnswer, rated_answers
from .client import PAGE_SIZE, Studio
from .projects import TITLE_LENGTH, description, sync_team, work_path
from .screens import MODEL_VERSION, STEP_NAMES, guidelines_html, screen
from .tasks import display_text, highlighted, prediction

_STORE = """INSERT INTO ratings (answer, rater, scores, seconds, made_at) VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET scores = ?3, seconds = ?4, made_at = coalesce(made_at, ?5)"""


@dataclass(frozen=True)
class RaterProject:
    name: str
    """The rater's address."""
    project: int
    tasks: int
    """How many were added."""
    link: str


def _projects(workspace: Workspace, studio: Studio, study: str) -> dict[str, int]:
    """The id of each rater's project, by pseudonym."""
    listed = {project["description"]: project["id"] for project in studio.projects()}
    found = ((one, listed.get(description(workspace, f"ratings:{study}", one.pseudonym))) for one in members(workspace))
    return {member.pseudonym: project for member, project in found if project}


def _remote_tasks(studio: Studio, project: int) -> list[dict[str, Any]]:
    return [task for page, _ in studio.task_pages(project) for task in page]


def push_study(workspace: Workspace, studio: Studio, study: str, rater: Member) -> RaterProject:
    """Give the rater the answers that their project lacks."""
    settings = {
        "label_config": screen("ratings"),
        "expert_instruction": guidelines_html(workspace.root, "ratings"),
        "show_instruction": not studio.is_guarded,
    }
    if project := _projects(workspace, studio, study).get(rater.pseudonym):
        studio.update_project(project, **settings)
    else:
        studio.create_project(
            title=f"{STEP_NAMES['ratings']} {study} {rater.name}"[:TITLE_LENGTH],
            description=description(workspace, f"ratings:{study}", rater.pseudonym),
            show_skip_button=False,
            model_version=MODEL_VERSION,
            **settings,
        )
        project = _projects(workspace, studio, study)[rater.pseudonym]
    there = {str(task["data"].get("uid")) for task in _remote_tasks(studio, project)}
    # An example's answers come together, so that its context is read once, in an order of this rater's own.
    missing = sorted(
        (answer for answer in rated_answers(workspace, study) if answer.uid not in there),
        key=lambda answer: (stable_id(rater.pseudonym, answer.example), stable_id(rater.pseudonym, answer.uid)),
    )
    for start in range(0, len(missing), PAGE_SIZE):
        studio.import_tasks(project, [_task(workspace, answer) for answer in missing[start : start + PAGE_SIZE]])
    return RaterProject(rater.name, project, len(missing), studio.public_url + work_path(project))


def _task(workspace: Workspace, answer: RatedAnswer) -> dict[str, Any]:
    """An answer's task. Its spans are listed apart from the context, which may not contain a predicted text."""
    context, lines, in_list = display_text(workspace, answer.context), "", []
    starts = {span.text: span.start for span in reversed(answer.spans)}
    for text in answer.texts:
        start = starts.get(text, answer.context.find(text))  # Cut from the masked context, where it has the text.
        line = " ".join((context[start : start + len(text)] if start >= 0 else display_text(workspace, text)).split())
        in_list.append(Span(len(lines), len(lines) + len(line), line))
        lines += line + "\n"
    data = {
        "uid": answer.uid,
        "question": display_text(workspace, answer.question),
        "answer": lines.rstrip("\n") or "（无答案 No answer）",
        "page": highlighted(context, answer.spans),
    }
    # Not read-only: Label Studio's editor would then keep the first score for good. A pull finds a deleted span.
    return {"data": data, "predictions": prediction(lines, in_list, "span", "answer")}


def pull_study(workspace: Workspace, studio: Studio, study: str, progress: Progress) -> list[SetAside]:
    """Store each rater's newest valid scores. Returns what was newly set aside."""
    sync_team(workspace, studio, progress)
    team = {member.pseudonym: member for member in members(workspace)}
    answers = {answer.uid: answer for answer in rated_answers(workspace, study)}
    refused = []
    for alias, project in _projects(workspace, studio, study).items():
        rater, tasks = team[alias], _remote_tasks(studio, project)
        submitted = [(task, one) for task in tasks for one in map(Submission, task["annotations"]) if not one.is_skip]
        with workspace.transaction() as db:
            for task, submission in sorted(submitted, key=lambda pair: pair[1].made_at or ""):
                answer = answers.get(str(task["data"].get("uid")))
                try:
                    if answer is None or _rated(task) != _rated(_task(workspace, answer)):
                        raise BadRecord("text_edited", "the task is not as pushed; delete it and run `rate` again")
                    scores, seconds = _scores(submission, answer, rater), as_seconds(submission.entry.get("lead_time"))
                    db.execute(_STORE, (answer.uid, rater.pseudonym, to_json(scores), seconds, submission.made_at))
                except BadRecord as fault:
                    record = submission.set_aside(f"Label Studio project {project}", f"task {task['id']}", fault)
                    record = replace(record, item=answer.example if answer else "", annotator=rater.name)
                    refused += [record] if set_aside(workspace, record) else []
    return refused


def _rated(task: dict[str, Any]) -> list[Any]:
    """The texts that the scores are about. Highlights are left out, since stored tasks may place them otherwise."""
    page = re.sub("</?mark>", "", str(task["data"].get("page")))
    return [task["data"].get("question"), task["data"].get("answer"), page]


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
        if len(given) != (len(answer.texts) if aspect in SPAN_ASPECTS else 1) or not set(given) <= set("12345"):
            raise BadRecord("incomplete_rating", f"it lacks a score from 1 to 5 for {aspect}; open the task and add it")
    return {aspect: list(map(int, given)) for aspect, given in scores.items()}

"""The screen's API, which gives a visitor their tasks and only their own annotations.

It uses Label Studio's tables, and its paths where they exist. Every response is built here field by field, so that none
holds a colleague's work or a practice item's answer.
"""

from typing import Any

from django.http import JsonResponse
from pydantic import BaseModel, Field, StrictBool, ValidationError
from tasks.models import Annotation, Prediction, Task

from ....core.errors import BadRecord
from ....core.records import stable_id
from ...campaign.order import MARKING_STEPS
from ...files.submissions import BAD_CONTEXT, Submission
from ..tasks import FEEDBACK, check_submission
from . import notices
from .boundaries import boundaries
from .visitors import Call, Queue, Refusal

_LARGEST_PAGE = 1000


class _Result(BaseModel, extra="allow"):
    """A span, a choice or a score, with the fields that Label Studio counts by."""

    id: str = ""
    from_name: str = ""
    to_name: str = ""
    type: str = ""
    value: dict[str, Any]


class _Submitted(BaseModel):
    """The only fields that are read from a submit. Label Studio would also let it name another author."""

    result: list[_Result]
    lead_time: float | None = Field(None, ge=0)
    was_cancelled: StrictBool = False
    parent_prediction: int | None = None


def list_projects(call: Call) -> Any:
    found = [{"id": project.id, "title": project.title} for project in call.visitor.projects()]
    return JsonResponse({"count": len(found), "next": None, "previous": None, "results": found})


def list_tasks(call: Call) -> Any:
    queue = Queue(call.visitor, call.project(call.number("project")))
    tasks = Task.objects.filter(project=queue.project).order_by("id")
    size, page = min(call.number("page_size", 100), _LARGEST_PAGE), max(call.number("page"), 1)
    listed = _without_colleagues(queue, list(tasks[(page - 1) * size : page * size]))
    return JsonResponse({"total": tasks.count(), "tasks": listed})


def next_task(call: Call) -> Any:
    queue = _open_queue(call, call.project(call.number("pk")))
    if task := queue.next_task():
        return _for_the_screen(queue, task)
    raise Refusal(404, notices.NOTHING_WAITS)


def read_task(call: Call) -> Any:
    task = call.task(call.number("pk"))
    return _for_the_screen(_open_queue(call, task.project), task)


def hold_task(call: Call) -> Any:
    """PUT keeps a shared task for the visitor a while longer, and DELETE gives it back."""
    task = call.task(call.number("pk"))
    queue = _open_queue(call, task.project)
    queue.hold(task) if call.request.method == "PUT" else queue.release(task)
    return JsonResponse({})


def _open_queue(call: Call, project: Any) -> Queue:
    """The visitor's queue in the project. It is refused to someone who is paused, or has failed the test."""
    queue = Queue(call.visitor, project)
    if queue.is_stopped:
        raise Refusal(403, notices.STANDINGS[queue.standing])
    return queue


def _without_colleagues(queue: Queue, tasks: list[Any]) -> list[dict[str, Any]]:
    own = {one.task_id: one for one in queue.visitor.user.annotations.filter(task__in=tasks).order_by("id")}
    given = {one["task"]: one for one in Prediction.objects.filter(task__in=tasks).values("id", "task", "result")}
    return [
        {
            "id": task.id,
            "project": task.project_id,
            "data": {name: value for name, value in task.data.items() if name != FEEDBACK},
            "predictions": [given[task.id]] if task.id in given else [],
            "annotations": [_as_json(queue, task, own[task.id])] if task.id in own else [],
        }
        for task in tasks
    ]


def _as_json(queue: Queue, task: Any, annotation: Any) -> dict[str, Any]:
    """An annotation for the screen. A practice item's right answer is sent only with the person's own answer."""
    fields = {name: getattr(annotation, name) for name in ("id", "result", "lead_time", "was_cancelled")}
    fields |= {"task": task.id, "completed_by": annotation.completed_by_id}
    return fields | ({FEEDBACK: task.data.get(FEEDBACK)} if queue.step == "practice" else {})


def _for_the_screen(queue: Queue, task: Any) -> Any:
    [shown], project, context = _without_colleagues(queue, [task]), queue.project, task.data.get("context")
    if not queue.purpose and not (isinstance(context, str) and "answer" in project.get_parsed_config()):
        raise Refusal(403, notices.OTHER_SCREEN)
    earlier = queue.visitor.user.annotations.filter(project=project, task__isnull=False).order_by("-id")
    if shown["annotations"]:
        earlier = earlier.filter(id__lt=shown["annotations"][0]["id"])
    guidelines = project.expert_instruction or ""
    shown |= {
        "step": queue.step,
        "left": queue.left,
        "is_shared": queue.is_shared,
        "may_skip": project.show_skip_button,
        "previous": earlier.values_list("task", flat=True).first(),
        "guidelines": {"html": guidelines, "version": stable_id(guidelines)},
    }
    return JsonResponse(shown | boundaries(context or "")._asdict(), json_dumps_params={"ensure_ascii": False})


def submit(call: Call) -> Any:
    """Save a submission. A second one updates the first, so a retry neither fails nor takes a colleague's slot."""
    task = call.task(call.number("pk"))
    if call.visitor.is_manager and not Queue(call.visitor, task.project).purpose:
        return call.pass_on()
    return _save(call, task, task.annotations.filter(completed_by=call.visitor.user).last())


def resubmit(call: Call) -> Any:
    annotation = call.annotation(call.number("pk"))
    return _save(call, annotation.task, annotation)


def overrule(call: Call) -> Any:
    """The manager's edit in Label Studio's own editor. It may change a reviewer's decision, but not an annotator's or a
    rater's work, which would then no longer count."""
    annotation = call.annotation(call.number("pk"))
    queue = Queue(call.visitor, annotation.task.project)
    is_anothers = annotation.completed_by_id != call.visitor.user.id
    if queue.purpose and is_anothers and queue.step in (*MARKING_STEPS, "ratings"):
        raise Refusal(409, notices.NOT_THE_AUTHOR)
    if queue.purpose and "result" in call.body:
        _checked(call, queue, annotation.task)
    return call.pass_on()


def _save(call: Call, task: Any, earlier: Any) -> Any:
    queue, user = _open_queue(call, task.project), call.visitor.user
    if earlier and queue.step == "practice":  # They have seen the answer, so the first try stands.
        return JsonResponse(_as_json(queue, task, earlier))
    if earlier and earlier.updated_by_id == call.visitor.manager and not call.visitor.is_manager:
        raise Refusal(409, notices.OVERRULED)
    sent = _checked(call, queue, task)
    if sent.was_cancelled and (not task.project.show_skip_button or (earlier and not earlier.was_cancelled)):
        raise Refusal(409, notices.NO_SKIP)
    annotation = earlier or Annotation(project=task.project, completed_by=user)
    annotation.task, annotation.updated_by = task, user
    annotation.result, annotation.was_cancelled = call.body["result"], sent.was_cancelled
    if sent.lead_time is not None:
        annotation.lead_time = sent.lead_time
    if sent.parent_prediction:
        annotation.parent_prediction = task.predictions.filter(pk=sent.parent_prediction).first()
    annotation.save()
    if queue.is_shared:
        queue.release(task)
    return JsonResponse(_as_json(queue, task, annotation), status=200 if earlier else 201)


def _checked(call: Call, queue: Queue, task: Any) -> _Submitted:
    """Validate a submit. What a pull would set aside is refused now, while its author can still correct it."""
    try:
        sent = _Submitted.model_validate(call.body)
        submission = Submission(sent.model_dump() | {"completed_by": call.visitor.user.id})
        check_submission(queue.step, task.data, submission)
        if submission.regions and BAD_CONTEXT in submission.choices:
            raise Refusal(400, notices.FLAG_WITH_SPANS)
    except ValidationError as error:
        raise Refusal(400, notices.UNREADABLE) from error
    except BadRecord as fault:
        raise Refusal(400, notices.UNSOUND.get(fault.reason, f"没有保存。\nNot saved: {fault}.")) from fault
    return sent

"""Tasks, annotations and drafts, as far as they are the visitor's own."""

# pyright: reportMissingImports=false

from typing import Any

from tasks.api import AnnotationAPI

from .....core.errors import BadRecord
from ....campaign.order import REVIEW_STEPS
from ....files.submissions import Submission
from ...decisions import check_submission
from ..roster import Purpose
from . import notices
from .calls import Call, Refusal

_TASK_FIELDS = ("id", "project", "data", "predictions", "queue", "unique_lock_id", "allow_postpone")
_SUBMITTED = ("result", "lead_time", "was_cancelled", "draft_id", "parent_prediction", "unique_id")
_DRAFTED = ("result", "lead_time", "was_postponed")


def _own_annotations(call: Call, annotations: Any) -> list[Any]:
    return [one for one in annotations or [] if Submission(one).account() == call.visitor.user.id]


def _own_drafts(call: Call, drafts: Any) -> list[Any]:
    own = set(call.visitor.user.drafts.values_list("id", flat=True)) if drafts else ()
    return [draft for draft in drafts or [] if draft["id"] in own]


def _blind(call: Call, task: dict[str, Any]) -> dict[str, Any]:
    """The task with no trace of anyone else."""
    return {name: task[name] for name in _TASK_FIELDS if name in task} | {
        "annotations": _own_annotations(call, task.get("annotations")),
        "drafts": _own_drafts(call, task.get("drafts")),
    }


def _narrowed(call: Call, response: Any, narrow: Any) -> Any:
    if response.status_code == 200:
        response.data = narrow(call, response.data)
    return response


def next_task(call: Call) -> Any:
    project = call.project(call.arguments.get("pk"))
    if "pk" not in call.arguments and call.request.GET.get("id") != "next_task":
        raise Refusal(403, notices.NOT_YOURS)
    response = _narrowed(call, call.forward(id="next_task", project=project.id), _blind)
    response["X-Tasks-Left"] = call.visitor.tasks_left(project)
    return response


def any_action(call: Call) -> Any:
    """The manager's actions stay as they are, and their next task is counted too."""
    response = call.view(call.request)
    if call.request.GET.get("id") == "next_task":
        response["X-Tasks-Left"] = call.visitor.tasks_left(call.project())
    return response


def list_tasks(call: Call) -> Any:
    paging = {name: call.request.GET[name] for name in ("page", "page_size", "fields") if name in call.request.GET}
    response = call.forward(project=call.project().id, **paging)
    return _narrowed(call, response, lambda _, page: page | _blind_page(call, page))


def _blind_page(call: Call, page: dict[str, Any]) -> dict[str, Any]:
    return {"total_annotations": 0, "tasks": [_blind(call, task) for task in page["tasks"]]}


def read_task(call: Call) -> Any:
    call.task(call.arguments["pk"])
    return _narrowed(call, call.forward(), _blind)


def list_annotations(call: Call) -> Any:
    call.task(call.arguments["pk"])
    return _narrowed(call, call.forward(), _own_annotations)


def read_annotation(call: Call) -> Any:
    call.annotation(call.arguments["pk"])
    return call.forward()


def submit(call: Call) -> Any:
    """A second submit changes the first, so a retry or another tab neither fails nor takes a colleague's slot."""
    task = call.task(call.arguments["pk"])
    if call.visitor.is_manager and not Purpose.of(task.project.description):
        return call.view(call.request, **call.arguments)
    if earlier := task.annotations.filter(completed_by=call.visitor.user).last():
        call.request.method, call.view, call.arguments = "PATCH", AnnotationAPI.as_view(), {"pk": earlier.id}
        return resubmit(call)
    _check(call, task)
    return call.forward(call.fields(*_SUBMITTED))


def resubmit(call: Call) -> Any:
    annotation = _changeable(call)
    _check(call, annotation.task)
    annotation.task.drafts.filter(user=call.visitor.user).delete()
    return call.forward({"was_cancelled": False} | call.fields("result", "lead_time", "was_cancelled"))


def overrule(call: Call) -> Any:
    """The manager may change a reviewer's decision. An annotator's work counts only as they left it."""
    annotation = call.annotation(call.arguments["pk"])
    purpose = Purpose.of(annotation.task.project.description)
    if purpose and purpose.step not in REVIEW_STEPS and annotation.completed_by_id != call.visitor.user.id:
        raise Refusal(409, notices.NOT_THE_AUTHOR)
    return resubmit(call) if purpose and "result" in call.body else call.view(call.request, **call.arguments)


def unskip(call: Call) -> Any:
    if not _changeable(call).was_cancelled:
        raise Refusal(403, notices.NOT_YOURS)
    return call.forward()


def _changeable(call: Call) -> Any:
    annotation = call.annotation(call.arguments["pk"])
    if annotation.updated_by_id == call.visitor.manager and not call.visitor.is_manager:
        raise Refusal(409, notices.OVERRULED)
    return annotation


def _check(call: Call, task: Any) -> None:
    """Refuse now, while its author can mend it, what a pull would set aside."""
    if not isinstance(call.body.get("result"), list) or not isinstance(call.body.get("was_cancelled", False), bool):
        raise Refusal(400, notices.UNREADABLE)
    submission = Submission(call.fields(*_SUBMITTED) | {"completed_by": call.visitor.user.id})
    try:
        if purpose := Purpose.of(task.project.description):
            check_submission(purpose.step, task.data, submission)
    except BadRecord as fault:
        raise Refusal(400, notices.UNSOUND.get(fault.reason, f"没有保存。\nNot saved: {fault}.")) from fault


def list_drafts(call: Call) -> Any:
    call.task(call.arguments["pk"])
    return _narrowed(call, call.forward(), _own_drafts)


def add_draft(call: Call) -> Any:
    task = call.task(call.arguments["pk"])
    if "annotation_id" in call.arguments and call.annotation(call.arguments["annotation_id"]).task_id != task.id:
        raise Refusal(403, notices.NOT_YOURS)
    return call.forward(call.fields(*_DRAFTED))


def use_draft(call: Call) -> Any:
    call.draft(call.arguments["pk"])
    return call.forward(call.fields(*_DRAFTED) if call.request.method == "PATCH" else None)

"""SageMaker Ground Truth's output: each worker's answers, or a manifest with one consolidated label for each text."""

from typing import Any

from ....core.errors import BadFile, BadRecord
from ....core.fields import JsonObject, as_objects, literal
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.recipe.importing import ImportOptions
from .crowd_elements import marked
from .tool import Tasks, Tool, rebuilt


def _job(record: JsonObject) -> str | None:
    """A manifest keeps a job's label under its name, beside NAME-metadata."""
    jobs = [name.removesuffix("-metadata") for name in record if name.endswith("-metadata")]
    return jobs[-1] if jobs and ("source" in record or "source-ref" in record) else None


def _workers(record: JsonObject) -> Any:
    """As a consolidation request, a human review and a manifest of a custom job list them."""
    if "datasetObjectId" in record:
        return record.get("annotations")
    label = record.get(_job(record) or "")
    return label.get("annotationsFromAllWorkers") if isinstance(label, dict) else record.get("humanAnswers")


def _data(record: JsonObject) -> JsonObject:
    """The text may itself be a JSON object with the question beside it."""
    given = record.get("dataObject") or record.get("inputContent")
    data = given if isinstance(given, dict) else record
    text = next((data[name] for name in ("content", "source", "s3Uri", "source-ref") if name in data), None)
    inner = literal(text)
    data = {name: value for name, value in data.items() if isinstance(value, str) and name not in ("content", "source")}
    return data | (inner if isinstance(inner, dict) else {"text": text} if text is not None else {})


def _workers_task(record: JsonObject) -> JsonObject:
    submissions = [
        {
            "completed_by": answer.get("workerId"),
            "result": marked(answer.get("annotationData") or answer.get("answerContent")),
            "lead_time": answer.get("timeSpentInSeconds"),
            "updated_at": answer.get("submissionTime"),
        }
        for answer in as_objects("annotations", _workers(record))
    ]
    return {"data": _data(record), "annotations": submissions}


def _manifest_task(record: JsonObject) -> JsonObject:
    job = _job(record) or ""
    about = record.get(f"{job}-metadata")
    if not isinstance(about, dict) or job not in record:
        return {"data": _data(record), "annotations": []}
    if about.get("failure-reason"):
        raise BadRecord("failed", f"SageMaker failed on it ({about['failure-reason']!s:.80}); have it labelled again")
    submission = {
        "completed_by": job,
        "result": marked(record[job]),
        "updated_at": about.get("creation-date"),
        "kind": "model" if about.get("human-annotated") == "no" else "person",
    }
    return {"data": _data(record), "annotations": [submission]}


def _is_response(record: JsonObject) -> bool:
    answers = record.get("answers")
    return isinstance(answers, list) and any(isinstance(one, dict) and "answerContent" in one for one in answers)


def _refuse_responses(file: InputFile, options: ImportOptions, progress: Progress) -> Tasks:
    raise BadFile(
        f"{file.name}: SageMaker's worker responses hold no text. Give the job's folder "
        "annotations/consolidated-annotation/consolidation-request, which has the same answers with their texts."
    )


TOOLS = (
    Tool(
        "SageMaker's worker answers",
        "sagemaker",
        lambda file, options, progress: rebuilt(file, file.json_entries(), _workers_task),
        lambda record: _workers(record) is not None,
    ),
    Tool(
        "SageMaker's output manifest",
        "sagemaker",
        lambda file, options, progress: rebuilt(file, file.json_entries(), _manifest_task),
        lambda record: _job(record) is not None,
        defaults={"final": True},
    ),
    Tool("SageMaker's worker responses", "sagemaker", _refuse_responses, _is_response),
)

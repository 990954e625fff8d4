"""Label Studio tasks as annotated items, whatever their project calls its fields."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.progress import Progress
from ...core.records import AnnotatedItem, Item, SetAside, item_id
from .fields import name_field, objects_field, text_field
from .offsets import COUNTINGS
from .submissions import Submission, sift

Tasks = Iterable[tuple[str, Any] | SetAside]
"""Tasks in the layout of a full export, each with its place in the file."""

_USUAL_NAMES = {
    "question": ("question", "query", "问题"),
    "context": ("context", "passage", "text", "paragraph", "document", "content", "上下文", "文本"),
}


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and bool(record.keys() & {"annotations", "completions"})


def is_task_list(record: dict[str, Any]) -> bool:
    """What the server answers at /api/tasks."""
    return isinstance(record.get("tasks"), list) and "total" in record


def full_tasks(file: InputFile) -> Tasks:
    for entry in file.json_entries():
        if not isinstance(entry, SetAside) and isinstance(entry[1], dict) and is_task_list(entry[1]):
            yield from ((f"record {number}", task) for number, task in enumerate(entry[1]["tasks"], 1))
        else:
            yield entry


def _submissions(task: dict[str, Any]) -> list[Submission]:
    return list(map(Submission, objects_field(task, "completions" if "completions" in task else "annotations")))


def _labels(region: dict[str, Any]) -> list[str]:
    labels = region.get("labels")
    return [label for label in labels if isinstance(label, str) and label.strip()] if isinstance(labels, list) else []


class ExportReader:
    """Reads one file's tasks under one mapping, and warns once of what it passed over."""

    def __init__(self, file: InputFile, mapping: Mapping[str, str]) -> None:
        if mapping.get("offsets", COUNTINGS[0]) not in COUNTINGS:
            raise BadFile(f"{file.name}: --map offsets= takes one of: {', '.join(COUNTINGS)}.")
        self.file, self.mapping = file, mapping
        self.labels: set[str] = set()
        self.counts: Counter[str] = Counter()

    def read(self, tasks: Tasks, progress: Progress) -> Iterator[AnnotatedItem | SetAside]:
        tasks = list(tasks)
        names = self._field_names([entry[1] for entry in tasks if not isinstance(entry, SetAside)])
        for entry in tasks:
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, task = entry
            try:
                if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
                    raise BadRecord("not_a_record", "not a task with 'data'; export the project again")
                yield from self._items(place, task, names)
            except BadRecord as fault:
                content = json.dumps(task.get("data") if isinstance(task, dict) else task, ensure_ascii=False)
                yield SetAside(self.file.name, place, fault.reason, str(fault), content)
        for warning in self._warnings():
            progress.warn(f"{self.file.name}: {warning}")

    def _field_names(self, tasks: list[Any]) -> dict[str, str | None]:
        """The fields that hold the context, the question and the id. No question means that labels stand for it."""
        datas = [task["data"] for task in tasks if isinstance(task, dict) and isinstance(task.get("data"), dict)]
        present = {name.strip().casefold(): name for data in datas for name in data}
        fields = f"its fields are {', '.join(present.values()):.200}"

        def find(field: str, *usual: str) -> str | None:
            given = self.mapping.get(field)
            found = next((present[name] for name in ([given.casefold()] if given else usual) if name in present), None)
            if given and not found and (field, given) != ("question", "label"):
                raise BadFile(f"{self.file.name}: no field is called {given!r}; {fields}. Correct --map {field}=.")
            return found

        names = {field: find(field, *usual) for field, usual in {**_USUAL_NAMES, "id": ("uid",)}.items()}
        if datas and not names["context"]:
            raise BadFile(
                f"{self.file.name}: the tasks have no context to hold spans; {fields}. "
                "If one of them is the marked text, give --map context=FIELD."
            )
        if datas and not (names["question"] or self.mapping.keys() & {"question", "ask"}):
            raise BadFile(
                f"{self.file.name}: the tasks have no question; {fields}. Give --map question=FIELD, "
                "or --map 'ask=One question for all?', or --map question=label to make an item for each label."
            )
        return names

    def _items(self, place: str, task: dict[str, Any], names: dict[str, Any]) -> Iterator[AnnotatedItem | SetAside]:
        data, submissions = task["data"], _submissions(task)
        context = text_field(data, names["context"])
        own_id = name_field(data, names["id"]) if data.get(names["id"]) not in (None, "") else None
        only = self.mapping.get("label")
        labels = {label for submission in submissions for region in submission.regions for label in _labels(region)}
        self.labels |= labels
        self.counts["drafts"] += len(task["drafts"]) if isinstance(task.get("drafts"), list) else 0
        if "ask" in self.mapping or names["question"]:
            asked = [(own_id, self.mapping.get("ask") or text_field(data, names["question"]), only)]
        else:
            asked = [(own_id and f"{own_id}:{label}", label, label) for label in ([only] if only else sorted(labels))]
        if not asked:
            raise BadRecord("no_label", "it has no labelled span to ask about; give --map label=NAME to keep it")
        for given_id, question, label in asked:
            sifted = sift([self._narrowed(one, label) for one in submissions], context, self.mapping.get("offsets"))
            self.counts["skips"] += len(sifted.skips)
            self.counts["prefilled"] += sum(annotation.prefilled for _, annotation in sifted.sound)
            yield from (one.set_aside(self.file.name, place, fault) for one, fault in sifted.refused)
            annotations = sorted((annotation for _, annotation in sifted.sound), key=lambda made: made.annotator)
            yield AnnotatedItem(Item(given_id or item_id(question, context), question, context), tuple(annotations))

    def _narrowed(self, submission: Submission, label: str | None) -> Submission:
        """The submission with only this label's spans, under the name that the mapping gives its author."""
        entry = dict(submission.entry)
        if label:
            values = ((result, result["value"]) for result in submission.results)
            entry["result"] = [result for result, value in values if "start" not in value or label in _labels(value)]
        if self.mapping.get("annotator") == "file":
            entry |= {"completed_by": file_annotator(self.file), "updated_by": None}
        return Submission(entry)

    def _warnings(self) -> Iterator[str]:
        only, by_label = self.mapping.get("label"), self.mapping.get("question") == "label"
        labels = f"{', '.join(sorted(self.labels)):.200}"
        if only and only not in self.labels:
            yield f"no span has the label {only!r}; the labels are {labels}."
        if len(self.labels) > 1 and not only and not by_label:
            yield f"spans of every label ({labels}) count as answers. Keep one with --map label=NAME."
        if self.counts["skips"] or self.counts["drafts"]:
            yield f"left out skips ({self.counts['skips']:,}) and drafts ({self.counts['drafts']:,}), as unfinished."
        if prefilled := self.counts["prefilled"]:
            yield f"annotations that began from a prediction ({prefilled:,}) inflate agreement, and are reported apart."


def file_annotator(file: InputFile) -> str:
    """The file's name without its endings, for tools that export a file for each person."""
    name = file.path.name.removesuffix(".gz")
    return name[: len(name) - len(file.suffix)]

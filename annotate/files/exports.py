"""Tasks from any tool as annotated items, whatever their project calls its fields."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...core import fields
from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.offsets import COUNTINGS, Claim, place_spans
from ...core.progress import Progress
from ...core.records import AnnotatedItem, Annotation, Example, Item, SetAside, item_id
from .field_names import FieldNames, field_names
from .submissions import Submission, sift
from .tools.tool import Tasks, file_annotator

# What `--map` can say beside the names of fields, with the values that each takes.
_CHOICES = {
    "offsets": COUNTINGS,
    "crlf": ("one", "two"),
    "annotator": ("file", "folder"),
    "empty": ("no_answer", "unopened"),
    "final": ("yes", "no"),
    "rejected": ("keep", "drop"),
    "edited": ("keep",),
    "ground_truth": ("keep",),
}
_REMEDIES = {
    "cross_edited": "someone other than its author saved it last; to count it as the author's, give --map edited=keep",
    "ground_truth": "it is ground truth; give --gold to take it as gold, or --map ground_truth=keep to count it",
}
_PATH = re.compile(r"\s*(?:(?:https?|s3|gs|azure-blob|file)://|/data/(?:upload|local-files)|/storage-data/)\S*\s*")

Read = AnnotatedItem | Example | SetAside


class ExportReader:
    """Reads one file's tasks under one mapping, and warns once of what it passed over."""

    def __init__(self, file: InputFile, mapping: Mapping[str, str], progress: Progress, gold: bool = False) -> None:
        for name, choices in _CHOICES.items():
            if mapping.get(name, choices[0]) not in choices:
                raise BadFile(f"{file.name}: --map {name}= takes one of: {', '.join(choices)}.")
        self.file, self.mapping, self.progress, self.gold = file, mapping, progress, gold
        self.final = mapping.get("final") == "yes"
        self.owner = file_annotator(file, mapping) if "annotator" in mapping else None
        self.labels: set[str] = set()
        self.counts: Counter[str] = Counter()

    def read(self, entries: Tasks) -> Iterator[Read]:
        entries = list(entries)
        tasks = [task for entry in entries if not isinstance(entry, SetAside) and (task := _sound(entry[1]))]
        names = field_names(self.file, self.mapping, tasks, self.progress)
        if self.gold and not any(one.is_ground_truth for _, submissions in tasks for one in submissions):
            if any(sum(not one.is_skip for one in submissions) > 1 for _, submissions in tasks):
                raise BadFile(
                    f"{self.file.name}: its tasks have several annotations, and none is ground truth. "
                    "Mark the right ones as ground truth and export again, or import it without --gold."
                )
            self.final = True
        for entry in entries:
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, task = entry
            try:
                yield from self._task(place, task, names)
            except BadRecord as fault:
                content = json.dumps(task.get("data") if isinstance(task, dict) else task, ensure_ascii=False)
                yield SetAside(self.file.name, place, fault.reason, str(fault), content)
        for warning in self._warnings():
            self.progress.warn(f"{self.file.name}: {warning}")

    def _task(self, place: str, task: Any, names: FieldNames) -> Iterator[Read]:
        data, submissions = _parts(task)
        context = fields.filled_text(names.context, data.get(names.context))
        texts = [region.get("text") for submission in submissions for region in submission.regions]
        if _PATH.fullmatch(context) and not (
            texts and all(isinstance(text, str) and text in context for text in texts)
        ):
            raise BadRecord(
                "context_is_path",
                f"'{names.context}' holds a file's address, not the marked text; put the text in its place",
            )
        own_id = fields.optional_text("id", data.get(names.id))
        only = self.mapping.get("label")
        labels = {label for submission in submissions for region in submission.regions for label in _labels(region)}
        self.labels |= labels
        self.counts["drafts"] += len(task["drafts"]) if isinstance(task.get("drafts"), list) else 0
        if "ask" in self.mapping or names.question:
            question = self.mapping.get("ask") or fields.filled_text(names.question, data.get(names.question))
            asked = [(own_id, question, only)]
        else:
            asked = [(own_id and f"{own_id}:{label}", label, label) for label in ([only] if only else sorted(labels))]
        if not asked:
            raise BadRecord("no_label", "it has no labelled span to ask about; give --map label=NAME to keep it")
        for given_id, question, label in asked:
            item = Item(given_id or item_id(question, context), question, context)
            yield from self._item(place, item, [self._narrowed(submission, label) for submission in submissions])

    def _item(self, place: str, item: Item, submissions: list[Submission]) -> Iterator[Read]:
        truths = [one for one in submissions if one.is_ground_truth and self.gold]
        others = [one for one in submissions if not (one.is_ground_truth and self.gold)]
        references = [Submission(one.entry | {"ground_truth": False, "updated_by": None}) for one in truths]
        counting, crlf_as_one = self.mapping.get("offsets"), self.mapping.get("crlf") == "one"
        sifted, known = (sift(heap, item.context, counting, crlf_as_one=crlf_as_one) for heap in (others, references))
        for submission, fault in sifted.refused + known.refused:
            fault = BadRecord(fault.reason, _REMEDIES.get(fault.reason, str(fault)))
            yield replace(submission.set_aside(self.file.name, place, fault), item=item.id)
        self.counts["skips"] += len(sifted.skips)
        self.counts["prefilled"] += sum(annotation.prefilled for _, annotation in sifted.sound)
        annotations = sorted((annotation for _, annotation in sifted.sound), key=lambda made: made.annotator)
        if known.sound:
            yield _example(item, known.sound[0][1])
        elif self.final and len(annotations) == 1 and annotations[0].kind == "person" and not annotations[0].flag:
            yield _example(item, annotations.pop())
            return
        yield AnnotatedItem(item, tuple(annotations))

    def _narrowed(self, submission: Submission, label: str | None) -> Submission:
        """The submission with only this label's spans, as the mapping has it."""
        entry = dict(submission.entry)
        if label:
            values = ((result, result["value"]) for result in submission.results)
            entry["result"] = [result for result, value in values if "start" not in value or label in _labels(value)]
        if self.owner:
            entry["completed_by"] = self.owner
        if self.owner or "edited" in self.mapping or submission.is_unchanged_by_others:
            entry["updated_by"] = None
        if self.mapping.get("rejected") == "keep" and entry.get("last_action") == "rejected":
            entry |= {"last_action": None, "updated_by": None}
        if "ground_truth" in self.mapping:
            entry["ground_truth"] = False
        return Submission(entry)

    def _warnings(self) -> Iterator[str]:
        only, by_label = self.mapping.get("label"), self.mapping.get("question") == "label"
        labels = f"{', '.join(sorted(self.labels)):.200}"
        if only and self.labels and only not in self.labels:
            yield f"no span has the label {only!r}; the labels are {labels}."
        if self.owner and "/" in self.owner:
            yield f"its annotator is called {self.owner}, since files of its name stand in other places too."
        if len(self.labels) > 1 and not only and not by_label:
            yield f"spans of every label ({labels}) count as answers. Keep one with --map label=NAME."
        if self.counts["skips"] or self.counts["drafts"]:
            yield f"left out skips ({self.counts['skips']:,}) and drafts ({self.counts['drafts']:,}), as unfinished."
        if prefilled := self.counts["prefilled"]:
            yield f"annotations that began from a prediction ({prefilled:,}) inflate agreement, and are reported apart."


def _parts(task: Any) -> tuple[fields.Record, list[Submission]]:
    if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
        raise BadRecord("not_a_record", "not a task with 'data'; export the project again")
    name = "completions" if "completions" in task else "annotations"
    return task["data"], list(map(Submission, fields.as_objects(name, task.get(name))))


def _sound(task: Any) -> tuple[fields.Record, list[Submission]] | None:
    try:
        return _parts(task)
    except BadRecord:
        return None


def _labels(region: fields.Record) -> list[str]:
    labels = region.get("labels")
    return [label for label in labels if isinstance(label, str) and label.strip()] if isinstance(labels, list) else []


def _example(item: Item, annotation: Annotation) -> Example:
    claims = (Claim(span.start, span.end, span.text) for span in annotation.spans)
    return Example(item.id, item.question, item.context, place_spans(item.context, claims, []))

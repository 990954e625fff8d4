"""Tasks from any tool as annotated items, whatever their project calls its fields."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core import fields
from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.offsets import Claim, place_spans
from ...core.progress import Progress
from ...core.recipe.importing import ImportOptions
from ...core.records import AnnotatedItem, Annotation, Example, Item, SetAside, item_id
from .field_names import FieldNames, field_names, fitting_edges
from .submissions import Submission, sift
from .tools.tool import Tasks, file_annotator

_REMEDIES = {
    "cross_edited": "someone other than its author saved it last; to count it as the author's, give --keep-edited",
    "ground_truth": "it is ground truth; give --gold to take it as gold, or --keep-ground-truth to count it",
}
_TASKS_TRIED = 200
_PATH = re.compile(r"\s*(?:(?:https?|s3|gs|azure-blob|file)://|/data/(?:upload|local-files)|/storage-data/)\S*\s*")

Read = AnnotatedItem | Example | SetAside


class ExportReader:
    """Reads one file's tasks under one set of options, and warns once of what it passed over."""

    def __init__(self, file: InputFile, options: ImportOptions, progress: Progress) -> None:
        self.file, self.options, self.progress = file, options, progress
        self.gold, self.final = options.gold, bool(options.final)
        self.owner = file_annotator(file, options.annotator) if options.annotator in ("file", "folder") else None
        self.other_texts: set[str] = set()
        self.labels: set[str] = set()
        self.counts: Counter[str] = Counter()

    def read(self, entries: Tasks) -> Iterator[Read]:
        entries = list(entries)
        tasks = [task for entry in entries if not isinstance(entry, SetAside) and (task := _sound(entry[1]))]
        names = field_names(self.file, self.options, tasks, self.progress)
        self.other_texts = _other_texts(tasks, names.context)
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
        if self.other_texts:
            submissions = list(map(self._in_context, submissions))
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
        only = self.options.label
        labels = {label for submission in submissions for region in submission.regions for label in _labels(region)}
        self.labels |= labels
        self.counts["drafts"] += len(task["drafts"]) if isinstance(task.get("drafts"), list) else 0
        if self.options.ask or names.question:
            question = self.options.ask or fields.filled_text(names.question, data.get(names.question))
            asked = [(own_id, question, only)]
        else:
            asked = [(own_id and f"{own_id}:{label}", label, label) for label in ([only] if only else sorted(labels))]
        if not asked:
            raise BadRecord("no_label", "it has no labelled span to ask about; give --label NAME to keep it")
        for given_id, question, label in asked:
            item = Item(given_id or item_id(question, context), question, context, meta=self._meta(data, names))
            narrowed = [self._narrowed(submission, label) for submission in submissions]
            guidelines = data.get("guidelines") if "uid" in data else None
            yield from self._item(place, item, narrowed, guidelines if isinstance(guidelines, str) else None)

    def _meta(self, data: fields.JsonObject, names: FieldNames) -> fields.JsonObject | None:
        """A task with a `uid` is one of ours, and has no fields of the user's."""
        wanted = self.options.meta
        own = (pair for pair in data.items() if pair[0] not in names and (wanted is None or pair[0] in wanted))
        return None if "uid" in data else fields.as_meta(own)

    def _in_context(self, submission: Submission) -> Submission:
        kept = [
            result
            for result in submission.results
            if "start" not in result["value"] or str(result.get("to_name")) not in self.other_texts
        ]
        return Submission(submission.entry | {"result": kept})

    def _item(self, place: str, item: Item, submissions: list[Submission], guidelines: str | None) -> Iterator[Read]:
        truths = [one for one in submissions if one.is_ground_truth and self.gold]
        others = [one for one in submissions if not (one.is_ground_truth and self.gold)]
        references = [Submission(one.entry | {"ground_truth": False, "updated_by": None}) for one in truths]
        counting, crlf_as_one = self.options.offsets, self.options.crlf == "one"
        sifted, known = (sift(heap, item.context, counting, crlf_as_one=crlf_as_one) for heap in (others, references))
        for submission, fault in sifted.refused + known.refused:
            fault = BadRecord(fault.reason, _REMEDIES.get(fault.reason, str(fault)))
            yield replace(submission.set_aside(self.file.name, place, fault), item=item.id)
        self.counts["skips"] += len(sifted.skips)
        self.counts["prefilled"] += sum(annotation.prefilled for _, annotation in sifted.sound)
        annotations = sorted((annotation for _, annotation in sifted.sound), key=lambda made: made.annotator)
        annotations = [replace(one, guidelines=guidelines) for one in annotations] if guidelines else annotations
        if known.sound:
            yield _example(item, known.sound[0][1])
        elif self.final and len(annotations) == 1 and annotations[0].kind == "person" and not annotations[0].flag:
            yield _example(item, annotations.pop())
            return
        yield AnnotatedItem(item, tuple(annotations))

    def _narrowed(self, submission: Submission, label: str | None) -> Submission:
        """The submission with only this label's spans, as the options have it."""
        entry = dict(submission.entry)
        if label:
            values = ((result, result["value"]) for result in submission.results)
            kept = ((result, value) for result, value in values if "start" not in value or label in _labels(value))
            entry["result"] = [result | {"value": value | {"labels": []}} for result, value in kept]
        if self.owner:
            entry["completed_by"] = self.owner
        if self.owner or self.options.keep_edited or submission.is_unchanged_by_others:
            entry["updated_by"] = None
        if self.options.rejected == "keep" and entry.get("last_action") == "rejected":
            entry |= {"last_action": None, "updated_by": None}
        if self.options.keep_ground_truth:
            entry["ground_truth"] = False
        return Submission(entry)

    def _warnings(self) -> Iterator[str]:
        only, by_label = self.options.label, self.options.mapping.get("question") == "label"
        labels = f"{', '.join(sorted(self.labels)):.200}"
        if only and self.labels and only not in self.labels:
            yield f"no span has the label {only!r}; the labels are {labels}."
        if self.owner and "/" in self.owner:
            yield f"its annotator is called {self.owner}, since files of its name stand in other places too."
        if len(self.labels) > 1 and not only and not by_label:
            yield f"spans of every label ({labels}) count as answers. Keep one with --label NAME."
        if self.other_texts:
            yield f"spans in {', '.join(sorted(self.other_texts)):.100} are left out, since that is not the context."
        if self.counts["skips"] or self.counts["drafts"]:
            yield f"left out skips ({self.counts['skips']:,}) and drafts ({self.counts['drafts']:,}), as unfinished."
        if prefilled := self.counts["prefilled"]:
            yield f"annotations that began from a prediction ({prefilled:,}) inflate agreement, and are reported apart."


def _parts(task: Any) -> tuple[fields.JsonObject, list[Submission]]:
    if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
        raise BadRecord("not_a_record", "not a task with 'data'; export the project again")
    name = "completions" if "completions" in task else "annotations"
    return task["data"], list(map(Submission, fields.as_objects(name, task.get(name))))


def _other_texts(tasks: list[tuple[fields.JsonObject, list[Submission]]], context: str) -> set[str]:
    """A screen may have labels on several texts. These are the names of those that are not the context."""
    fits: Counter[str] = Counter()
    spans: Counter[str] = Counter()
    for data, submissions in tasks[:_TASKS_TRIED]:
        for result in (result for one in submissions for result in one.results if "start" in result["value"]):
            spans[name := str(result.get("to_name"))] += 1
            fits[name] += bool(fitting_edges(data.get(context), [Submission({"result": [result]})]))
    fitting = {name for name in spans if 2 * fits[name] > spans[name]}
    in_context = {context} if context in spans else fitting
    return spans.keys() - in_context - {"None"} if in_context else set()


def _sound(task: Any) -> tuple[fields.JsonObject, list[Submission]] | None:
    try:
        data, submissions = _parts(task)
        for submission in submissions:
            fields.as_objects("result", submission.entry.get("result"))
        return data, submissions
    except BadRecord:
        return None


def _labels(region: fields.JsonObject) -> list[str]:
    labels = region.get("labels")
    return [label for label in labels if isinstance(label, str) and label.strip()] if isinstance(labels, list) else []


def _example(item: Item, annotation: Annotation) -> Example:
    claims = (Claim(span.start, span.end, span.text, label=span.label) for span in annotation.spans)
    return Example(item.id, item.question, item.context, place_spans(item.context, claims, []), meta=item.meta)

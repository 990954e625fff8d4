"""Turning any tool's exported tasks into annotated items, whatever names the project gave its fields."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ...core import fields
from ...core.errors import BadFile, BadRecord
from ...core.fields import Entry, JsonObject, read_each, refused
from ...core.file_import import FileImport
from ...core.files import InputFile
from ...core.offsets import Claim, place_spans
from ...core.records import AnnotatedItem, Annotation, Example, Item, SetAside, item_id
from ...core.split_names import stated_split
from .submissions import Submission, sift

_REMEDIES = {
    "cross_edited": "someone other than its author saved it last; to count it as the author's, give --keep-edited",
    "ground_truth": "it is ground truth; give --gold to take it as gold, or --keep-ground-truth to count it",
}
_QUESTIONS = ("question", "query", "问题")
_CONTEXTS = ("context", "passage", "text", "paragraph", "document", "content", "sentence", "上下文", "文本")
_TASKS_TRIED = 200
_PATH = re.compile(r"\s*(?:(?:https?|s3|gs|azure-blob|file)://|/data/(?:upload|local-files)|/storage-data/)\S*\s*")

_Imported = AnnotatedItem | Example | SetAside


class Tool(NamedTuple):
    """One kind of export: how to recognise it, and how to read its tasks."""

    name: str
    layout: str
    """The export's name for `--as`."""
    tasks: Callable[[FileImport], Iterable[Entry]]
    """Converts the file to tasks as in Label Studio's full export, so that one reader serves every tool."""
    fits_record: Callable[[JsonObject], bool] = lambda record: False
    """Whether one of a JSON file's first records shows it to be this tool's."""
    fits_file: Callable[[InputFile], object] = lambda file: False
    defaults: Mapping[str, Any] = {}
    """The import options that apply unless the user gives others."""
    options: tuple[str, ...] = ()
    """The import options that apply only to this tool."""
    may_join_people: Callable[[InputFile], bool] = lambda file: False
    """Whether `tasks` may raise `Uncertain`, because equal names could be one person or several."""


class _Task(NamedTuple):
    data: JsonObject
    submissions: list[Submission]
    drafts: int

    @classmethod
    def of(cls, task: JsonObject) -> "_Task":
        if not isinstance(task.get("data"), dict):
            raise BadRecord("not_a_record", "not a task with 'data'; export the project again")
        name, drafts = "completions" if "completions" in task else "annotations", task.get("drafts")
        entries = fields.as_objects(name, task.get(name))
        for entry in entries:
            fields.as_objects("result", entry.get("result"))
        return cls(task["data"], list(map(Submission, entries)), len(drafts) if isinstance(drafts, list) else 0)

    @property
    def labels(self) -> set[str]:
        return {label for one in self.submissions for region in one.regions for label in _labels(region)}

    def fitting_edges(self, name: str) -> int:
        return sum(submission.fitting_edges(self.data.get(name)) for submission in self.submissions)


class _FieldNames(NamedTuple):
    """The project's own names for our fields; empty if it has none. Without a question, each label is one."""

    context: str
    question: str
    id: str


def labels_in(entries: Iterable[Entry]) -> set[str]:
    tasks = read_each("", entries, _Task.of)
    return {label for task in tasks if not isinstance(task, SetAside) for label in task[1].labels}


class ExportReader:
    """Reads one file's tasks, and warns once about each kind of thing that it left out."""

    def __init__(self, job: FileImport, owner: str | None) -> None:
        """If `owner` is given, every annotation in the file counts as that person's."""
        self.job, self.source, self.options, self.owner = job, job.file.name, job.options, owner
        self.final = bool(job.options.final)
        self.other_texts: set[str] = set()
        self.labels: set[str] = set()
        self.counts: Counter[str] = Counter()

    def read(self, given: Iterable[Entry]) -> Iterator[_Imported]:
        entries = list(read_each(self.source, given, _Task.of))
        tasks = [entry[1] for entry in entries if not isinstance(entry, SetAside)]
        names = _field_names(self.job, tasks) if tasks else _FieldNames("", "", "")
        self.other_texts = _other_texts(tasks[:_TASKS_TRIED], names.context)
        if self.options.gold and not any(one.is_ground_truth for task in tasks for one in task.submissions):
            if any(sum(not one.is_skip for one in task.submissions) > 1 for task in tasks):
                raise BadFile(
                    f"{self.source}: its tasks have several annotations, and none is ground truth. "
                    "Mark the right ones as ground truth and export again, or import it without --gold."
                )
            self.final = True
        for entry in entries:
            if isinstance(entry, SetAside):
                yield entry
                continue
            try:
                yield from self._items(*entry, names)
            except BadRecord as fault:
                yield refused(self.source, entry[0], fault, entry[1].data)
        for warning in self._warnings():
            self.job.warn(warning)

    def _items(self, place: str, task: _Task, names: _FieldNames) -> Iterator[_Imported]:
        """Yield the task's item, or an item for each label if the labels are the questions."""
        data, options = task.data, self.options
        if self.other_texts:
            task = task._replace(submissions=list(map(self._without_other_texts, task.submissions)))
        context = fields.filled_text(names.context, data.get(names.context))
        if _PATH.fullmatch(context):
            texts = [region.get("text") for submission in task.submissions for region in submission.regions]
            if not (texts and all(isinstance(text, str) and text in context for text in texts)):
                message = f"'{names.context}' holds a file's address, not the marked text; put the text in its place"
                raise BadRecord("context_is_path", message)
        own_id = fields.optional_text("id", data.get(names.id))
        self.labels |= (labels := task.labels)
        self.counts["drafts"] += task.drafts
        if options.ask or names.question:
            question = options.ask or fields.filled_text(names.question, data.get(names.question))
            asked = [(own_id, question, options.label)]
        elif labels := {options.label} if options.label else labels:
            asked = [(own_id and f"{own_id}:{label}", label, label) for label in sorted(labels)]
        else:
            raise BadRecord("no_label", "it has no labelled span to ask about; give --label NAME to keep it")
        is_ours = "uid" in data  # Our own tasks have no fields of the user's.
        own = [] if is_ours else [pair for pair in data.items() if pair[0] not in names and options.keeps(pair[0])]
        guidelines = data["guidelines"] if is_ours and isinstance(data.get("guidelines"), str) else None
        split = stated_split(data.get("split"))
        for given_id, question, label in asked:
            id = given_id or item_id(question, context)
            item = Item(id, question, context, split=split, meta=fields.as_meta(own))
            yield from self._item(place, item, [self._adjusted(one, label) for one in task.submissions], guidelines)

    def _without_other_texts(self, submission: Submission) -> Submission:
        results, others = submission.results, self.other_texts
        kept = [one for one in results if "start" not in one["value"] or str(one.get("to_name")) not in others]
        return Submission(submission.entry | {"result": kept})

    def _item(
        self, place: str, item: Item, submissions: list[Submission], guidelines: str | None
    ) -> Iterator[_Imported]:
        options = self.options
        truths = [one for one in submissions if one.is_ground_truth and options.gold]
        others = [one for one in submissions if not (one.is_ground_truth and options.gold)]
        references = [Submission(one.entry | {"ground_truth": False, "updated_by": None}) for one in truths]
        check = partial(sift, context=item.context, counting=options.offsets, crlf_as_one=options.crlf == "one")
        sifted, gold = check(others), check(references)
        for submission, fault in sifted.refused + gold.refused:
            fault = BadRecord(fault.reason, _REMEDIES.get(fault.reason, str(fault)))
            yield replace(submission.set_aside(self.source, place, fault), item=item.id)
        annotations = sorted((annotation for _, annotation in sifted.sound), key=lambda made: made.annotator)
        annotations = [replace(one, guidelines=guidelines) for one in annotations] if guidelines else annotations
        self.counts["skips"] += len(sifted.skips)
        self.counts["prefilled"] += sum(annotation.prefilled for annotation in annotations)
        if gold.sound:
            yield _example(item, gold.sound[0][1])
        elif self.final and len(annotations) == 1 and annotations[0].kind == "person" and not annotations[0].flag:
            yield _example(item, annotations[0])
            return
        yield AnnotatedItem(item, tuple(annotations))

    def _adjusted(self, submission: Submission, label: str | None) -> Submission:
        """The submission with the import options applied. If `label` is given, only its spans are kept."""
        entry = dict(submission.entry)
        if label:
            values = ((result, result["value"]) for result in submission.results)
            kept = ((result, value) for result, value in values if "start" not in value or label in _labels(value))
            entry["result"] = [result | {"value": value | {"labels": []}} for result, value in kept]
        if self.owner:
            entry["completed_by"] = self.owner
        # A reviewer who accepts a submission, or a user who imports it, saves it without editing it.
        if self.owner or self.options.keep_edited or entry.get("last_action") in ("accepted", "imported"):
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


def _field_names(job: FileImport, tasks: list[_Task]) -> _FieldNames:
    """Which of a project's own fields hold the context, the question and the id."""
    source, mapping = job.file.name, job.mapping
    present = tuple(dict.fromkeys(name for task in tasks for name in task.data))
    listed = f"its fields are {', '.join(present):.200}"

    def find(field: str, *usual: str) -> list[str]:
        given = mapping.get(field, "").casefold()
        wanted = [given, given.removeprefix("input.")] if given else usual  # MTurk's columns begin so.
        if not (found := fields.matching(present, *wanted)) and given and (field, given) != ("question", "label"):
            raise BadFile(f"{source}: no field is called {mapping[field]!r}; {listed}. Correct --map {field}=.")
        return list(found)

    contexts, questions, ids = find("context", *_CONTEXTS), find("question", *_QUESTIONS), find("id", "uid")
    if not contexts:
        raise BadFile(
            f"{source}: the tasks have no context to hold spans; {listed}. "
            "If one of them is the marked text, give --map context=FIELD."
        )
    if not (questions or "question" in mapping or job.options.ask):
        raise BadFile(
            f"{source}: the tasks have no question; {listed}. Give --map question=FIELD, "
            "or --ask 'One question for all?', or --map question=label to make an item for each label."
        )
    context = _marked_field(job, contexts, tasks[:_TASKS_TRIED]) if len(contexts) > 1 else contexts[0]
    return _FieldNames(context, next(iter(questions), ""), next(iter(ids), ""))


def _marked_field(job: FileImport, names: list[str], tasks: list[_Task]) -> str:
    """Which of several text fields was annotated, such as a passage or its sentence: the one that the spans fit."""
    fits = {name: sum(task.fitting_edges(name) for task in tasks) for name in names}
    best, second = sorted(names, key=lambda name: -fits[name])[:2]
    if fits[best] and fits[best] == fits[second] and any(one.data.get(best) != one.data.get(second) for one in tasks):
        raise BadFile(f"{job.file.name}: the spans fit both {best!r} and {second!r}. Give --map context=FIELD.")
    if best != names[0]:
        job.warn(f"the spans fit {best!r} better than {names[0]!r}, so that is the context.")
    return best


def _other_texts(tasks: list[_Task], context: str) -> set[str]:
    """The names of the labelled texts that are not the context, where a screen has several."""
    fits: Counter[str] = Counter()
    spans: Counter[str] = Counter()
    for task in tasks:
        for result in (result for one in task.submissions for result in one.results if "start" in result["value"]):
            spans[name := str(result.get("to_name"))] += 1
            fits[name] += bool(Submission({"result": [result]}).fitting_edges(task.data.get(context)))
    in_context = {context} if context in spans else {name for name in spans if 2 * fits[name] > spans[name]}
    return spans.keys() - in_context - {"None"} if in_context else set()


def _labels(region: JsonObject) -> list[str]:
    labels = region.get("labels")
    return [label for label in labels if isinstance(label, str) and label.strip()] if isinstance(labels, list) else []


def _example(item: Item, annotation: Annotation) -> Example:
    claims = (Claim(span.start, span.end, span.text, label=span.label) for span in annotation.spans)
    spans = place_spans(item.context, claims, [])
    return Example(item.id, item.question, item.context, spans, split=item.split, meta=item.meta)

"""Which of a project's own fields hold the context, the question and the id."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.fields import JsonObject
from ...core.files import InputFile
from ...core.progress import Progress
from ...core.recipe.importing import ImportOptions
from .submissions import Submission

_QUESTIONS = ("question", "query", "问题")
_CONTEXTS = ("context", "passage", "text", "paragraph", "document", "content", "sentence", "上下文", "文本")
_TASKS_TRIED = 200

Task = tuple[JsonObject, list[Submission]]


class FieldNames(NamedTuple):
    """Empty where there is no such field. With no question, the labels stand for it."""

    context: str
    question: str
    id: str


def field_names(file: InputFile, options: ImportOptions, tasks: Sequence[Task], progress: Progress) -> FieldNames:
    mapping = options.mapping
    present = {name.strip().casefold(): name for data, _ in tasks for name in data}
    listed = f"its fields are {', '.join(present.values()):.200}"

    def find(field: str, *usual: str) -> list[str]:
        given = mapping.get(field, "").casefold()
        wanted = [given, given.removeprefix("input.")] if given else usual  # MTurk's columns begin so.
        found = [present[name] for name in dict.fromkeys(wanted) if name in present]
        if given and tasks and not found and (field, given) != ("question", "label"):
            raise BadFile(f"{file.name}: no field is called {mapping[field]!r}; {listed}. Correct --map {field}=.")
        return found

    contexts, questions, ids = find("context", *_CONTEXTS), find("question", *_QUESTIONS), find("id", "uid")
    if tasks and not contexts:
        raise BadFile(
            f"{file.name}: the tasks have no context to hold spans; {listed}. "
            "If one of them is the marked text, give --map context=FIELD."
        )
    if tasks and not (questions or "question" in mapping or options.ask):
        raise BadFile(
            f"{file.name}: the tasks have no question; {listed}. Give --map question=FIELD, "
            "or --ask 'One question for all?', or --map question=label to make an item for each label."
        )
    if len(contexts) > 1:
        contexts = [_marked_field(file, contexts, tasks[:_TASKS_TRIED], progress)]
    return FieldNames(*(found[0] if found else "" for found in (contexts, questions, ids)))


def _marked_field(file: InputFile, names: list[str], tasks: Sequence[Task], progress: Progress) -> str:
    """A screen may show a passage and ask for spans in one of its sentences. The spans tell which was marked."""
    fits = {name: sum(fitting_edges(data.get(name), submissions) for data, submissions in tasks) for name in names}
    best, second = sorted(names, key=lambda name: -fits[name])[:2]
    if fits[best] and fits[best] == fits[second] and any(data.get(best) != data.get(second) for data, _ in tasks):
        raise BadFile(f"{file.name}: the spans fit both {best!r} and {second!r}. Give --map context=FIELD.")
    if best != names[0]:
        progress.warn(f"{file.name}: the spans fit {best!r} better than {names[0]!r}, so that is the context.")
    return best


def fitting_edges(text: object, submissions: list[Submission]) -> int:
    """The spans' edges that lie in the text and cut no word, where the span's own text, if any, agrees."""
    if not isinstance(text, str):
        return 0
    count = 0
    for submission in submissions:
        with suppress(BadRecord):
            for start, end, quoted, *_ in submission.claims:
                if end is not None and 0 <= end <= len(text) and quoted in (None, text[start:end]):
                    pairs = (text[max(edge - 1, 0) : edge + 1] for edge in (start or 0, end))
                    count += sum(not (len(pair) == 2 and pair.isascii() and pair.isalnum()) for pair in pairs)
    return count

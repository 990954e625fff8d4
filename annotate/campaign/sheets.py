"""Marking gold or auditing in a spreadsheet, with no server. Spans are written into the text: {{like this}}."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.files.delimited import find_header
from ...core.files.tables import named_rows
from ...core.output import write_csv
from ...core.privacy import public
from ...core.records import Example, Item, SetAside, Span, stable_id
from ...core.text import comparable
from ...core.workspace import Workspace
from .labels import Ruling, final_spans

_DECISIONS = {
    **dict.fromkeys(("ok", "yes", "done", "right", "对", "正确", "是"), "ok"),
    **dict.fromkeys(("noanswer", "无答案", "没有答案"), "no answer"),
    **dict.fromkeys(("badcontext", "上下文有误"), "bad context"),
}


@dataclass
class SheetRead:
    taken: int = 0
    """Rows that changed something."""
    untouched: int = 0
    """Rows that are as they were written, and have no decision."""
    set_aside: list[SetAside] = field(default_factory=list)
    """Rows to correct in the sheet, which can then be read again."""


def _row_key(item_id: str) -> str:
    """A row's key. It starts with a letter, or a spreadsheet would turn an id such as 12e45 into a number."""
    return f"k{stable_id('sheet', item_id)}"


def _brackets(context: str) -> tuple[str, str]:
    return ("⟦", "⟧") if "{" in context or "}" in context else ("{{", "}}")


def _bracketed(context: str, spans: Iterable[Span]) -> str:
    (opening, closing), pieces, reached = _brackets(context), [], 0
    for span in spans:
        pieces += [context[reached : span.start], opening, context[span.start : span.end], closing]
        reached = span.end
    return "".join(pieces) + context[reached:]


def _note(example: Example) -> str:
    return (example.meta or {}).get("note", "")


def write_sheet(workspace: Workspace, path: Path, examples: Iterable[Example]) -> int:
    """Write a row for each example, masked as the recipe says. Returns their count."""
    if path.suffix.lower() != ".csv":
        raise BadFile(f"{path}: a sheet is a CSV file. Give a name that ends in .csv.")
    if path.exists():
        raise BadFile(f"{path} is there already, and may hold somebody's work. Give another name, or delete it.")
    rows = []
    for example in examples:
        shown = public(example, workspace.recipe.privacy.mask)
        text = _bracketed(shown.context, shown.spans)
        rows.append((_row_key(example.id), shown.question, shown.description, text, "", _note(shown)))
    write_csv(path, ("key", "question", "description", "text", "decision", "note"), rows)
    return len(rows)


def read_sheet(
    workspace: Workspace,
    file: InputFile,
    written: Iterable[Example],
    reviewer: str,
    take: Callable[[Workspace, Item, Ruling], bool],
) -> SheetRead:
    """Call `take` for each finished row. `written` are the examples that the sheet may hold, as they were written."""
    if not find_header(file, fits := {"key", "text", "decision"}.issubset):
        raise BadFile(f"{file.name} lacks the columns key, text and decision. Give the sheet, saved as CSV.")
    examples, read = {_row_key(example.id): example for example in written}, SheetRead()
    with workspace.transaction():
        for record in named_rows(file, fits):
            if isinstance(record, SetAside):
                read.set_aside.append(record)
                continue
            place, row = record
            try:
                if (example := examples.get(row["key"].strip().lower())) is None:
                    raise BadRecord("unknown_task", "no item that waits has this key; write a new sheet")
                if ruling := _ruling(workspace, example, row, reviewer):
                    read.taken += take(workspace, example.item, ruling)
                else:
                    read.untouched += 1
            except BadRecord as fault:
                read.set_aside.append(SetAside(file.name, place, fault.reason, str(fault), row["text"]))
    return read


def _ruling(workspace: Workspace, example: Example, row: dict[str, str], reviewer: str) -> Ruling | None:
    """The row's ruling. None if the row has no change and no decision."""
    shown, said = public(example, workspace.recipe.privacy.mask), comparable(row["decision"])
    note = row.get("note", _note(example)).strip()
    if _as_typed(note) in (_as_typed(_note(shown)), _as_typed(_note(example))):
        note = _note(example)  # The sheet has it masked.
    if said and said not in _DECISIONS:
        raise BadRecord(
            "undecided", f'{row["decision"]!r:.40} is no decision; write "ok", "no answer" or "bad context"'
        )
    decision = _DECISIONS.get(said)
    if decision == "bad context":
        return Ruling(reviewer, rejected=True, note=note)
    offsets = _unbracketed(shown.context, row["text"])
    spans = final_spans(example.context, (Span.cut(example.context, *span) for span in offsets))
    has_no_answer = example.labelled and not example.spans
    if decision == "no answer":
        if spans and spans != example.spans and not has_no_answer:
            raise BadRecord("no_answer_with_spans", 'it says "no answer" and has new spans; give one or the other')
        return Ruling(reviewer, note=note)
    if decision is None and spans == example.spans:
        if note != _note(example):
            raise BadRecord("undecided", 'only its note is new; mark its spans, or write "ok" if they are right')
        return None
    if not spans and not has_no_answer:
        raise BadRecord("undecided", 'it has no spans; mark some, or write "no answer" as the decision')
    return Ruling(reviewer, spans, note=note)


def _as_typed(cell: str) -> list[str]:
    """A cell's words, without the apostrophes and the white space that a spreadsheet may add or drop."""
    return cell.replace("'", "").split()


def _unbracketed(context: str, text: str) -> list[tuple[int, int]]:
    """The offsets in the context of the parts that `text` has in brackets.

    Differences in white space are ignored, as is the apostrophe that we write before what looks like a formula.
    """
    (opening, closing), spans, start = _brackets(context), [], None
    text = text.replace("｛", "{").replace("｝", "}") if "｛" not in context and "｝" not in context else text
    here = there = 0
    while there < len(text) or here < len(context):
        if text.startswith(opening, there) and start is None:
            start, there = here, there + len(opening)
        elif text.startswith(closing, there) and start is not None:
            spans += [(start, here)] if start < here else []
            start, there = None, there + len(closing)
        elif text[there : there + 1] == context[here : here + 1]:
            here, there = here + 1, there + 1
        elif context[here : here + 1].isspace() or context.startswith("\0", here):
            here += 1
        elif text[there : there + 1].isspace() or text.startswith("'", there):
            there += 1
        else:
            raise BadRecord(
                "text_edited",
                f"the text differs from the item's at {text[there : there + 20]!r}; "
                f"restore it, and add only pairs of {opening} and {closing}",
            )
    if start is not None:
        raise BadRecord("wrong_offset", f"a {opening} has no {closing} after it; add that")
    return spans

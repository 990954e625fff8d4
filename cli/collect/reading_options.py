"""The options that say how files are read, which `import` shares with `agreement`, `report` and `convert`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from ..option_groups import OptionGroup, taking

AnswersOption = Annotated[str | None, taking("WHAT", "SQuAD's lists hold the parts of one answer, or alternatives.")]


@dataclass
class ReadingOptions(OptionGroup):
    ask: Annotated[str | None, taking("TEXT", "Annotations: one question for every record.")] = None
    label: Annotated[str | None, taking("NAME", "Annotations: keep only the spans with this label.")] = None
    annotator: Annotated[
        str | None, taking("UNIT", "Annotations: each file, folder, Prodigy session or name is one person.")
    ] = None
    empty: Annotated[
        str | None, taking("MEANING", "No span means no_answer; unopened (doccano, brat); or withheld.")
    ] = None
    offsets: Annotated[
        str | None, taking("UNIT", "Annotations: offsets count code-points or utf-16, where nothing proves it.")
    ] = None
    crlf: Annotated[str | None, taking("COUNT", "Annotations: a Windows line end is one or two characters.")] = None
    rejected: Annotated[
        str | None,
        taking("WHAT", "Label Studio and MTurk: keep rejected work, or drop it, which is the default."),
    ] = None
    keep_edited: Annotated[
        bool, Option("--keep-edited", help="Label Studio: count work that someone else saved last as its author's.")
    ] = False
    keep_ground_truth: Annotated[
        bool, Option("--keep-ground-truth", help="Label Studio: count ground truth as its author's work.")
    ] = False

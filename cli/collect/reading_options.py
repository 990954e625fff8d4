"""The options that say how annotation files are read. `import`, `agreement` and `report` share them."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from ..option_groups import OptionGroup, taking


@dataclass
class ReadingOptions(OptionGroup):
    ask: Annotated[str | None, taking("TEXT", "Annotations: one question for every record.")] = None
    label: Annotated[str | None, taking("NAME", "Annotations: keep only the spans with this label.")] = None
    annotator: Annotated[
        str | None, taking("UNIT", "Annotations: each file, folder or Prodigy session is one person's work.")
    ] = None
    empty: Annotated[
        str | None, taking("MEANING", "doccano and brat: a document with no span means no_answer, or unopened.")
    ] = None
    offsets: Annotated[
        str | None, taking("UNIT", "Annotations: offsets count code-points or utf-16, where nothing proves it.")
    ] = None
    crlf: Annotated[str | None, taking("COUNT", "Annotations: a Windows line end counts as one or two characters.")] = (
        None
    )
    rejected: Annotated[
        str | None,
        taking("WHAT", "Label Studio and MTurk: keep rejected work, or also drop what is noted for rejection."),
    ] = None
    keep_edited: Annotated[
        bool, Option("--keep-edited", help="Label Studio: count work that someone else saved last as its author's.")
    ] = False
    keep_ground_truth: Annotated[
        bool, Option("--keep-ground-truth", help="Label Studio: count ground truth as its author's work.")
    ] = False

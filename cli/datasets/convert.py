"""`build-dataset convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..collect.import_ import import_option
from ..console import plural, progress_bars, say, say_set_aside, show, show_json
from ..options import EncodingOption, JsonOption, taking

if TYPE_CHECKING:
    from ...pipeline.converting import Conversion

_FORMATS = "spanmill, jsonl, parquet, clean, multispanqa, squad, squad1, listreader, chat or beir."


def command(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A dataset file, a release or a folder of splits.")],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="The file to write; a folder, if SOURCE is one.")],
    to: Annotated[str | None, taking("FORMAT", _FORMATS)] = None,
    variant: Annotated[
        str, taking("NAME", "multi keeps examples with two or more spans, answerable one or more, expand all.")
    ] = "expand",
    first_answer: Annotated[bool, typer.Option("--first-answer", help="The same as --answers alternatives.")] = False,
    answers: import_option("answers") = None,  # pyright: ignore[reportInvalidTypeForm]
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a dataset from any format that spanmill reads into any that it writes."""
    from dataclasses import asdict

    from ...pipeline.converting import convert, target_format

    format = target_format(source, target, to)
    reading: dict[str, Any] = {"first_answer": first_answer, "answers": answers, "encoding": encoding}
    with progress_bars() as progress:
        conversions = convert(source, target, format, variant=variant, progress=progress, **reading)
    for conversion in conversions:
        _tell(conversion, format, as_json)
    if as_json:
        show_json({"format": format, "files": [asdict(conversion) for conversion in conversions]})


def _tell(conversion: "Conversion", format: str, as_json: bool) -> None:
    say_set_aside(conversion.set_aside)
    if conversion.lost:
        lost = ", ".join(f"{name} ({count:,})" for name, count in conversion.lost.items())
        say(f"Not carried into the {format} file, with the examples that had it: {lost}. Keep the source for these.")
    counts = {
        "of them unlabelled": conversion.unlabelled,
        "left out by --variant": conversion.outside_variant,
        "set aside": len(conversion.set_aside),
        "repair" if len(conversion.repairs) == 1 else "repairs": len(conversion.repairs),
    }
    details = "".join(f"; {count:,} {name}" for name, count in counts.items() if count)
    (say if as_json else show)(f"Wrote {plural(conversion.written, 'example')} to {conversion.target}{details}.")

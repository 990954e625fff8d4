"""`build-dataset report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..collect.reading_options import with_reading_options
from ..console import open_pipeline, progress_bars, say, show
from ..options import HERE, EncodingOption, MapOption, WorkspaceOption, field_mapping
from .agreement import (
    ExcludeOption,
    FilesArgument,
    GateOption,
    MarginOption,
    MergeOption,
    TagsOption,
    ThresholdOption,
    UnitOption,
)


@with_reading_options
def command(
    files: FilesArgument = None,
    workspace: WorkspaceOption = HERE,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Where to write it; report.html in the workspace, or here."),
    ] = None,
    gate: GateOption = None,
    threshold: ThresholdOption = None,
    unit: UnitOption = None,
    tags: TagsOption = None,
    merge: MergeOption = None,
    exclude: ExcludeOption = None,
    model_margin: MarginOption = None,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write one HTML page: whom to retrain, which threshold, what is left, and the disagreements."""
    from ...pipeline.agreeing import report_of

    options: dict[str, Any] = {"gate": gate, "threshold": threshold, "unit": unit, "tags": tags, "merge": merge}
    options |= {"exclude": exclude, "model_margin": model_margin}
    if files:
        with progress_bars() as progress:
            options |= {
                "mapping": field_mapping(mapping),
                "encoding": encoding,
                "reading": reading,
                "progress": progress,
            }
            path = report_of(*files, out=out or "report.html", **options)
    else:
        with open_pipeline(workspace) as pipeline:
            path = pipeline.report(out, **options)
    show(str(path))
    say("Open it in a browser. `build-dataset agreement --annotators` tells whom each pseudonym stands for.")

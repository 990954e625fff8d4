"""`build-dataset report`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import plural, say, show
from ..options import HERE, EncodingOption, MapOption, WorkspaceOption
from .agreement import (
    ExcludeOption,
    FilesArgument,
    MergeOption,
    TagsOption,
    ThresholdOption,
    UnitOption,
    is_trial,
    open_source,
    refuse_overwriting,
    summary_of,
)


def command(
    files: FilesArgument = None,
    workspace: WorkspaceOption = HERE,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Where to write it; report.html in the workspace, or here."),
    ] = None,
    threshold: ThresholdOption = None,
    unit: UnitOption = None,
    tags: TagsOption = None,
    merge: MergeOption = None,
    exclude: ExcludeOption = None,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Write one HTML page on agreement, annotators and disagreements."""
    from ...agreement.report import write_report
    from ...core.privacy import mask
    from ...pipeline.funnel import workspace_funnel

    out = out or (HERE if files else workspace) / "report.html"
    refuse_overwriting(out, files)
    changes = {"threshold": threshold, "unit": unit, "tags": tags, "merge": merge, "exclude": exclude}
    with open_source(files, workspace, changes, mapping, encoding) as (source, opened):
        keeper = None if is_trial(source, opened) else opened
        summary = summary_of(source, keeper)
        # Exports are often named after the person who made them, so several files go unnamed.
        title = plural(len(files), "file") if files and len(files) > 1 else (files or [workspace])[0].resolve().name
        masked = opened is None or opened.recipe.privacy.mask
        write_report(out, mask(title), source, summary, workspace_funnel(keeper) if keeper else (), masked)
    show(str(out))
    say("Open it in a browser. `build-dataset agreement --annotators` tells whom each pseudonym stands for.")

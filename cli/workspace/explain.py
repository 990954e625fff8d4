"""`build-dataset explain`."""

from typing import Annotated

import typer

from ..console import open_pipeline, show, show_json
from ..options import HERE, JsonOption, WorkspaceOption


def command(
    key: Annotated[
        str, typer.Argument(metavar="ID_OR_URL", help="An id of any record, a URL, an imported file or a question.")
    ],
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Tell one record's story, from its page to its release."""
    with open_pipeline(folder, bars=False) as pipeline:
        lines = pipeline.explain(key)
    if as_json:
        show_json({"key": key, "story": lines})
    else:
        show("\n".join(lines))

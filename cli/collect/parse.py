"""`build-dataset parse`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import say, show_json
from ..options import EncodingOption


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Saved pages, WARC files or folders.")],
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The address the page came from.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option("--workspace", "-w", metavar="DIR", help="Parse as this workspace does, with its own sites."),
    ] = None,
    encoding: EncodingOption = None,
) -> None:
    """Show what the parsers see in saved pages."""
    from ...core.workspace import RECIPE_FILE
    from ...pipeline.parsing import parse_files

    here = Path() if Path(RECIPE_FILE).is_file() else None
    failed = False
    for parsed in parse_files(*paths, url=url, encoding=encoding, workspace=workspace or here):
        if parsed.message:
            say(f"{'Error: ' if parsed.refused else ''}{parsed.file}: {parsed.message.rstrip('.')}.")
        show_json({"file": parsed.file, **parsed.page.as_json()}, indent=None)
        failed |= parsed.refused
    raise typer.Exit(int(failed))

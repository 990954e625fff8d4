"""`build-dataset parse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ..console import say, show_json
from ..options import EncodingOption

if TYPE_CHECKING:
    from ...crawl.page_parser import PageParser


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
    from dataclasses import asdict

    from ...core.files import InputFile, expand
    from ...crawl.archive.saved import read_pages
    from ...crawl.page import Page
    from ...crawl.urls import resolve

    if url is not None and resolve(None, url) is None:
        raise SpanmillError(f"--url {url}: not a web address. Start it with http:// or https://.")
    if not (files := list(expand(paths))):
        raise SpanmillError(f"{paths[0]} holds no files. Name saved pages, or a folder of them.")
    reader, failed = _reader(workspace), False
    for path in files:
        for entry in read_pages(InputFile(path), url):
            if entry.fault:
                page, message, refused = Page("other", reason=entry.fault.reason), str(entry.fault), True
            elif entry.capture:
                page = reader.parse(entry.capture, encoding)
                message, refused = page.message, page.refused
            else:  # An archive's requests and images.
                continue
            if message:
                say(f"{'Error: ' if refused else ''}{path}: {message.rstrip('.')}.")
            show_json({"file": str(path), **asdict(page)}, indent=None)
            failed |= refused
    raise typer.Exit(int(failed))


def _reader(workspace: Path | None) -> "PageParser":
    """The workspace's way of reading, or outside any workspace that of webqa, which uses every parser."""
    from ...core.recipe import Recipe
    from ...core.recipe.toml import read_recipe
    from ...core.workspace import RECIPE_FILE
    from ...crawl.page_parser import PageParser

    recipe = (workspace or Path()) / RECIPE_FILE
    if recipe.is_file():
        return PageParser.of(read_recipe(recipe))
    if workspace:
        raise SpanmillError(f"{workspace} is not a workspace: it has no {RECIPE_FILE}. Run `build-dataset init DIR`.")
    return PageParser.of(Recipe.preset("webqa"))

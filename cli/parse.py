"""`build-dataset parse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import BadFile, SpanmillError
from .console import say, show_json
from .options import EncodingOption

if TYPE_CHECKING:
    from ..crawl.page import Page


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Saved pages or folders; gzip is read too.")],
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The address the page came from.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option("--workspace", "-w", metavar="DIR", help="Use this workspace's sites. Default: this folder's."),
    ] = None,
    encoding: EncodingOption = None,
) -> None:
    """Show what the parsers see in saved pages."""
    from ..core.files import InputFile, expand
    from ..crawl.page import MAX_PAGE_BYTES, Page
    from ..crawl.parse import parse_page
    from ..crawl.urls import resolve

    if url is not None and resolve(None, url) is None:
        raise SpanmillError(f"--url {url}: not a web address. Start it with http:// or https://.")
    if not (files := list(expand(paths))):
        raise SpanmillError(f"{paths[0]} holds no files. Name saved pages, or a folder of them.")
    sites, failed = _own_sites(workspace), False
    for path in files:
        try:
            with InputFile(path).open() as stream:
                page = parse_page(stream.read(MAX_PAGE_BYTES + 1), url, encoding=encoding, sites=sites)
        except BadFile as error:
            page, failed = Page("other", reason="unreadable"), True
            say(f"Error: {error}")
        else:
            failed |= page.refused
            if page.reason:
                say(f"{'Error: ' * page.refused}{path}: {page.message}.")
        show_json(_as_json(path, page), indent=None)
    raise typer.Exit(int(failed))


def _own_sites(workspace: Path | None) -> dict[str, Any]:
    from ..core.recipe.toml import read_recipe
    from ..core.workspace import RECIPE_FILE

    recipe = (workspace or Path()) / RECIPE_FILE
    if recipe.is_file():
        return read_recipe(recipe).sites
    if workspace:
        raise SpanmillError(
            f"{workspace} is not a workspace: it has no {RECIPE_FILE}. Make one with `build-dataset init`."
        )
    return {}


def _as_json(path: Path, page: "Page") -> dict[str, Any]:
    from dataclasses import asdict

    return {"file": str(path), **asdict(page)}

"""Turning pages into threads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import SpanmillError
from ..core.recipe import Recipe
from ..core.recipe.toml import read_recipe
from ..core.records import SetAside
from ..core.workspace import RECIPE_FILE
from ..crawl.page import Page, Reparsed
from .session import Session

if TYPE_CHECKING:
    import pandas

_COLUMNS = ("file", "site", "question", "text", "spans", "likes", "accepted", "author", "confidence", "defect")


@dataclass(frozen=True, slots=True)
class ParsedFile:
    """What the parsers see in one saved page, or in one record of a WARC file."""

    file: str
    page: Page
    message: str
    """Why the page gave nothing, or less than it should; empty if all is well."""
    refused: bool
    """Whether it could not be read at all."""


@dataclass(frozen=True, slots=True)
class ParsedFiles:
    """Pages that are parsed one by one as you go through them, so an archive of any size can be looked at."""

    paths: Sequence[Path]
    recipe: Recipe
    url: str | None = None
    encoding: str | None = None

    def __iter__(self) -> Iterator[ParsedFile]:
        from ..core.files import input_files
        from ..crawl.archive import PageParser
        from ..crawl.saved import read_pages

        parser, empty = PageParser(self.recipe), True
        for file in input_files(self.paths, self.encoding):
            empty = False
            for found in read_pages(file, self.url):
                if isinstance(found, SetAside):
                    yield ParsedFile(file.name, Page("other", reason=found.reason), found.message, True)
                else:
                    page = parser.parse(found)
                    yield ParsedFile(file.name, page, page.message, page.refused)
        if empty:
            raise SpanmillError(f"{self.paths[0]} holds no files. Name saved pages, or a folder of them.")

    def table(self) -> "pandas.DataFrame":
        """A row for each answer, with its question and the texts of its spans."""
        import pandas

        rows = (
            (parsed.file, t.site, t.question, a.text, spans, a.likes, a.accepted, a.author, a.confidence, a.defect)
            for parsed in self
            for t in parsed.page.threads
            for a in t.answers
            for spans in [[span.text for span in a.spans]]
        )
        return pandas.DataFrame(rows, columns=pandas.Index(_COLUMNS))


def parse_files(
    *paths: Path | str, url: str | None = None, encoding: str | None = None, workspace: Path | str | None = None
) -> ParsedFiles:
    """What the parsers see in saved pages, WARC files, archives or folders. Nothing is stored.

    `url` is the address that a page came from, and `encoding` is tried after UTF-8 and before the page's declaration.
    With `workspace`, pages are read as its recipe says, with its own sites; without, every built-in parser is used.
    """
    from ..core.files import known_encoding
    from ..crawl.urls import resolve

    if not paths:
        raise SpanmillError("There is nothing to parse. Name saved pages, or a folder of them.")
    if url is not None and resolve(None, url) is None:
        raise SpanmillError(f"--url {url}: not a web address. Start it with http:// or https://.")
    if workspace is not None and not Path(workspace, RECIPE_FILE).is_file():
        raise SpanmillError(f"{workspace} is not a workspace: it has no {RECIPE_FILE}. Run `build-dataset init DIR`.")
    recipe = Recipe.preset("webqa") if workspace is None else read_recipe(Path(workspace, RECIPE_FILE))
    return ParsedFiles([Path(path) for path in paths], recipe, url, known_encoding(encoding))


def parse(session: Session, *paths: Path | str, url: str | None = None, encoding: str | None = None) -> ParsedFiles:
    """What this workspace's parsers and sites see in saved pages. Nothing is stored; see `parse_files`."""
    return parse_files(*paths, url=url, encoding=encoding, workspace=session.workspace.root)


def reparse(session: Session, *, everything: bool = False) -> Reparsed:
    """Parse stored pages again, with no fetching: those that are out of date, or with `everything` all of them.

    Later steps do this by themselves when parsers, selectors or encodings have changed. An answer that reads
    differently now is superseded and never changed, so work on it is kept.
    """
    from ..crawl.archive import reparse as parse_again

    with session.writing(through=None) as workspace, session.executor() as executor:
        return parse_again(workspace, everything=everything, executor=executor, progress=session.progress)

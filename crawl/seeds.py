"""Where a crawl starts, and so which hosts it may touch."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from ..core.errors import BadFile, BadRecord, SpanmillError
from ..core.executor import batched
from ..core.files import InputFile, delimited
from ..core.progress import Progress
from ..core.recipe.crawl import Source, host_of
from ..core.records import SetAside
from ..core.store.set_aside import clear_set_aside, set_aside
from ..core.workspace import Workspace
from .frontier import MAX_URL_LENGTH, Frontier, Queued
from .urls import canonical_url, resolve, search_url

_CHOSEN = "crawl.start_chosen"
_URL_COLUMNS = ("url", "urls", "link", "links", "address", "网址", "链接")
_SUBJECT_COLUMNS = ("subject", "topic", "category", "主题", "分类", "类别")
# In a plain list a comma is part of its URL, unless a space, a quotation mark or a Chinese word is beside it.
_AFTER_URL = re.compile(r'\t|[,;](?=[^!-~]|")|(?<=")[,;]')
_NOT_A_URL = "not a web address; write it in full, from https:// or http://, in at most 2,083 characters"


@dataclass(frozen=True)
class Start:
    """What a crawl starts from. If nothing is named, the crawl goes on with its queue."""

    urls: Sequence[str] = ()
    url_files: Sequence[InputFile] = ()
    search: Sequence[str] = ()
    """Words to look for on the sites of `urls`."""
    subject: str | None = None
    sources: Sequence[str] = ()
    """The names of sources in the recipe."""
    or_recipe: bool = False
    """If no start is named, and none ever was in this workspace, take all the recipe's sources."""


def queue_seeds(workspace: Workspace, frontier: Frontier, start: Start, progress: Progress) -> set[str]:
    """Queue the start URLs that are new, and return the hosts of this crawl."""
    named = bool(start.urls or start.url_files or start.sources)
    by_default = start.or_recipe and not named and not workspace.fact(_CHOSEN)
    sources = _sources(workspace, list(workspace.recipe.sources) if by_default else start.sources)
    given = list(_given_seeds(workspace, start))
    if named:
        workspace.set_fact(_CHOSEN, True)
    hosts = {host for source in sources for host in source.all_hosts}
    frontier.add_hosts(hosts)
    lists = [given, *map(_source_seeds, sources)]
    lists += [_file_seeds(workspace, file, start.subject, progress) for file in start.url_files]
    for seeds in lists:
        for batch in batched(seeds, 10_000):
            hosts.update(seed.host for seed in batch)
            with workspace.transaction():
                frontier.add_hosts(hosts)
                frontier.add(batch)
    return hosts if named else set(frontier.hosts)


def _sources(workspace: Workspace, names: Iterable[str]) -> list[Source]:
    known = workspace.recipe.sources
    if unknown := [name for name in names if name not in known]:
        cure = f"Choose one of: {', '.join(known)}." if known else "Add it under [sources] in spanmill.toml."
        raise SpanmillError(f"The recipe has no source called {unknown[0]!r}. {cure}")
    return [known[name] for name in names]


def _seed_url(text: str) -> str | None:
    url = resolve(None, text)
    return url if url and len(url) <= MAX_URL_LENGTH else None


def _given_seeds(workspace: Workspace, start: Start) -> Iterator[Queued]:
    if start.search and not start.urls:
        raise SpanmillError("--search needs a site to search. Give its URL too.")
    for text in start.urls:
        if not (url := _seed_url(text)):
            raise SpanmillError(f"{text!r} is {_NOT_A_URL}. For a file of URLs, use --urls-from FILE.")
        yield Queued(url, start.subject)
        forms = (
            source.search for source in workspace.recipe.sources.values() if host_of(source.search) == host_of(url)
        )
        form = next(forms, "")
        yield from (Queued(_search(form, url, words), start.subject) for words in start.search)


def _source_seeds(source: Source) -> Iterator[Queued]:
    yield from (Queued(canonical_url(url)) for url in source.urls)
    for subject, searches in source.subjects.items():
        for words in searches:
            yield Queued(_search(source.search, next(iter(source.urls), ""), words), subject)


def _search(form: str, site: str, words: str) -> str:
    return canonical_url(form.replace("{}", quote(words, safe=""))) if form else search_url(site, words)


def _file_seeds(workspace: Workspace, file: InputFile, subject: str | None, progress: Progress) -> Iterator[Queued]:
    good = bad = 0
    clear_set_aside(workspace, [file.name], "not_a_url")
    for number, cells, own_subject in progress.track("Queueing URLs", _listed(file)):
        if url := next(filter(None, map(_seed_url, cells)), None):
            good += 1
            yield Queued(url, own_subject or subject)
            continue
        record = SetAside(file.name, f"line {number}", "not_a_url", _NOT_A_URL, "\t".join(cells)[:200])
        set_aside(workspace, record)
        if (bad := bad + 1) <= 3:
            progress.warn(f"Set aside {record}")
    if not good:
        raise BadFile(f"{file.name}: no line holds a URL. Put one on each line, starting with https:// or http://.")
    if bad > 3:
        progress.warn(f"Set aside {bad - 3:,} more lines of {file.name}.")


def _listed(file: InputFile) -> Iterator[tuple[int, list[str], str]]:
    """Each line's number, the cells that may hold its URL, and its subject. The file is a plain list or a table."""
    header = delimited.find_header(file, lambda names: bool(names & {*_URL_COLUMNS}) and "://" not in "".join(names))
    usual = max(",;", key=file.head_text.count) if file.suffix == ".csv" else "\t"
    above, separator = (header.lines_above, header.separator) if header else (0, usual)
    names: list[str] = []
    for number, row in enumerate(delimited.rows(file, separator, lines_above=above), above + 1):
        if isinstance(row, BadRecord):
            yield number, [], ""
            continue
        cells = [cell.strip(' "') for cell in (_AFTER_URL.split(row[0].strip()) if len(row) == 1 else row)]
        if header and not names:
            names = [cell.lower() for cell in cells]
        elif not any(cells) or cells[0].startswith("#"):
            continue
        elif len(names) > 1:
            named = dict(zip(names, cells, strict=False))
            subject = next(filter(None, map(named.get, _SUBJECT_COLUMNS)), "")
            yield number, [named.get(name, "") for name in _URL_COLUMNS], subject
        else:
            has_subject = len(cells) > 1 and _seed_url(cells[0]) and not _seed_url(cells[1])
            yield number, cells, cells[1] if has_subject else ""

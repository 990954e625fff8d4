"""The takedown list: URLs and ids whose content no release may hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import to_json
from ...core.privacy import hidden_ids, public, public_url
from ...core.records import Example
from ...core.workspace import Workspace
from ..copies.near_copies import Sketches, sketch
from ..copies.quotations import quotations_in

PagesAt = Callable[[str], Sequence[str]]
"""The ids of the stored pages that a crawl fetched at a URL, or was sent on to from it."""

_SHORTEST_QUOTED = 60  # Characters. A shorter answer may be a stock phrase that many people write.

_BEFORE_HOST = re.compile(r"^(?:https?:)?(?://)?(?:(?:www|m|mobile|wap|amp|old|new|np)\.(?=[^./]+\.))*")
_MOBILE_LABEL = re.compile(r"^([^./]+\.)m\.(?=[^./]+\.)")  # en.m.wikipedia.org
_ARCHIVED = re.compile(r"^(?:https?://)?web\.archive\.org/web/[^/]+/")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_DOMAIN = re.compile(r"[^.]+\.(?:(?:com?|org|net|gov|edu|ac)\.(?=..$))?[^.]+$")
_PORT = re.compile(r"^([^/:]+):(?:80|443)(?=/|$)")
_PATH_ENDING = re.compile(r"(?:/(?:page[/-]\d+|amp|index\.(?:html?|php)))*/*$")
# A thread's number, with or without its title, its page or one of its answers: /questions/1/title, /t/title/1/4.
_NUMBERED = re.compile(
    r"""^(?P<site>.*?)/(?:
        (?:questions?|q|threads?|topics?|discussions?)/(?:[^/]*\.)?(?P<first>\d+)(?![^/.-]|/\d\d/)
        | t/(?:[^/]*[^/\d][^/]*/)?(?P<second>\d+)(?![^/.])
        | (?:r/[^/]+/)?comments/(?P<third>[a-z\d]{5,})(?![^/]) )""",
    re.VERBOSE,
)
_TRACKING_OR_PAGING = re.compile(r"utm_\w+|fr|from|spm|fbclid|gclid|sid|\w*sess\w*|page|pn|rn|start|sort|ref")

_BY_ID = """
    WITH listed AS (SELECT value FROM json_each(?))
    SELECT id, id, context FROM items WHERE id IN listed
    UNION ALL SELECT document, id, context FROM items WHERE document IN listed
    UNION ALL SELECT id, NULL, text FROM answers WHERE id IN listed
    UNION ALL SELECT document, NULL, text FROM answers WHERE document IN listed
    UNION ALL SELECT page, NULL, text FROM answers WHERE page IN listed
    UNION ALL SELECT threads.id, NULL, text FROM threads JOIN answers ON thread = threads.number
        WHERE threads.id IN listed"""
_NAMES = "SELECT id FROM items UNION ALL SELECT DISTINCT document FROM items WHERE document IS NOT NULL"
_ITEM_URLS = "SELECT id, url FROM items WHERE url IS NOT NULL UNION ALL SELECT item, url FROM item_urls"


class _CanonicalUrl(NamedTuple):
    """A URL without what varies when people copy it."""

    whole: str
    page: str
    query: dict[str, str]

    @classmethod
    def of(cls, url: str) -> "_CanonicalUrl":
        url = _ARCHIVED.sub("", url)
        url = public_url(url if "://" in url else f"http://{url.lstrip('/')}") or url
        path, mark, query = url.partition("#")[0].casefold().partition("?")
        path = _PORT.sub(r"\1", _BEFORE_HOST.sub("", unquote(path).casefold()))
        host, slash, rest = _MOBILE_LABEL.sub(r"\1", path).partition("/")
        with suppress(UnicodeError):
            host = host.encode("ascii").decode("idna") if "xn--" in host else host
        path = ("reddit.com/comments" if host == "redd.it" else host) + slash + rest
        found = _NUMBERED.match(path)
        page = f"{found['site']}/#{found[found.lastindex or 0]}" if found else _PATH_ENDING.sub("", path)
        pairs = parse_qsl(query, keep_blank_values=True)
        significant = {key: value for key, value in pairs if not _TRACKING_OR_PAGING.fullmatch(key)}
        return cls(path + mark + unquote(query), page, significant)

    @property
    def site(self) -> str:
        """The host without its subdomains."""
        host = self.page.partition("/")[0]
        return found[0] if (found := _DOMAIN.search(host)) else host

    def has_query_of(self, other: "_CanonicalUrl") -> bool:
        """Whether the queries agree. A missing one fits any, as a query often just says where a visitor came from."""
        shared = self.query.keys() & other.query.keys()
        return (
            all(self.query[key] == other.query[key] for key in shared) if shared else not (self.query and other.query)
        )


class Takedown:
    """The workspace's takedown list. An entry names texts, which are then kept out whatever their id or URL."""

    def __init__(self, workspace: Workspace, pages_at: PagesAt = lambda _: ()) -> None:
        self._workspace, self._pages_at = workspace, pages_at
        self._is_optional = {entry.lstrip("? "): entry.startswith("?") for entry in _read_entries(workspace)}
        self._pages = defaultdict[str, list[tuple[_CanonicalUrl, str]]](list)
        self._prefixes: dict[str, str] = {}
        self._sites: set[str] = set()
        for entry in self._is_optional:
            if entry.endswith("*") and not entry.endswith("***"):  # A URL that ends in *** was masked.
                self._prefixes[entry] = _CanonicalUrl.of(entry[:-1]).whole
            elif "/" in entry:
                address = _CanonicalUrl.of(entry)
                self._pages[address.page].append((address, entry))

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        """Pairs of an entry and a text that it names."""
        if not self._is_optional:
            return []
        corrected = defaultdict[str | None, list[str]](list)
        for item, context in self._workspace.rows("SELECT item, context FROM corrections WHERE context IS NOT NULL"):
            corrected[item].append(context)
        found = (*self._by_id(), *self._by_url())
        return list({(entry, own): None for entry, item, text in found for own in (text, *corrected.get(item, ()))})

    def check(self) -> None:
        """Stop at an entry that matches nothing, as it may be a typo. A URL from a site that is not here may pass."""
        for entry in sorted(self._is_optional.keys() - {entry for entry, _ in self.texts}):
            is_url = entry in self._prefixes or "/" in entry
            if not self._is_optional[entry] and (not is_url or _CanonicalUrl.of(entry.rstrip("*")).site in self._sites):
                raise SpanmillError(
                    f"The takedown list's entry {entry!r} matches nothing in this workspace, so what it means might "
                    "be released. Find the example with `build-dataset explain`, and list its id. To keep the entry "
                    "for texts that may come later, put a ? before it."
                )

    def find(self, sketches: Sketches, contexts: Iterable[tuple[int, str]]) -> dict[int, str]:
        """The matching entry, by row, for each masked context that is a listed text, a copy of one, or quotes one."""
        recipe, count = self._workspace.recipe, len(sketches)
        entries = [entry for entry, _ in self.texts]
        texts = [public(text, recipe.privacy.mask) for _, text in self.texts]
        quotable = [Example("", "", text if len(text) >= _SHORTEST_QUOTED else "", ()) for text in texts]
        quoted = quotations_in(quotable, contexts)
        owners = dict(zip(quoted.owned.tolist(), quoted.owner.tolist(), strict=True))
        found = {row: entries[owners[held]] for row, held in zip(quoted.holder.tolist(), quoted.held, strict=True)}
        sketches.packed += sketch(texts)
        groups = sketches.groups(recipe.select.copy_threshold).tolist()
        listed = dict(zip(groups[count:], entries, strict=True))
        return found | {row: listed[group] for row, group in enumerate(groups[:count]) if group in listed}

    def covers(self, texts: Sequence[str]) -> list[bool]:
        if not self.texts:
            return [False] * len(texts)
        masked = [public(text, self._workspace.recipe.privacy.mask) for text in texts]
        found = self.find(Sketches(sketch(masked)), enumerate(masked))
        return [row in found for row in range(len(texts))]

    def _by_id(self) -> Iterator[tuple[str, str | None, str]]:
        """For each text that is listed by id: the entry, the item's id if it is an item, and the text."""
        hidden = hidden_ids(name for (name,) in self._workspace.db.execute(_NAMES))
        entries = {hidden.get(entry, entry): entry for entry in self._is_optional}
        entries |= {page: entry for entry in self._is_optional if "/" in entry for page in self._pages_at(entry)}
        for name, item, text in self._workspace.db.execute(_BY_ID, (to_json(list(entries)),)):
            yield entries[name], item, text

    def _by_url(self) -> Iterator[tuple[str, str | None, str]]:
        if not (self._pages or self._prefixes):
            return
        db = self._workspace.db
        for thread, url in db.execute("SELECT number, url FROM threads WHERE url IS NOT NULL"):
            for entry in self._entries_for(url):
                answers = db.execute("SELECT text FROM answers WHERE thread = ?", (thread,))
                yield from ((entry, None, text) for (text,) in answers)
        for item, url in db.execute(_ITEM_URLS):
            for entry in self._entries_for(url):
                yield entry, item, db.execute("SELECT context FROM items WHERE id = ?", (item,)).fetchone()[0]

    def _entries_for(self, url: str) -> Iterator[str]:
        """The entries that name this URL, as it is stored or as a release shows it."""
        for address in map(_CanonicalUrl.of, {url, public(public_url(url) or url)}):
            self._sites.add(address.site)
            yield from (entry for listed, entry in self._pages.get(address.page, ()) if address.has_query_of(listed))
            yield from (entry for entry, prefix in self._prefixes.items() if f"{address.whole}/".startswith(prefix))


def _read_entries(workspace: Workspace) -> list[str]:
    settings = workspace.recipe.release
    lines = list(settings.takedown)
    if settings.takedown_file:
        path = workspace.root / settings.takedown_file
        if not path.is_file():
            raise SpanmillError(
                f"{path}: the takedown list is missing. Restore it, or mend takedown_file in the recipe."
            )
        if path.read_bytes().strip():
            with InputFile(path).open_text() as stream:
                lines += [re.sub(r"(^|\s)#.*", "", line) for line in stream]
    lines = [_MARKDOWN_LINK.sub(r"\1", line) for line in lines]
    return sorted({line.strip().strip("\"',;<>").strip() for line in lines} - {"", "?"})

"""The queue and the seen set, in the workspace. Nothing of either is kept in memory."""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...core.workspace import Workspace
from ..page import Page

MAX_URL_LENGTH = 2083
_ROUND = 1 << 32  # A turn is a round of the crawl, then a random place within it.


class Queued(NamedTuple):
    url: str
    subject: str | None = None
    depth: int = 0
    continues: bool = False
    turn: int = -_ROUND
    tries: int = 0

    @property
    def host(self) -> str:
        return self.url.split("/", 3)[2]


class Frontier:
    """URLs are fetched round by round, each round in a seeded random order.

    What a listing names shares the listing's turn, so that questions flow before all the searches are done.
    """

    def __init__(self, workspace: Workspace, seed: int) -> None:
        self._db = workspace.db
        self._seed = str(seed).encode()
        self.hosts = {name for (name,) in self._db.execute("SELECT name FROM hosts")}
        self.grown: set[str] = set()
        """Hosts that may have gained a URL. The caller clears it."""

    def add_hosts(self, names: Iterable[str]) -> None:
        new = set(names) - self.hosts
        self._db.executemany("INSERT OR IGNORE INTO hosts (name) VALUES (?)", [(name,) for name in new])
        self.hosts |= new

    def add_seeds(self, seeds: Iterable[Queued]) -> None:
        self._add((seed, False) for seed in seeds)

    def add_listed(self, sitemap: Queued, urls: Iterable[str]) -> None:
        self._add((sitemap._replace(url=url, continues=False), True) for url in urls)

    def add_links(self, parent: Queued, page: Page) -> None:
        listing, more = page.kind == "listing", set(page.more)

        def link(url: str) -> tuple[Queued, bool]:
            continues = url in more and not listing
            depth = parent.depth + (url not in more)
            return Queued(url, parent.subject, depth, continues, parent.turn), listing != (url in more)

        self._add(map(link, page.links))

    def _add(self, links: Iterable[tuple[Queued, bool]]) -> None:
        """Each link comes with whether it shares its parent's turn. A known one only ever moves nearer to a start."""
        rows = []
        for (url, subject, depth, continues, turn, _), same_turn in links:
            if (host := url.split("/", 3)[2]) in self.hosts and len(url) <= MAX_URL_LENGTH:
                rank = 0 if continues else self._rank(url)
                turn = turn if same_turn else (turn // _ROUND + 1) * _ROUND + rank
                rows.append((url, host, subject, depth, continues, turn, rank))
                self.grown.add(host)
        self._db.executemany(_ADD, rows)

    def _rank(self, url: str) -> int:
        return int.from_bytes(hashlib.blake2b(self._seed + url.encode(), digest_size=4).digest())

    def first(self, host: str, count: int, but: Collection[str]) -> list[Queued]:
        rows = self._db.execute(
            "SELECT url, subject, depth, continues, turn, tries FROM urls INDEXED BY urls_queued "
            "WHERE host = ? AND state = 'queued' ORDER BY turn, rank LIMIT ?",
            (host, count + len(but)),
        )
        return [Queued(*row) for row in rows if row[0] not in but][:count]

    def postpone(self, queued: Queued, tries: int, reason: str, detail: str) -> None:
        """Send it to the next round, so that one bad URL cannot block the rest."""
        update = "UPDATE urls SET turn = turn + ?, tries = ?, reason = ?, detail = ? WHERE url = ? AND state = 'queued'"
        self._db.execute(update, (_ROUND, tries, reason, detail, queued.url))

    def hold(self, queued: Queued, reason: str, detail: str = "") -> None:
        update = "UPDATE urls SET state = 'held', tries = 0, reason = ?, detail = ? WHERE url = ? AND state = 'queued'"
        self._db.execute(update, (reason, detail, queued.url))

    def finish(self, queued: Queued, reason: str | None = None, detail: str = "", page: str | None = None) -> None:
        """Mark it done. A redirect's target need not have been queued before."""
        row = (queued.url, queued.host, queued.subject, queued.depth, queued.continues, queued.turn)
        self._db.execute(_FINISH, (*row, reason, detail, page))

    def has_page(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM urls WHERE url = ? AND page IS NOT NULL", (url,)).fetchone())

    def behind(self, url: str | None, page: str) -> Queued | None:
        """The entry that a stored page was fetched for; None if it was imported."""
        query = "SELECT url, subject, depth, continues, turn FROM urls WHERE url = ? AND page = ?"
        return next((Queued(*row) for row in self._db.execute(query, (url, page))), None)

    def reopen(self, quotas: dict[str, int], max_depth: int) -> None:
        """Queue these hosts' held URLs again, except those that a quota or the depth would hold once more."""
        self._db.execute("CREATE TEMP TABLE quotas (name TEXT PRIMARY KEY, quota INTEGER)")
        self._db.executemany("INSERT INTO quotas VALUES (?, ?)", quotas.items())
        self._db.execute(_REOPEN, {"max_depth": max_depth})
        self._db.execute("DROP TABLE quotas")

    def count_questions(self, queued: Queued, questions: int) -> None:
        if queued.subject and questions:
            self._db.execute(_HARVEST, (queued.host, queued.subject, questions))

    def questions(self, queued: Queued) -> int:
        """How many its host has given for its subject."""
        query = "SELECT questions FROM harvest WHERE host = ? AND subject = ?"
        return (self._db.execute(query, (queued.host, queued.subject)).fetchone() or (0,))[0]

    def size(self, hosts: Iterable[str]) -> int:
        query = "SELECT count(*) FROM urls INDEXED BY urls_queued WHERE host = ? AND state = 'queued'"
        return sum(self._db.execute(query, (host,)).fetchone()[0] for host in hosts)


_ADD = """
    INSERT INTO urls (url, host, subject, depth, continues, turn, rank) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET depth = excluded.depth, state = 'queued', reason = NULL
    WHERE excluded.depth < depth AND state != 'done'"""

_FINISH = """
    INSERT INTO urls (url, host, subject, depth, continues, turn, rank, state, reason, detail, page)
    VALUES (?, ?, ?, ?, ?, ?, 0, 'done', ?, ?, ?)
    ON CONFLICT DO UPDATE SET state = 'done', reason = excluded.reason, detail = excluded.detail, page = excluded.page
    WHERE page IS NULL"""

_REOPEN = """
    UPDATE urls SET state = 'queued', reason = NULL, detail = NULL FROM quotas
    WHERE state = 'held' AND host = name AND CASE reason
        WHEN 'depth_limit' THEN :max_depth < 0 OR depth <= :max_depth
        WHEN 'quota_full' THEN NOT quota OR quota > (
            SELECT questions FROM harvest WHERE harvest.host = urls.host AND harvest.subject = urls.subject)
        ELSE true END"""

_HARVEST = "INSERT INTO harvest VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET questions = questions + excluded.questions"

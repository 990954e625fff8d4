"""The crawl frontier: the queue of URLs and the set of seen ones. Both are in the database, not in memory."""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..core.store.answers import questions_under
from ..core.workspace import Workspace
from .page import Page
from .urls import UrlToken, token_in

MAX_URL_LENGTH = 2083
_ROUND = 1 << 32  # A URL's `turn` is its round of the crawl times this, plus its random `rank` within that round.
_PAGES_AT_ONCE = 10  # A thread's later pages wait their turn, so that one long thread cannot use up a budget.


class Queued(NamedTuple):
    url: str
    subject: str | None = None
    depth: int = 0
    continues: int = 0
    """How many pages of its thread come before it."""
    turn: int = -_ROUND
    tries: int = 0
    refusals: int = 0
    barren: int = 0
    """How many pages directly before it, in its thread or listing, gave nothing new."""

    @property
    def host(self) -> str:
        return self.url.split("/", 3)[2]


class Frontier:
    """The queue. URLs are fetched in rounds (breadth first), each round in a seeded random order.

    A listing's links get the listing's own turn, so that questions are fetched before all the searches are done.
    """

    def __init__(self, workspace: Workspace, seed: int) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._seed = str(seed).encode()
        self.hosts: dict[str, float] = dict(self._db.execute("SELECT name, paused_until FROM hosts"))
        """Every host that a crawl was started on, with the time until which an earlier crawl paused it."""
        self.drained: set[str] = set()
        """Hosts whose queue was empty when it was last read, and that have gained no URL since."""

    def add_hosts(self, names: Iterable[str]) -> None:
        new = dict.fromkeys(set(names).difference(self.hosts), 0.0)
        self._db.executemany("INSERT OR IGNORE INTO hosts (name) VALUES (?)", [(name,) for name in new])
        self.hosts |= new

    def add_listed(self, sitemap: Queued, urls: Iterable[str]) -> None:
        self.add((sitemap._replace(url=url, continues=0, barren=0) for url in urls), next_round=False)

    def add_links(self, parent: Queued, page: Page, barren: int = 0) -> None:
        listing, more = page.kind == "listing", set(page.more)
        continues = 0 if listing else parent.continues + 1
        onward = (Queued(url, parent.subject, parent.depth, continues, parent.turn, barren=barren) for url in page.more)
        self.add(onward, next_round=not 0 < continues <= _PAGES_AT_ONCE)
        others = (url for url in page.links if url not in more)
        self.add((Queued(url, parent.subject, parent.depth + 1, 0, parent.turn) for url in others), not listing)

    def add(self, links: Iterable[Queued], next_round: bool = True) -> None:
        """Queue the links, which come with their parent's turn. A known URL changes only if its depth gets smaller."""
        rows = []
        for link in links:
            if (host := link.host) in self.hosts and len(link.url) <= MAX_URL_LENGTH:
                rank = 0 if link.continues else self._rank(link.url)
                turn = (link.turn // _ROUND + 1) * _ROUND + rank if next_round else link.turn
                rows.append((link.url, host, link.subject, link.depth, link.continues, turn, rank, link.barren))
                self.drained.discard(host)
        self._db.executemany(_ADD, rows)

    def _rank(self, url: str) -> int:
        return int.from_bytes(hashlib.blake2b(self._seed + url.encode(), digest_size=4).digest())

    def next_urls(self, host: str, count: int, excluded: Collection[str]) -> list[Queued]:
        rows = self._db.execute(
            f"SELECT {', '.join(Queued._fields)} FROM urls INDEXED BY urls_queued "
            "WHERE host = ? AND state = 'queued' ORDER BY turn, rank LIMIT ?",
            (host, count + len(excluded)),
        )
        if not (first := [Queued(*row) for row in rows if row[0] not in excluded][:count]):
            self.drained.add(host)
        return first

    def postpone(self, queued: Queued, reason: str, detail: str) -> None:
        """Move the URL to the next round, so that one bad URL cannot block the rest."""
        self._db.execute(_PUT_BACK, ("queued", _ROUND, queued.tries, queued.refusals, reason, detail, queued.url))

    def hold(self, queued: Queued, reason: str, detail: str = "") -> None:
        """Leave the URL to a later crawl. If it was refused, that crawl tries other URLs first."""
        later = _ROUND * bool(queued.refusals)
        self._db.execute(_PUT_BACK, ("held", later, 0, queued.refusals, reason, detail, queued.url))

    def requeue(self, queued: Queued) -> bool:
        """Queue the URL again, since its stored page was a wall. Returns whether it had a page."""
        update = "UPDATE urls SET state = 'queued', page = NULL WHERE url = ? AND page IS NOT NULL"
        return bool(self._db.execute(update, (queued.url,)).rowcount)

    def finish(self, queued: Queued, reason: str | None = None, detail: str = "", page: str | None = None) -> None:
        """Mark the URL done. A redirect's target need not have been queued before."""
        row = (queued.url, queued.host, queued.subject, queued.depth, queued.continues, queued.turn)
        self._db.execute(_FINISH, (*row, reason, detail, page))

    def is_new(self, url: str) -> bool:
        known = "SELECT 1 FROM urls WHERE url = ?"
        return url.split("/", 3)[2] in self.hosts and not self._db.execute(known, (url,)).fetchone()

    def threads_at(self, url: str) -> int | None:
        """How many threads the URL's page gave; None if it has no page."""
        query = "SELECT threads FROM urls JOIN pages ON pages.id = page WHERE urls.url = ?"
        return (self._db.execute(query, (url,)).fetchone() or (None,))[0]

    def has_threads_under(self, prefix: str) -> bool:
        query = "SELECT 1 FROM pages WHERE url >= ? AND url < ? AND threads"
        return bool(self._db.execute(query, (prefix, prefix + "\U0010ffff")).fetchone())

    def questions_ignoring(self, token: UrlToken) -> list[str]:
        """The questions that are stored from URLs which differ only in this token's value."""
        nearby = questions_under(self._workspace, token.before, limit=50)
        return [question for url, question in nearby.items() if token_in(url) == token]

    def save_pause(self, host: str, until: float) -> None:
        """Store the host's pause, so that a restarted crawl respects it too."""
        self._db.execute("UPDATE hosts SET paused_until = ? WHERE name = ?", (until, host))

    def has_ended(self, host: str, *reasons: str | None) -> bool:
        """Whether some URL of the host ended for one of these reasons. None stands for a stored page."""
        some = """SELECT 1 FROM urls WHERE url >= ?1 || '/' AND url < ?1 || '0'
            AND iif(?2 IS NULL, page NOT NULL, reason = ?2)"""
        origins = (f"{scheme}://{host}" for scheme in ("http", "https"))
        return any(self._db.execute(some, (origin, reason)).fetchone() for origin in origins for reason in reasons)

    def fetched_as(self, url: str | None, page: str) -> Queued | None:
        """The entry that a stored page was fetched for; None if it was imported."""
        query = "SELECT url, subject, depth, continues, turn FROM urls WHERE url = ? AND page = ?"
        return next((Queued(*row) for row in self._db.execute(query, (url, page))), None)

    def reopen(self, quotas: dict[str, int], max_depth: int, refetch: bool = False) -> None:
        """Queue these hosts' held URLs again, except those that a quota or the depth limit would hold once more.

        URLs whose stored page turned out to be a wall are queued too, and with `refetch` all that gave no thread.
        """
        self._db.execute("CREATE TEMP TABLE quotas (name TEXT PRIMARY KEY, quota INTEGER)")
        self._db.executemany("INSERT INTO quotas VALUES (?, ?)", quotas.items())
        for statement in _REFETCH:
            self._db.execute(statement, {"all": refetch})
        self._db.execute(_REOPEN, {"max_depth": max_depth})
        self._db.execute("DROP TABLE quotas")

    def count_questions(self, queued: Queued, questions: int) -> None:
        if queued.subject and questions:
            self._db.execute(_COUNT_QUESTIONS, (queued.host, queued.subject, questions))

    def questions(self, queued: Queued) -> int:
        """How many questions the URL's host has given for the URL's subject."""
        query = "SELECT sum(questions) FROM harvest WHERE host = ? AND subject = ?"
        return self._workspace.count(query, queued.host, queued.subject)

    def size(self, hosts: Iterable[str]) -> int:
        query = "SELECT count(*) FROM urls INDEXED BY urls_queued WHERE host = ? AND state = 'queued'"
        return sum(self._workspace.count(query, host) for host in hosts)


_ADD = """
    INSERT INTO urls (url, host, subject, depth, continues, turn, rank, barren) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET depth = excluded.depth, state = 'queued', reason = NULL
    WHERE excluded.depth < depth AND state != 'done'"""

_FINISH = """
    INSERT INTO urls (url, host, subject, depth, continues, turn, rank, state, reason, detail, page)
    VALUES (?, ?, ?, ?, ?, ?, 0, 'done', ?, ?, ?)
    ON CONFLICT DO UPDATE SET state = 'done', reason = excluded.reason, detail = excluded.detail, page = excluded.page
    WHERE page IS NULL"""

_PUT_BACK = """
    UPDATE urls SET state = ?, turn = turn + ?, tries = ?, refusals = ?, reason = ?, detail = ?
    WHERE url = ? AND state = 'queued'"""

_USELESS_PAGES = "FROM pages WHERE file IS NULL AND (kind = 'blocked' OR :all AND NOT threads AND kind != 'missing')"
_AGAIN = """UPDATE urls SET state = 'queued', page = NULL, reason = NULL, detail = NULL
    WHERE host IN (SELECT name FROM quotas)"""
_REFETCH = (
    f"""{_AGAIN} AND EXISTS (SELECT 1 {_USELESS_PAGES}) AND reason = 'redirected'
        AND detail IN (SELECT url FROM urls WHERE page IN (SELECT id {_USELESS_PAGES}))""",
    f"{_AGAIN} AND url IN (SELECT url {_USELESS_PAGES}) AND page IN (SELECT id {_USELESS_PAGES})",
    f"{_AGAIN} AND :all AND state = 'done' AND reason IN ('sitemap', 'not_html')",
)

_REOPEN = """
    UPDATE urls SET state = 'queued', reason = NULL, detail = NULL FROM quotas
    WHERE state = 'held' AND host = name AND CASE reason
        WHEN 'depth_limit' THEN :max_depth < 0 OR depth <= :max_depth
        WHEN 'quota_full' THEN NOT quota OR quota > (
            SELECT questions FROM harvest WHERE harvest.host = urls.host AND harvest.subject = urls.subject)
        ELSE true END"""

_COUNT_QUESTIONS = "INSERT INTO harvest VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET questions = questions + ?3"

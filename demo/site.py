"""The sample site, served on loopback for the real spider to crawl."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from jinja2 import Environment

from . import sample_threads

PORT = 28417

_SEARCH = "/search?word=%CA%BE%C0%FD&rn=10&pn={}"  # 示例, escaped as GBK.
_RESULTS_PER_PAGE = 10
_ANSWERS_PER_PAGE = 5
_DELETED, _FORBIDDEN = 404, 403
_UNAVAILABLE = [(_DELETED, "一个已被删除的问题"), (_FORBIDDEN, "一个不许抓取的问题")]
_ROBOTS = f"User-agent: *\nDisallow: /question/{_FORBIDDEN}.html\n"


@contextmanager
def serving() -> Iterator[str]:
    """Serve the site, and give the address from which all of it can be reached.

    The port is the same each time, if it is free, so that a second run finds its pages already fetched.
    """
    try:
        server = ThreadingHTTPServer(("127.0.0.1", PORT), _Handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{_SEARCH.format(0)}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        address = urlsplit(self.path)
        first = parse_qs(address.query).get("pn", ["0"])[0]
        if address.path == "/robots.txt":
            self._send(_ROBOTS, "text/plain")
        elif page := _pages().get(("/search" if address.path in ("/", "/browse/") else address.path, first)):
            self._send(page, "text/html; charset=gbk")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, text: str, content_type: str) -> None:
        body = text.encode("gbk", "xmlcharrefreplace")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):  # An interrupted crawl hangs up.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing: the crawl shows its own progress."""


@cache
def _pages() -> dict[tuple[str, str], str]:
    """Each page by its path and `pn`. The search lists every other thread; the rest are found as related ones."""
    source = Path(__file__).with_name("pages.html").read_text(encoding="utf-8")
    macros: Any = Environment(autoescape=True, trim_blocks=True).from_string(source).module
    threads = sample_threads()
    pages = {(f"/question/{_DELETED}.html", "0"): macros.deleted()}
    for first, shown, following in _paged(threads[::2], _RESULTS_PER_PAGE):
        pages["/search", first] = macros.listing(shown, following and _SEARCH.format(following))
    for position, thread in enumerate(threads):
        path = f"/question/{thread.key}.html"
        related = [(later.key, later.question) for later in threads[position + 1 : position + 4]] or _UNAVAILABLE
        answers = tuple(enumerate(thread.answers, int(thread.key) * 100))
        for first, shown, following in _paged(answers, _ANSWERS_PER_PAGE):
            next_page = following and f"{path}?sort=11&rn={_ANSWERS_PER_PAGE}&pn={following}"
            pages[path, first] = macros.question(thread, shown, related, next_page)
    return pages


def _paged(entries: tuple[Any, ...], size: int) -> Iterator[tuple[str, tuple[Any, ...], int | None]]:
    """Each page's `pn`, its entries, and the next page's `pn`."""
    for first in range(0, max(len(entries), 1), size):
        yield str(first), entries[first : first + size], first + size if first + size < len(entries) else None

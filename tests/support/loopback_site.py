"""A site on loopback that a test can program, and questions in Zhidao's markup to fill it with."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from warcio.archiveiterator import ArchiveIterator

from spanmill.core.recipe import Recipe
from spanmill.core.workspace import Workspace

CAPTCHA = "<html><head><title>百度安全验证</title></head><body><div>请完成下方验证</div></body></html>".encode()


def question(number, related=(), next_page=None, answer=None, encoding="gbk"):
    """`related` holds numbers of questions, or whole links."""
    links = (f"/question/{link}.html?fr=related" if isinstance(link, int) else link for link in related)
    answer_id = number if answer is None else f"{number}0{len(answer)}"
    return f"""<!DOCTYPE html><html><head><meta charset="{encoding}"><title>问题_百度知道</title></head><body>
<h1><span class="ask-title">第{number}站怎么换乘</span></h1>
<div id="answer-content-{answer_id}" accuse="aContent">{answer or f"先到{number}号口，再坐地铁。"}</div>
<span id="evaluate-{answer_id}" data-evaluate="7"></span>
{f'<a class="pager-next" href="{next_page}">下一页</a>' if next_page else ""}
<div id="wgt-related">{"".join(f'<a href="{link}">相关</a>' for link in links)}</div></body></html>""".encode(encoding)


def results(numbers, next_page=None):
    rows = "".join(f'<dl class="result-item"><a href="/question/{number}.html">问题</a></dl>' for number in numbers)
    pager = f'<a class="pager-next" href="{next_page}">下一页</a>' if next_page else ""
    return f"<html><head><title>百度知道搜索_结果</title></head><body>{rows}{pager}</body></html>".encode()


def tree(size):
    """Questions 1 to `size`, each linking to the first and to two more."""
    return {
        f"/question/{n}.html": question(n, [m for m in (1, 2 * n, 2 * n + 1) if m <= size]) for n in range(1, size + 1)
    }


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(target):
    return Reply(status=302, headers={"Location": target})


@dataclass
class Hit:
    path: str
    at: float
    headers: dict


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.hits.append(Hit(self.path, time.monotonic(), dict(self.headers)))
        reply = self.server.pages.get(self.path, Reply(status=404))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if callable(reply):
            reply = reply(self)
        if reply is None:
            self.close_connection = True
            return
        reply = Reply(reply) if isinstance(reply, bytes) else reply
        self.send_response(reply.status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`pages` maps a path to bytes, a `Reply`, or a function of the handler that gives either (None hangs up).

    A list of these is served in turn, its last member for ever.
    """

    request_queue_size = 128

    def __init__(self, pages, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages, self.hits = pages, []
        self.closing = threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.root = f"{'https' if tls else 'http'}://{self.host}"
        self.first = f"{self.root}/question/1.html"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def paths(self):
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    @property
    def gaps(self):
        return [later.at - earlier.at for earlier, later in zip(self.hits, self.hits[1:], strict=False)]

    def handle_error(self, *_):
        """Clients that are killed break their connections."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def hang(handler):
    handler.server.closing.wait(30)


def drip(handler):
    """A byte now and then, so that no single read ever times out."""
    with suppress(OSError):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 100000\r\n\r\n")
        while not handler.server.closing.wait(0.05):
            handler.wfile.write(b" ")


def make_workspace(folder, recipe="clean", sources=None, sites=None, **crawl):
    """A workspace with none of the recipe's real sources, and no waiting."""
    settings = {"delay": 0, "backoff": 0.001, **crawl}
    Workspace.create(folder, Recipe.preset(recipe, sources=sources or {}, sites=sites or {}, crawl=settings)).close()
    return folder


def rows(folder, query, *parameters):
    with Workspace(folder) as workspace:
        return workspace.db.execute(query, parameters).fetchall()


def fates(folder):
    """For each path in the queue: `page`, `queued`, or why it gave no page."""
    query = "SELECT url, CASE state WHEN 'queued' THEN state ELSE coalesce(reason, 'page') END FROM urls"
    return {"/" + url.split("/", 3)[3]: fate for url, fate in rows(folder, query)}


def archived(folder):
    """Each page's URL and bytes, as an outside reader of the WARC files finds them, digests checked."""
    found = []
    for path in sorted(folder.glob("pages/*")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                if record.rec_type != "warcinfo":
                    found.append((record.rec_headers["WARC-Target-URI"], record.content_stream().read()))
    return sorted(found)

"""Pages per second of `build-dataset crawl`, with its parsing, archive and queue, against a bare Scrapy spider.

The bare spider only follows links. All crawl the same loopback site over 8 connections, and the site times them
from their first page to their last, so that start-up is left out.
"""

import argparse
import asyncio
import gzip
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 0.8
BARE_SPIDER = """
import sys
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

class Bare(Spider):
    name, start_urls = "bare", [sys.argv[1]]

    def parse(self, response):
        yield from response.follow_all(css="a.related-link")

off = dict.fromkeys(("LOG_ENABLED", "TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"), False)
process = AsyncCrawlerProcess({**off, "TWISTED_REACTOR_ENABLED": sys.argv[2] == "twisted"})
process.crawl(Bare)
process.start()
"""
SMALL_PAGE = """<html><head><meta charset="utf-8"><title>问题_百度知道</title></head><body>
<h1><span class="ask-title">这座城市有哪些公园</span></h1>
<div id="best-content-1" accuse="aContent">城东有植物园，城西有湿地公园。</div>
<span id="evaluate-1" data-evaluate="5"></span></body></html>""".encode()


class Site:
    """Question N is a template with a title of its own and links to 1, 2N and 2N + 1."""

    def __init__(self, templates: list[bytes], size: int) -> None:
        self.templates, self.size = templates, size
        self.served: dict[int, float] = {}

    def page(self, number: int) -> bytes:
        related = (other for other in (1, 2 * number, 2 * number + 1) if other <= self.size)
        links = b"".join(b'<a class="related-link" href="/question/%d.html">more</a>' % other for other in related)
        before, _, after = self.templates[number % len(self.templates)].partition(b'class="ask-title">')
        return b'%sclass="ask-title">%d %s' % (before, number, after.replace(b"</body>", links + b"</body>"))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while request := await reader.readuntil(b"\r\n\r\n"):
                status, body = b"404 Not Found", b""
                if asked := re.match(rb"GET /question/(\d+)", request):
                    status, body = b"200 OK", self.page(int(asked[1]))
                    self.served[int(asked[1])] = time.perf_counter()
                writer.write(b"HTTP/1.1 %s\r\nContent-Type: text/html\r\n" % status)
                writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def rate(self, *command: str) -> float:
        """Run the command, with the first page's address in place of URL."""
        self.served.clear()
        async with await asyncio.start_server(self.serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/question/1.html"
            arguments = [url if part == "URL" else part for part in command]
            await asyncio.to_thread(subprocess.run, arguments, check=True, capture_output=True)
        assert len(self.served) == self.size, f"only {len(self.served)} pages were fetched"
        return self.size / (max(self.served.values()) - min(self.served.values()))


def real_pages(folder: Path) -> list[bytes]:
    """Saved Zhidao questions, without their own links to other questions."""
    bodies = (gzip.decompress(path.read_bytes()) for path in sorted(folder.glob("*.gz")))
    unlinked = (body.replace(b"/question/", b"/elsewhere/").replace(b"related-link", b"other") for body in bodies)
    return [body for body in unlinked if b'class="ask-title">' in body and b"</body>" in body]


def compare(name: str, site: Site, rounds: int) -> bool:
    rates: dict[str, list[float]] = {"spanmill": [], "twisted": [], "asyncio": []}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            ours = [sys.executable, "-m", "spanmill"]
            subprocess.run([*ours, "init", folder], check=True, capture_output=True)
            rates["spanmill"].append(asyncio.run(site.rate(*ours, "crawl", "-w", folder, "--delay", "0", "URL")))
        for engine in ("twisted", "asyncio"):
            rates[engine].append(asyncio.run(site.rate(sys.executable, "-c", BARE_SPIDER, "URL", engine)))
    spanmill, twisted, reactorless = map(statistics.median, rates.values())
    print(f"{site.size:,} {name}, in pages per second (median of {rounds})")
    print(f"  spanmill                        {spanmill:6.0f}")
    print(f"  bare Scrapy                     {twisted:6.0f}   ratio {spanmill / twisted:.2f}, target {TARGET}")
    print(f"  bare Scrapy with no reactor     {reactorless:6.0f}   ratio {spanmill / reactorless:.2f}")
    return spanmill / twisted >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saved", type=Path, nargs="?", help="a folder of gzipped Zhidao pages, to serve those too")
    parser.add_argument("--pages", type=int, default=3000, help="a third as many saved ones are served")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    met = compare("small pages", Site([SMALL_PAGE], options.pages), options.rounds)
    if options.saved:
        met &= compare("saved pages", Site(real_pages(options.saved), options.pages // 3), options.rounds)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()

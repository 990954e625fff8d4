"""Pages per CPU second from bytes to threads, beside parsel on Zhidao pages or trafilatura on list articles.

python benchmarks/parse_speed.py FOLDER_OF_ZHIDAO_PAGES
python benchmarks/parse_speed.py --articles FOLDER_OF_ARTICLES
"""

import argparse
import gzip
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

from parsel import Selector
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from spanmill.core.files import to_utf8
from spanmill.crawl.parsing.parse import parse_page

TARGETS = {"parsel": 3.5, "trafilatura": 3.0}

Fields = list[tuple[str, list[tuple[str, int | None, str | None]]]]
"""What both readers of Zhidao must agree on: each question, with the text, likes and author of its answers."""

_TURN = 16
_JUNK = "ancestor::*[contains(@class, '-mask') or contains(@class, 'f-aid')]"


def with_spanmill(body: bytes) -> Fields:
    return [(t.question, [(a.text, a.likes, a.author) for a in t.answers]) for t in parse_page(body).threads]


def with_parsel(body: bytes) -> Fields:
    return [(thread["question"], [answer[:3] for answer in thread["answers"]]) for thread in parsel_threads(body)]


def parsel_threads(body: bytes) -> list[dict]:
    """A spider's callback for the same fields. It is told the encoding, and searches within each answer's box."""
    page = Selector(body=body, encoding="utf-8", type="html")
    if not (title := page.css("span.ask-title")):
        return []
    url = page.css("link[rel=canonical]::attr(href)").get("")
    likes = {node.attrib.get("id"): int(node.attrib["data-evaluate"]) for node in page.css("[data-evaluate]")}
    answers = []
    for node in page.css("[accuse=aContent]"):
        number = node.attrib["id"].rpartition("-")[2]
        box = node.xpath("ancestor::div[contains(@id, $name)][last()]", name=f"answer-{number}")
        author = box.css("a.user-name, .wgt-replyer-all-uname")
        text = "\n".join(node.xpath(f".//text()[not({_JUNK})]").getall())
        accepted = "提问者采纳" in box.xpath("string()").get("")
        name, profile = author.xpath("normalize-space()").get(), urljoin(url, author.attrib.get("href", ""))
        answers.append((text, likes.get(f"evaluate-{number}"), name, profile, accepted, number))
    hrefs = page.css("#wgt-related a::attr(href), a.pager-next::attr(href)").getall()
    thread = {
        "question": title.xpath("string()").get(),
        "description": "\n".join(page.css(".q-content ::text, .q-supply-content ::text").getall()),
        "subject": page.css("nav.wgt-nav a::text").getall()[1:2],
        "links": [urljoin(url, href) for href in hrefs],
    }
    return [thread | {"answers": answers, "url": url}]


def tree_alone(body: bytes) -> LexborHTMLParser:
    """The rate that spanmill would have if all its work but building the tree took no time."""
    return LexborHTMLParser(body, options=LexborDocumentOptions.WO_EVENTS)


def with_trafilatura(body: bytes, fast: bool = False) -> str | None:
    """The body text alone. Its fast mode tries no second extractor, and is less exact."""
    import trafilatura

    return trafilatura.extract(body.decode(), fast=fast, include_comments=False)


def rates(readers: list[Callable[[bytes], object]], pages: list[bytes], rounds: int) -> list[float]:
    """The rates in the quickest round. The readers take short turns, so that a busy machine slows them alike."""
    seconds = [[0.0] * len(readers) for _ in range(rounds)]
    for spent in seconds:
        for first in range(0, len(pages), _TURN):
            for place, read in enumerate(readers):
                start = time.process_time()
                for page in pages[first : first + _TURN]:
                    read(page)
                spent[place] += time.process_time() - start
    return [len(pages) / total for total in min(seconds, key=sum)]


def squeezed(fields: Fields) -> str:
    texts = (f"{question}{text}{likes}{author}" for question, answers in fields for text, likes, author in answers)
    return "".join("".join(texts).split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="saved pages, gzipped or not")
    parser.add_argument("--articles", action="store_true", help="take the folder's list articles, not Zhidao pages")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    files = (path.read_bytes() for path in sorted(arguments.folder.iterdir()))
    pages = [to_utf8(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)[0] for data in files]
    if arguments.articles:
        peers = {"trafilatura": with_trafilatura, "trafilatura, fast mode": partial(with_trafilatura, fast=True)}
        pages = [page for page in pages if parse_page(page).kind == "list"]
        print(f"{len(pages)} list articles")
    else:
        peers = {"parsel": with_parsel, "selectolax's tree alone": tree_alone}
        same = sum(squeezed(with_spanmill(page)) == squeezed(with_parsel(page)) for page in pages)
        print(f"{len(pages)} pages; questions, answers, likes and authors are the same, white space apart, on {same}")
    ours, *theirs = rates([with_spanmill, *peers.values()], pages, arguments.rounds)
    print(f"{'spanmill':24}{ours:7.1f} pages per CPU second")
    for name, rate in zip(peers, theirs, strict=True):
        print(f"{name:24}{rate:7.1f}, ratio {ours / rate:.2f}")
    target = TARGETS[next(iter(peers))]
    missed = ours < target * theirs[0]
    print(f"target at least {target}: {'MISSED' if missed else 'met'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

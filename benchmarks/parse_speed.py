"""Pages per CPU second from bytes to threads, against a Beautiful Soup script that reads the same fields.

python benchmarks/parse_speed.py FOLDER_OF_ZHIDAO_PAGES
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urljoin

from bs4 import BeautifulSoup

from spanmill.core.files import InputFile, expand
from spanmill.crawl.parsing.parse import parse_page

TARGET = 15

Fields = list[tuple[str, list[tuple[str, int | None]]]]
"""What both readers must agree on: each question, with the text and likes of its answers."""


def with_spanmill(body: bytes) -> Fields:
    return [(t.question, [(a.text, a.likes) for a in t.answers]) for t in parse_page(body).threads]


def with_soup(body: bytes) -> Fields:
    return [(thread["question"], [answer[:2] for answer in thread["answers"]]) for thread in soup_threads(body)]


def soup_threads(body: bytes) -> list[dict]:
    """Told the encoding, and using `find` rather than the slower CSS selectors."""
    soup = BeautifulSoup(body, "lxml", from_encoding="utf-8")
    if not (title := soup.find("span", class_="ask-title")):
        return []
    url = link["href"] if (link := soup.find("link", rel="canonical")) else ""
    likes = {node.get("id"): int(node["data-evaluate"]) for node in soup.find_all(attrs={"data-evaluate": True})}
    answers = []
    for node in soup.find_all(accuse="aContent"):
        number = node["id"].rpartition("-")[2]
        box = node.find_parent(id=f"best-answer-{number}") or node.parent
        for junk in node.find_all(class_=["wgt-best-mask", "wgt-answers-mask", "f-aid"]):
            junk.extract()
        answers.append((node.get_text("\n"), likes.get(f"evaluate-{number}"), "提问者采纳" in box.get_text(), number))
    related, path = soup.find(id="wgt-related"), soup.find("nav", class_="wgt-nav")
    anchors = [*(related.find_all("a", href=True) if related else ()), *soup.find_all("a", class_="pager-next")]
    subject = [anchor.get_text() for anchor in path.find_all("a")[1:2]] if path else []
    links = [urljoin(url, anchor["href"]) for anchor in anchors]
    return [{"question": title.get_text(), "answers": answers, "url": url, "subject": subject, "links": links}]


def measure(read: Callable[[bytes], Fields], pages: list[bytes]) -> tuple[float, list[Fields]]:
    start = time.process_time()
    results = [read(page) for page in pages]
    return len(pages) / (time.process_time() - start), results


def squeezed(fields: Fields) -> str:
    return "".join(
        "".join(f"{question}{text}{likes}" for question, answers in fields for text, likes in answers).split()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="saved Baidu Zhidao pages in UTF-8, gzipped or not")
    parser.add_argument("--rounds", type=int, default=3, help="each reader's best round counts")
    arguments = parser.parse_args()
    pages = []
    for path in expand([arguments.folder]):
        with InputFile(path).open() as stream:
            pages.append(stream.read())
    rounds = [(measure(with_spanmill, pages), measure(with_soup, pages)) for _ in range(arguments.rounds)]
    (ours, our_fields), (theirs, their_fields) = (
        max(side, key=lambda run: run[0]) for side in zip(*rounds, strict=True)
    )
    same = sum(squeezed(a) == squeezed(b) for a, b in zip(our_fields, their_fields, strict=True))
    print(f"{len(pages)} pages; questions, answers and likes are the same, white space apart, on {same}")
    print(f"spanmill               {ours:7.1f} pages per CPU second")
    print(f"Beautiful Soup (lxml)  {theirs:7.1f} pages per CPU second")
    print(f"ratio {ours / theirs:.1f}, target at least {TARGET}: {'met' if ours >= TARGET * theirs else 'MISSED'}")
    return int(ours < TARGET * theirs)


if __name__ == "__main__":
    sys.exit(main())

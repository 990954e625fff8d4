"""How often the general parsers are right on labelled pages, and how well they find an article's text.

python benchmarks/parse_quality.py labels LABELS.jsonl
python benchmarks/parse_quality.py engines FOLDER...
python benchmarks/parse_quality.py text FOLDER_OF_PAGES FOLDER_OF_TEXTS

A label has `file` and `kind`: `list` with its `items`, `qa` with its `question`, the number of `answers`,
`first_answer_starts` and perhaps `likes`, or `other`. A text is named as its page is, but ends in .txt.
"""

import argparse
import gzip
import json
import re
from bisect import bisect
from collections import Counter
from pathlib import Path
from statistics import mean

from spanmill.core.files import to_utf8
from spanmill.core.text import comparable
from spanmill.crawl.page import Page
from spanmill.crawl.parsing import forums
from spanmill.crawl.parsing.articles.main_text import main_lines
from spanmill.crawl.parsing.articles.title import page_title
from spanmill.crawl.parsing.document import Document
from spanmill.crawl.parsing.headlines import find_marker
from spanmill.crawl.parsing.parse import parse_page

BANDS = (0.5, 0.8, 0.9)


def read(path: Path) -> bytes:
    data = path.read_bytes()
    return to_utf8(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)[0]


def is_right(label: dict, page: Page) -> bool:
    if label["kind"] == "other" or page.kind != label["kind"]:
        return label["kind"] == "other" and page.kind != "list"
    if label["kind"] == "list":
        spans = [span.text for thread in page.threads for answer in thread.answers for span in answer.spans]
        return len(spans) == len(label["items"]) and all(map(is_same_headline, spans, label["items"]))
    thread = page.threads[0]
    return (
        comparable(label["question"]) in comparable(thread.question)
        and len(thread.answers) == label["answers"]
        and comparable(label["first_answer_starts"]) in comparable(thread.answers[0].text)[:100]
        and label.get("likes") in (None, [answer.likes for answer in thread.answers])
    )


def is_same_headline(span: str, item: str) -> bool:
    marker = find_marker(item := item.lstrip("\u200b"))
    return comparable(span) in (comparable(item), comparable(item[marker.end if marker else 0 :]))


def score_labels(path: Path) -> None:
    tally: Counter[tuple[str, bool]] = Counter()
    for label in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        page = parse_page(read(path.parent / label["file"]))
        tally[label["kind"], right := is_right(label, page)] += 1
        if page.kind == "list" and (confidence := page.threads[0].answers[0].confidence):
            tally[f"confidence from {BANDS[bisect(BANDS, confidence) - 1]}", right] += 1
    for name in sorted({name for name, _ in tally}):
        print(f"{name:22}{tally[name, True]} of {tally[name, True] + tally[name, False]} right")


def score_without_engines(folders: list[Path]) -> None:
    """Read the pages of known engines as if we had never seen them. Their own selectors give the right answer."""
    tally: Counter[str] = Counter()
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        document = Document(read(path))
        if (known := forums.parse_engine(document)) and known.threads:
            page = forums.parse_declared(document) or forums.parse_undeclared(document)
            wanted, found = (
                [comparable(a.text)[:10] for a in p.threads[0].answers] if p else None for p in (known, page)
            )
            same = found is not None and wanted is not None and (len(found), found[:1]) == (len(wanted), wanted[:1])
            tally["the same number of answers and first answer" if same else "other" if page else "no thread"] += 1
    for name, count in tally.most_common():
        print(f"{count} of {tally.total()}: {name}")


def word_f1(found: str, wanted: str) -> float:
    """Each Chinese character is a word."""
    ours, theirs = (Counter(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", t.lower())) for t in (found, wanted))
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def score_text(pages: Path, texts: Path) -> None:
    import trafilatura

    scores = []
    for path in sorted(pages.iterdir()):
        if (text := texts / f"{path.name.partition('.htm')[0]}.txt").exists():
            document, wanted = Document(read(path)), text.read_text(encoding="utf-8")
            ours = "\n".join(line.text for line in main_lines(document, page_title(document)))
            theirs = trafilatura.extract(document.source.decode(), include_comments=False) or ""
            scores.append((word_f1(ours, wanted), word_f1(theirs, wanted)))
    ours_f1, theirs_f1 = map(mean, zip(*scores, strict=True))
    print(f"{len(scores)} pages; mean word F1: spanmill {ours_f1:.3f}, trafilatura {theirs_f1:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["labels", "engines", "text"])
    parser.add_argument("paths", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.measure == "engines":
        score_without_engines(arguments.paths)
    else:
        (score_labels if arguments.measure == "labels" else score_text)(*arguments.paths)

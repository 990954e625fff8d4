import json
from collections import Counter
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener
from urllib.robotparser import RobotFileParser

import pytest

from spanmill.core.privacy import mask
from spanmill.core.records import Item
from spanmill.core.store.threads import add_threads
from spanmill.crawl.parsing.parse import parse_page
from spanmill.dataset.selection.select import select
from spanmill.demo import sample_threads, write_marks
from spanmill.demo.site import serving

pytestmark = pytest.mark.xdist_group("sample_site")


def fetch(url):
    with build_opener(ProxyHandler({})).open(url) as response:
        return response.read()


@pytest.fixture(scope="module")
def walked():
    """Every page that the parser's links lead to, and the addresses that robots.txt forbids."""
    with serving() as start:
        robots = RobotFileParser()
        robots.parse(fetch(urljoin(start, "/robots.txt")).decode().splitlines())
        pages, forbidden, queue = {}, set(), [start]
        for url in queue:
            assert urlsplit(url).netloc == urlsplit(start).netloc
            if not robots.can_fetch("spanmill", url):
                forbidden.add(url)
            elif url not in pages:
                pages[url] = parse_page(fetch(url), url)
                queue += pages[url].links
    return list(pages.values()), forbidden


def test_the_parser_reads_every_answer_as_it_was_written(walked):
    read = Counter(
        (thread.subject, thread.question, answer.text, answer.likes, answer.accepted)
        for page in walked[0]
        for thread in page.threads
        for answer in thread.answers
    )
    assert read == Counter(
        (thread.subject, thread.question, answer.text, answer.likes, answer.accepted)
        for thread in sample_threads()
        for answer in thread.answers
    )


def test_the_site_has_listings_a_second_answer_page_a_deleted_and_a_forbidden_question(walked):
    pages, forbidden = walked
    kinds = Counter(page.kind for page in pages)
    assert kinds["listing"] > 1
    assert (kinds["qa"], kinds["missing"], len(forbidden)) == (len(sample_threads()) + 1, 1, 1)


def test_every_selected_item_has_three_annotations_and_the_gate_has_work(walked, workspace, tmp_path, cli):
    add_threads(workspace, (thread for page in walked[0] for thread in page.threads))
    select(workspace)
    items = [Item(*row) for row in workspace.db.execute("SELECT id, question, context FROM items")]
    marks, verdicts = tmp_path / "marks.jsonl", tmp_path / "verdicts.jsonl"
    assert write_marks(marks, items) == len(items)
    for line in marks.read_text(encoding="utf-8").splitlines():
        assert [one["annotator"] for one in json.loads(line)["annotations"]] == ["model-a", "model-b", "model-c"]
    assert any(mask(item.context) != item.context for item in items)

    cli("agreement", marks, "--items", verdicts)
    counts = Counter(json.loads(line)["verdict"] for line in verdicts.read_text(encoding="utf-8").splitlines())
    assert counts.keys() == {"pass", "fail", "rejected", "unanswerable"}
    assert 80 <= counts["pass"] <= 90, counts


def test_an_item_from_elsewhere_gets_no_marks(tmp_path):
    assert write_marks(tmp_path / "marks.jsonl", [Item("1", "如何", "别处的回答")]) == 0
    assert (tmp_path / "marks.jsonl").read_text() == ""


def test_a_second_server_takes_another_port():
    with serving() as first, serving() as second:
        assert first != second
        assert fetch(first) == fetch(second)
        with pytest.raises(HTTPError, match="404"):
            fetch(urljoin(second, "/question/1.html"))

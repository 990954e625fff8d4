import json
import os
import subprocess

import pytest
from small_pages import answers, headlines, html, parse

from spanmill.core.recipe.crawl import SiteSelectors

SITE = "http://127.0.0.1:8000"
THREAD = """<h1 class="q">怎么除锈</h1><i class="votes">99</i><a class="topic">家务</a>
<div class="post best"><p class="body">用醋<span class="sign">来自手机</span></p>
<i class="votes" data-n="12">1.2万 赞</i></div>
<div class="post"><p class="body">用砂纸</p></div>
<a href="/ask/8">相关</a><a href="/user/3">作者</a><a class="next" href="/ask/7?page=2">下一页</a>"""
COMMON = {"question": "h1.q", "likes": ".votes", "accepted": ".best", "remove": ".sign", "subject": ".topic"}


def own(body, url=f"{SITE}/ask/7", **selectors):
    return parse(body, url=url, sites={"mine": SiteSelectors(**selectors)})


@pytest.mark.parametrize("where", [{"answer": ".post", "text": ".body"}, {"answer": ".body"}, {"answer": ".post"}])
def test_likes_and_acceptance_are_found_in_or_beside_each_answer(where):
    page = own(THREAD, **COMMON, **where)
    assert answers(page) == [("用醋", 12000, True), ("用砂纸", None, False)]
    assert (page.site, page.threads[0].subject) == ("mine", "家务")


def test_likes_can_stand_in_an_attribute():
    assert answers(own(THREAD, **COMMON, answer=".body", likes_attribute="data-n"))[0][1] == 12


def test_patterns_choose_the_links_and_pages_share_a_thread():
    selectors = {**COMMON, "answer": ".body", "follow": [r"/ask/\d+$"], "next_page": "a.next"}
    first, second = own(THREAD, **selectors), own(THREAD, f"{SITE}/ask/7?page=2", **selectors)
    assert (first.more, first.links[1:]) == ((f"{SITE}/ask/7?page=2",), (f"{SITE}/ask/8",))
    assert first.threads[0].id == second.threads[0].id != own(THREAD, f"{SITE}/ask/9", **selectors).threads[0].id
    index = own('<a href="/ask/8">x</a><a href="/user/3">y</a>', SITE, **selectors)
    assert (index.kind, index.links) == ("listing", (f"{SITE}/ask/8",))


def test_hosts_limit_where_the_selectors_apply():
    selectors = {"question": "h1", "answer": ".body", "hosts": ["https://Example.org/ask"]}
    urls = ("https://www.example.org/1", None, "https://notexample.org/1")
    assert [own(THREAD, url, **selectors).site for url in urls] == ["mine", "mine", None]


def test_a_spans_selector_makes_a_list():
    body = "<h1>除锈</h1><div class='step'><h3>1. 浸泡</h3>浸泡一晚</div>"
    body += "<div class='step'>然后 <em>刷洗</em> <em>晾干</em></div>"
    page = own(body, question="h1", answer=".step", spans="h3, em")
    assert (page.kind, headlines(page.threads[0])) == ("list", ["浸泡", "刷洗", "晾干"])


def try_recipe(cli, tmp_path, table, fails=False):
    (tmp_path / "spanmill.toml").write_text(f"[sites.mine]\nquestion = 'h1.q'\n{table}", encoding="utf-8")
    (tmp_path / "page.html").write_text(html(THREAD), encoding="utf-8")
    return cli("parse", "-w", tmp_path, tmp_path / "page.html", fails=fails)


def test_selectors_in_the_recipe_are_tried_at_once(cli, tmp_path):
    assert len(try_recipe(cli, tmp_path, "answer = '.body'").json()["threads"][0]["answers"]) == 2


def test_a_selector_that_matches_nothing_is_named(cli, tmp_path):
    assert "sites.mine.answer matches nothing" in try_recipe(cli, tmp_path, "answer = '.reply'").err


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("answer = '//div'", "not a CSS selector"),
        ("answer = 'p'\nfollow = ['(']", "not a regular expression"),
        ("", "'sites.mine.answer' is missing"),
    ],
)
def test_a_faulty_site_is_refused_in_one_line(cli, tmp_path, table, words):
    (line,) = try_recipe(cli, tmp_path, table, fails=True).err.splitlines()
    assert words in line


PLUG_IN = """
from spanmill import Answer, Thread
from spanmill.crawl.page import Page

def parse(document):
    if document.first("blink"):
        raise KeyError("odd page")
    if question := document.first("h1.q"):
        answers = tuple(Answer(document.text(node, junk=".sign")) for node in document.all(".body"))
        return Page("qa", (Thread(document.line(question), answers),), document.links(pattern="/ask/"))
"""


def run_with_plug_in(command, folder, target, *pages):
    """Installs the plug-in as pip would, in a folder on the path of a new process."""
    (folder / "tool_parser.py").write_text(PLUG_IN)
    (info := folder / "tool_parser-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tool-parser\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[spanmill.parsers]\ntools = {target}\n")
    for number, page in enumerate(pages):
        (folder / f"{number}.html").write_text(html(page), encoding="utf-8")
    arguments = [command, "parse", *sorted(folder.glob("*.html"))]
    return subprocess.run(
        arguments, env=os.environ | {"PYTHONPATH": str(folder)}, capture_output=True, encoding="utf-8"
    )


def test_an_installed_parser_is_found_and_its_failure_costs_one_page(command, tmp_path):
    done = run_with_plug_in(command, tmp_path, "tool_parser:parse", "<blink>", THREAD, "<p>Hello</p>")
    failed, read, passed_on = map(json.loads, done.stdout.splitlines())
    assert (read["site"], [answer["text"] for answer in read["threads"][0]["answers"]]) == ("tools", ["用醋", "用砂纸"])
    assert (failed["reason"], passed_on["reason"]) == ("parser_error", "no_parser")
    assert "tools: KeyError('odd page')" in done.stderr


def test_a_parser_that_cannot_be_loaded_is_named(command, tmp_path):
    done = run_with_plug_in(command, tmp_path, "tool_parser:absent", THREAD)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "'tools' (tool_parser:absent) cannot be loaded" in line) == (1, True)

"""Sites that push back or lay traps. The crawl stops or steps around them, and loses no URL."""

import secrets

import pytest
from loopback_site import CAPTCHA, Reply, Site, archived, fates, make_workspace, question, redirect, results, tree

from spanmill import Pipeline, SpanmillError
from spanmill.core.progress import SILENT
from spanmill.crawl.fetching.hosts import Robots
from spanmill.crawl.fetching.spider import proxy_for
from spanmill.crawl.parsing import walls
from spanmill.crawl.parsing.parse import parse_page
from spanmill.crawl.urls import canonical_url, is_private

pytestmark = pytest.mark.slow  # Each starts a server.

NUMBERS = range(1, 21)
LOGIN = b"<html><title>Log in</title><form><input name=user><input type=password></form></html>"
SIGN_UP = b'<html><title>Join us</title><form><div class="g-recaptcha"></div></form></html>'


def page(text, *links):
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    return f"<html><head><title>Garden</title></head><body><p>{text}</p>{anchors}</body></html>".encode()


def questions(*more_links):
    paths = {f"/question/{number}.html": question(number) for number in NUMBERS}
    return paths | {"/": page("Home", *paths, *more_links)}


def crawl(folder, *urls, **options):
    with Pipeline.open(folder, progress=SILENT) as pipeline:
        return pipeline.crawl(*urls, **options), pipeline.status()


def blocking_after(site, allowed, wall):
    """Every question is a wall once so many were served."""
    served = []

    def reply(body):
        return lambda _: served.append(1) or (body if len(served) <= allowed else wall)

    site.pages |= {path: reply(body) for path, body in site.pages.items() if path.startswith("/question/")}
    return served


WALLS = {
    "a redirect to a login": redirect("/user/login?next=1"),
    "a redirect home": redirect("/"),
    "a redirect to a notice": redirect("/notice.html"),
    "a login page": LOGIN,
    "too frequent": page("您的访问过于频繁，请稍后再试。"),
    "too frequent, in JSON": Reply(b'{"error": "Too many requests"}', headers={"Content-Type": "application/json"}),
    "unknown words": page("Bitte versuchen Sie es später (10:42:07)."),
    "nothing": b"",
    **{str(status): Reply(b"<html></html>", status) for status in (202, 403, 405, 406, 412, 418, 451)},
}


@pytest.mark.parametrize("wall", WALLS)
def test_a_block_stops_the_host_and_a_later_crawl_gets_every_question(tmp_path, wall):
    folder = make_workspace(tmp_path, connections=1)
    with Site(questions() | {"/notice.html": page("Later.")}) as site:
        served = blocking_after(site, 4, WALLS[wall])
        summary, _ = crawl(folder, site.root)
        assert "queue is kept" in summary.stopped[site.host] and summary.queued and len(served) <= 4 + 9
        site.pages |= questions()
        summary, status = crawl(folder)
    assert (summary.stopped, status.threads) == ({}, len(NUMBERS))
    assert not any(step.unaccounted for step in status.funnel)


@pytest.mark.parametrize(
    "body",
    [
        '<form style="display: none;"><input type=password></form>',
        "<form><input type=password></form>Log in" + '<a href="/board">Board</a>' * 9,
        "<p>Why does my server say too many requests?</p>" + "<p>It began on Monday, after an update.</p>" * 9,
    ],
)
def test_a_page_that_only_resembles_a_wall_is_none(body):
    assert parse_page(page(body)).kind == "other"


def test_pages_for_members_are_held_and_the_crawl_finishes(tmp_path):
    folder = make_workspace(tmp_path, connections=1)
    members = {f"/user/{number}": Reply(status=403) for number in range(60)}
    private = {f"/question/{number}.html": LOGIN for number in range(100, 105)}
    with Site(questions(*members, *private, "/join") | members | private | {"/join": SIGN_UP}) as site:
        for _ in range(3):
            summary, status = crawl(folder, site.root)
            assert (summary.stopped, summary.queued, status.threads) == ({}, 0, len(NUMBERS))
    assert sum(path.startswith("/user/") for path in site.paths) == 3 * 8
    assert fates(folder)["/join"] == "captcha"


def test_a_site_that_refuses_every_question_says_so(tmp_path):
    with Site(questions()) as site:
        served = blocking_after(site, 0, CAPTCHA)
        summary, _ = crawl(make_workspace(tmp_path, connections=1), site.root)
    assert "captcha" in summary.stopped[site.host] and len(served) == 3


@pytest.mark.parametrize("wall", [LOGIN, redirect("/gate/")])
def test_walls_that_an_earlier_parser_stored_are_fetched_again(tmp_path, monkeypatch, wall):
    folder = make_workspace(tmp_path)
    wall = Reply(status=301, headers=wall.headers) if isinstance(wall, Reply) else wall
    with Site(tree(2) | {"/question/2.html": wall, "/gate/": LOGIN}) as site:
        with monkeypatch.context() as earlier:
            earlier.setattr(walls, "parse", lambda document: None)
            earlier.setattr("spanmill.crawl.archive.PARSER_VERSION", 0)
            assert crawl(folder, site.first)[0].pages == 2
        site.pages |= tree(2)
        assert crawl(folder)[1].threads == 2


def test_refetch_asks_again_for_whatever_gave_no_question(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(3) | {"/question/2.html": page("Closed today."), "/question/3.html": Reply(status=404)}) as site:
        cli("crawl", "-w", folder, site.first)
        site.pages |= tree(3)
        del site.hits[:]
        assert cli("crawl", "-w", folder, "--refetch", "--json").json()["threads"] == 1
    assert site.paths == ["/question/2.html"]


@pytest.mark.parametrize("wall", [CAPTCHA, Reply(status=202), "访问过于频繁".encode()])
def test_a_wall_is_no_robots_txt(tmp_path, wall):
    with Site(tree(1) | {"/robots.txt": wall}) as site:
        assert crawl(make_workspace(tmp_path), site.first)[0].stopped and site.paths == []


def test_robots_txt_is_followed_to_another_host_but_not_into_a_private_network(tmp_path):
    with Site({"/rules": b"User-agent: *\nDisallow: /question/2"}) as other, Site(tree(2)) as site:
        site.pages["/robots.txt"] = redirect(other.root + "/rules")
        crawl(make_workspace(tmp_path), site.first)
    assert (site.paths, other.paths) == (["/question/1.html"], ["/rules"])
    assert all(
        map(is_private, ["http://10.1.2.3/", "http://[::1]/", "http://wiki/", "http://0x7f.1/", "http://a.local/"])
    )
    assert not is_private("https://cdn.example.org/robots.txt")


@pytest.mark.parametrize(
    ("robots", "objections"),
    [
        ("User-agent: spanmill/0.1\nDisallow: /a\n\nUser-agent: *\nAllow: /", ["robots_txt", None]),
        ("User-agent: mill\nDisallow: /", [None, None]),
        ("User-Agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /", ["content_signal"] * 2),
        ("Content-Signal: ai-train=no\nUser-agent: *\nDisallow: /a", ["robots_txt", "content_signal"]),
        ("User-agent: *\nContent-Signal: /a ai-train=no\n# Content-Signal: ai-train=no", ["content_signal", None]),
        ("User-agent: *\nAllow: /\nUser-agent: other\nContent-Signal: ai-train=no", [None, None]),
        (
            "User-agent: *\nContent-Signal: ai-train=no\nUser-agent: spanmill\nContent-Signal: ai-train=yes",
            [None, None],
        ),
    ],
)
def test_which_rules_are_ours(robots, objections):
    assert [Robots(robots.encode()).objection(f"http://127.0.0.1/{path}") for path in "ab"] == objections


def test_a_page_that_signals_no_training_is_not_stored(tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(2) | {"/question/2.html": Reply(question(2), headers={"Content-Signal": "ai-train=no"})}) as site:
        crawl(folder, site.first)
    assert (fates(folder)["/question/2.html"], len(archived(folder))) == ("content_signal", 1)


@pytest.mark.parametrize(
    "session", ["?PHPSESSID=ab12", f"?sid={'a1' * 16}", ";jsessionid=AB12", "?jsessionid=1&utm_source=x"]
)
def test_known_session_ids_are_no_part_of_an_address(session):
    assert canonical_url(f"http://127.0.0.1/q/7{session}") == "http://127.0.0.1/q/7"
    assert canonical_url("http://127.0.0.1/q?sid=7&s=tea") == "http://127.0.0.1/q?sid=7&s=tea"


class Endless(dict):
    """Pages made on request."""

    def __init__(self, make):
        self.make = make

    def get(self, path, default):
        return self.make(path) or default


def test_a_session_id_of_an_unknown_name_is_found_out(tmp_path):
    def make(path):
        links = [f"/q/{number}?visit=a1{secrets.token_hex(10)}" for number in range(5)]
        if path.startswith("/q/"):
            qa = f'{{"@type":"Question","name":"How to grow {path[3]}?","acceptedAnswer":{{"text":"Water it."}}}}'
            return page(f'<script type="application/ld+json">{{"@type":"QAPage","mainEntity":{qa}}}</script>', *links)
        return path == "/" and page("Home", *links)

    with Site(Endless(make)) as site:
        summary, status = crawl(make_workspace(tmp_path, connections=1), site.root, max_pages=100)
    assert (status.threads, summary.queued) == (5, 0) and len(site.paths) <= 8


@pytest.mark.parametrize(
    ("trap", "most_pages"),
    [
        (lambda n: question(1, next_page=f"/question/1.html?pn={n + 1}"), 6),
        (lambda n: question(1, next_page=f"/question/1.html?pn={n + 1}", answer="答" * (n + 5)), 12),
        (lambda n: results([1], next_page=f"/search?pn={n + 1}"), 7),
        (lambda n: page(f"Month {n}", f"/calendar?pn={2 * n + 1}", f"/calendar?pn={2 * n + 2}"), 16),
    ],
    ids=["the same answers", "new answers", "a listing", "a calendar"],
)
def test_endless_pages_end(tmp_path, trap, most_pages):
    folder = make_workspace(tmp_path, connections=1, max_thread_pages=12, max_barren_pages=15)
    with Site(Endless(lambda path: path != "/robots.txt" and trap(int(path.partition("pn=")[2] or 0)))) as site:
        summary, _ = crawl(folder, site.first, max_pages=100)
    assert 3 < summary.pages <= most_pages and summary.queued == 0


def test_run_keeps_to_the_last_crawls_limit(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(9)) as site:
        cli("crawl", "-w", folder, site.first, "--max-pages", 3)
        assert "crawl` goes on" in cli("run", "-w", folder).err and len(site.paths) == 3
        cli("crawl", "-w", folder)
    assert len(site.paths) == 9


@pytest.mark.parametrize(
    "listing",
    [
        '<?xml version="1.0"?><rss><channel><link>{0}/</link><item><link>{1}</link></item></channel></rss>',
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="up" href="/"/><link href="{1}"/></entry></feed>',
        "<urlset>" + "<!-- {2} -->" * 17 + "<url><loc>{1}</loc></url></urlset>",
    ],
    ids=["RSS", "Atom", "17 MB"],
)
def test_a_sitemap_may_be_a_feed_or_larger_than_a_page(tmp_path, listing):
    with Site(tree(1)) as site:
        site.pages["/sitemap.xml"] = listing.format(site.root, site.first, " " * (1 << 20)).encode()
        crawl(make_workspace(tmp_path), site.root + "/sitemap.xml")
    assert site.paths == ["/sitemap.xml", "/question/1.html"]


def test_a_long_header_is_no_fault(tmp_path):
    with Site({"/question/1.html": Reply(question(1), headers={"Content-Security-Policy": "a" * 60_000})}) as site:
        assert crawl(make_workspace(tmp_path), site.first)[0].threads == 1


def test_the_proxy_comes_from_all_proxy_too_and_never_serves_loopback(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    proxies = {"all": "127.0.0.1:1", "https": "http://127.0.0.1:2"}
    urls = ("http://example.org/", "https://example.org/", "http://127.0.0.1/")
    assert [proxy_for(url, proxies) for url in urls] == ["http://127.0.0.1:1", "http://127.0.0.1:2", None]
    with pytest.raises(SpanmillError, match="SOCKS"):
        proxy_for(urls[0], {"all": "socks5://127.0.0.1:1"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("urls.csv", "{0},交通\n{1},\n"),
        ("urls.csv", "种子\nNo;Title;URL;Subject\n1;地铁;{0};交通\n2;公交;{1};\n"),
        ("urls.csv", "{0};交通\n{1};link\n"),
        ("urls.txt", "# a, b\n{0}\t交通\n{1}\n"),
        ("urls.txt", '"{0}","交通"\n{1}\n'),
    ],
)
def test_a_list_of_urls_may_be_a_table(tmp_path, name, text):
    folder = make_workspace(tmp_path / "w")
    with Site(tree(3)) as site:
        (tmp_path / name).write_text(text.format(site.first, site.root + "/question/3.html"), "utf-8-sig")
        _, status = crawl(folder, urls_from=[tmp_path / name], max_depth=0)
    assert (status.threads, status.set_aside) == (2, {})
    with Pipeline.open(folder) as pipeline:
        assert "under the subject 交通" in pipeline.explain(site.first)[0]


def test_a_mended_list_of_urls_leaves_nothing_set_aside(tmp_path):
    folder, listed = make_workspace(tmp_path / "w"), tmp_path / "urls.txt"
    with Site(tree(3)) as site:
        listed.write_text(f"{site.first}\nquestion/3.html\n")
        assert crawl(folder, urls_from=[listed], max_depth=0)[1].set_aside == {"not_a_url": 1}
        listed.write_text(f"{site.first}\n{site.root}/question/3.html\n")
        _, status = crawl(folder, urls_from=[listed], max_depth=0)
    assert (status.threads, status.set_aside) == (2, {})


def test_run_keeps_the_longer_delay_of_the_last_crawl(tmp_path):
    with Site(tree(3)) as site, Pipeline.open(make_workspace(tmp_path)) as pipeline:
        pipeline.crawl(site.first, delay=0.3, max_depth=0)
        site.hits.clear()
        assert pipeline.run(f"{site.root}/question/2.html").crawled.pages == 1
    assert len(site.gaps) == 1
    assert site.gaps[0] >= 0.3

"""Where a crawl starts, what it follows and where it ends."""

import gzip

import pytest
from loopback_site import Reply, Site, archived, fates, make_workspace, question, results, rows, tree

from spanmill import Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.recipe.crawl import Source, source_of
from spanmill.core.workspace import Workspace
from spanmill.crawl import account
from spanmill.crawl.urls import search_url

pytestmark = pytest.mark.slow  # Each starts a server.


def test_each_page_is_fetched_once_and_archived_as_served(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(30)) as site:
        first = cli("crawl", "-w", folder, site.first, "--json").json()
        again = cli("crawl", "-w", folder, site.first, "--json").json()
    assert (first["pages"], first["threads"], first["answers"], first["queued"], again["pages"]) == (30, 30, 30, 0, 0)
    assert sorted(site.paths) == sorted(site.pages)
    assert archived(folder) == sorted((site.root + path, body) for path, body in site.pages.items())
    with Workspace(folder) as workspace:
        assert [(step.entered, step.kept, step.unaccounted) for step in account.funnel(workspace)] == [(30, 30, 0)] * 2
        assert "decoded as gb" in " ".join(account.story(workspace, site.first + "?fr=search"))


def test_the_pages_of_a_thread_are_joined_whatever_the_depth_limit(cli, tmp_path):
    second = "/question/1.html?sort=11&rn=5&pn=5"
    pages = {"/question/1.html": question(1, [2], second), second: question(1, answer="也可以步行。")}
    folder = make_workspace(tmp_path)
    with Site(pages) as site:
        cli("crawl", "-w", folder, site.first, "--max-depth", 0)
    assert rows(folder, "SELECT count(DISTINCT thread), count(*) FROM answers") == [(1, 2)]
    assert fates(folder)["/question/2.html"] == "depth_limit"


def test_a_greater_depth_takes_up_what_a_smaller_one_held(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(15)) as site:
        stored = [cli("crawl", "-w", folder, site.first, "--max-depth", n, "--json").json()["pages"] for n in (1, 1, 2)]
    assert stored == [3, 0, 4]


def test_the_page_budget_is_exact_and_the_next_run_goes_on(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(40)) as site:
        assert cli("crawl", "-w", folder, site.first, "--max-pages", 25, "--json").json()["pages"] == 25
        assert len(site.paths) == 25
        assert cli("crawl", "-w", folder, "--json").json()["pages"] == 15


def test_the_time_budget_ends_a_crawl_with_its_queue_kept(cli, tmp_path):
    folder = make_workspace(tmp_path, delay=300)
    with Site(tree(3)) as site:
        summary = cli("crawl", "-w", folder, site.first, "--max-minutes", 0.005, "--json").json()
    assert (summary["pages"], summary["queued"]) == (0, 1)


def test_given_urls_touch_neither_the_recipes_sources_nor_earlier_hosts(cli, tmp_path):
    with Site(tree(3)) as source, Site(tree(3)) as earlier, Site(tree(3)) as given:
        given.pages["/question/1.html"] = question(1, [2, source.first, earlier.root + "/question/3.html"])
        folder = make_workspace(tmp_path, sources={"source": {"urls": [source.first]}})
        cli("crawl", "-w", folder, earlier.first, "--max-pages", 1)
        cli("crawl", "-w", folder, given.first)
        assert (len(earlier.paths), len(given.paths)) == (1, 2)
        cli("crawl", "-w", folder)
        assert (len(earlier.paths), source.hits) == (3, [])
        cli("crawl", "-w", folder, "--source", "source")
        assert len(source.paths) == 3


def test_only_a_bare_crawl_starts_from_the_recipe_and_resuming_never_does(cli, tmp_path):
    with Site(tree(3)) as site:
        folder = make_workspace(tmp_path, sources={"site": {"urls": [site.first]}})
        with Workspace(folder, write=True) as workspace:
            assert (Pipeline(workspace, SILENT).crawl().pages, site.hits) == (0, [])
        assert cli("crawl", "-w", folder, "--json").json()["pages"] == 3


def searchable(subjects):
    """For each word, two pages of results, with five questions on each."""
    pages = {}
    for index, words in enumerate(subjects.values(), 1):
        path = search_url("http://localhost", words[0]).removeprefix("http://localhost")
        numbers = range(100 * index, 100 * index + 10)
        pages |= {path: results(numbers[:5], path + "&page=2"), path + "&page=2": results(numbers[5:])}
        pages |= {f"/question/{number}.html": question(number) for number in numbers}
    return pages


def test_each_subject_gets_its_quota_and_a_larger_quota_goes_on(cli, tmp_path):
    subjects = {"天文": ["行星"], "饮食": ["茶叶"]}
    by_subject = "SELECT subject, count(*) FROM threads GROUP BY 1 ORDER BY 1"
    with Site(searchable(subjects)) as site:
        source = {"urls": [site.root], "subjects": subjects, "quota": 3}
        folder = make_workspace(tmp_path, sources={"site": source}, connections=1)
        cli("crawl", "-w", folder)
        assert rows(folder, by_subject) == [("天文", 3), ("饮食", 3)]
        recipe = folder / "spanmill.toml"
        recipe.write_text(recipe.read_text("utf-8").replace("quota = 3", "quota = 8"), "utf-8")
        cli("crawl", "-w", folder)
    assert rows(folder, by_subject) == [("天文", 8), ("饮食", 8)]
    assert len(site.paths) == len(set(site.paths))


def test_search_words_can_be_given_on_the_command_line(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(searchable({"": ["行星"]})) as site:
        cli("crawl", "-w", folder, site.root, "--search", "行星", "--subject", "天文")
    assert rows(folder, "SELECT subject, count(*) FROM threads GROUP BY 1") == [("天文", 10)]


def test_the_order_is_random_and_fixed_by_the_seed(cli, tmp_path):
    pages = {"/list": results(range(1, 13))} | {f"/question/{n}.html": question(n) for n in range(1, 13)}
    orders = []
    with Site(pages) as site:
        for run, seed in enumerate((1, 1, 2)):
            site.hits.clear()
            cli("crawl", "-w", make_workspace(tmp_path / str(run), seed=seed, connections=1), site.root + "/list")
            orders.append(site.paths)
    assert orders[0] == orders[1] != orders[2]
    assert sorted(orders[0]) == sorted(orders[2])


def how_to(title, links=()):
    steps = "".join(f'<li><div class="step"><b class="whb">{head}.</b> Take your time.</div></li>' for head in "AB")
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    body = f'<div class="section steps"><ol class="steps_list_2">{steps}</ol></div>' if title != "Category" else ""
    return f"<html><title>{title} - wikiHow</title><body><h1>{title}</h1>{body}{anchors}</body></html>".encode()


def test_wikihow_is_discovered_by_sitemap_and_category(cli, tmp_path):
    def sitemap(root, entry, urls):
        entries = "".join(f"<{entry}><loc>\n {url} </loc></{entry}>" for url in urls)
        return f'<?xml version="1.0"?>\n<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'

    folder = make_workspace(tmp_path, "wikihow")
    with Site({}) as site, Site({}) as other:
        articles = sitemap("urlset", "url", [site.root + "/Boil-Rice", other.root + "/Elsewhere"])
        site.pages |= {
            "/robots.txt": f"User-agent: *\nSitemap: {site.root}/index.xml".encode(),
            "/index.xml": sitemap("sitemapindex", "sitemap", [f"{site.root}/a.xml.gz", f"{site.root}/b.txt"]).encode(),
            "/a.xml.gz": Reply(gzip.compress(articles.encode()), headers={"Content-Type": "application/x-gzip"}),
            "/b.txt": f"{site.root}/Fold-Paper\r\n".encode(),
            "/Category:Tea": how_to("Category", ["/Brew-Tea", "/Category:Tea?pg=2"]),
            "/Category:Tea?pg=2": how_to("Category", ["/Store-Tea"]),
        }
        titles = ["Boil-Rice", "Brew-Tea", "Fold-Paper", "Store-Tea"]
        site.pages |= {f"/{title}": how_to(title) for title in titles}
        cli("crawl", "-w", folder, site.root + "/robots.txt", site.root + "/Category:Tea")
    assert rows(folder, "SELECT question FROM threads ORDER BY 1") == [(title,) for title in titles]
    assert (fates(folder)["/a.xml.gz"], other.hits) == ("sitemap", [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_of_urls_is_read_as_people_save_it(cli, tmp_path, encoding):
    folder = make_workspace(tmp_path / "w")
    with Site(tree(3)) as site:
        lines = ["URL", "# 交通类的问题", f" {site.first} ", "", "question/9", f'"{site.root}/question/3.html"\t交通']
        (tmp_path / "urls.txt").write_bytes("\r\n".join(lines).encode(encoding))
        outcome = cli("crawl", "-w", folder, "--urls-from", tmp_path / "urls.txt", "--max-depth", 0)
    assert rows(folder, "SELECT subject FROM threads ORDER BY question") == [(None,), ("交通",)]
    assert "urls.txt, line 5: not a web address" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["file:///tmp/page.html"], "not a web address"),
        (["127.0.0.1/question/1.html"], "not a web address"),
        (["--source", "nope"], "no source called 'nope'"),
        (["--search", "茶"], "needs a site"),
        (["--urls-from", "absent.txt"], "absent.txt"),
        ([], "Give the URL"),
    ],
)
def test_a_bad_start_is_named(cli, tmp_path, arguments, words):
    assert words in cli("crawl", "-w", make_workspace(tmp_path), *arguments, fails=True).err


def test_a_licence_belongs_to_a_sources_hosts_and_not_to_its_markup():
    sources = {"zhidao": Source(urls=["https://Ask.example:443/"], hosts=["m.ask.example"])}
    assert source_of(sources, "http://ask.example/q") == source_of(sources, "https://m.ask.example/") == "zhidao"
    assert source_of(sources, None, "zhidao") == "zhidao"
    assert source_of(sources, "https://ask.example.evil.example/", "zhidao") is None


def test_the_clean_recipe_has_quotas_for_a_million_questions_in_29_subjects():
    source = Recipe.preset("clean").sources["zhidao"]
    assert len(source.subjects) == 29
    assert len(source.subjects) * source.quota >= 1_000_000
    assert not source.permission


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"urls": ["ask.example"]}, "start it with https://"),
        ({"hosts": ["https://ask.example/"]}, "no https:// or path"),
        ({"search": "https://ask.example/search"}, "search\\?q={}"),
        ({"encoding": "chinese-ish"}, "try gb18030"),
        ({"subjects": {"tea": ["green"]}}, "`urls` or `search`"),
    ],
)
def test_a_mistyped_source_is_refused_with_its_remedy(settings, remedy):
    with pytest.raises(ValueError, match=remedy):
        Source(**settings)

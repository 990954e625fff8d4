from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanmill.crawl.urls import canonical_url, resolve, search_url


@pytest.mark.parametrize(
    ("url", "canonical"),
    [
        (" HTTP://Example.ORG:80 ", "http://example.org/"),
        ("https://ann:secret@example.org:8443/A#top", "https://example.org:8443/A"),
        ("http://[::1]:8000/a b", "http://[::1]:8000/a%20b"),
        ("http://例子.test/水?q=%cb%ae", "http://xn--fsqu00a.test/%E6%B0%B4?q=%CB%AE"),
        ("http://example.org/a?utm_source=x&entry=2&from=1", "http://example.org/a?entry=2&from=1"),
        (
            "http://example.org/question/1.html?fr=a&entry=b&sort=11&pn=5",
            "http://example.org/question/1.html?sort=11&pn=5",
        ),
    ],
)
def test_each_address_has_one_spelling(url, canonical):
    assert canonical_url(url) == canonical == canonical_url(canonical)


@pytest.mark.parametrize(
    "url", ["", "example.org", "ftp://example.org", "http://", "http://a:b/", "http://a b/", "http://["]
)
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(ValueError):
        canonical_url(url)
    assert resolve(None, url) is None


@given(st.lists(st.sampled_from(["/a", "/..", "/.", "?b=1", "#c", "é", "\n"]), min_size=1, max_size=5).map("".join))
def test_links_resolve_as_the_standard_library_has_it(href):
    base = "http://example.org/x/y?z=1"
    assert resolve(base, href) == canonical_url(urljoin(base, href.strip()))


def test_a_secure_page_links_to_its_own_site_securely():
    assert resolve("https://example.org/", "http://example.org/a") == "https://example.org/a"
    assert resolve("https://example.org/", "http://example.net/a") == "http://example.net/a"


def test_search_words_are_escaped_in_gbk_and_stay_one_value():
    assert (
        search_url("http://127.0.0.1:1/x", "水&pn=9")
        == "http://127.0.0.1:1/search?word=%CB%AE%26pn%3D9&ie=gbk&rn=10&pn=0"
    )

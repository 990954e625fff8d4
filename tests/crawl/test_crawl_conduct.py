"""How the crawler treats a site, and what it refuses from one."""

import gzip
import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from loopback_site import CAPTCHA, Reply, Site, archived, drip, fates, make_workspace, question, redirect, rows, tree

from spanmill.core.workspace import Workspace
from spanmill.crawl import account

pytestmark = pytest.mark.slow  # Each starts a server.

FIRST = "/question/1.html"


def test_robots_txt_is_obeyed_for_links_and_for_redirects(cli, tmp_path):
    robots = b"\xef\xbb\xbfUser-agent: spanmill\nDisallow: /question/2\nDisallow: /private\n\nUser-agent: *\nAllow: /"
    folder = make_workspace(tmp_path)
    with Site(tree(3) | {"/robots.txt": robots, "/question/3.html": redirect("/private")}) as site:
        outcome = cli("crawl", "-w", folder, site.first)
    assert site.paths == [FIRST, "/question/3.html"]
    assert fates(folder) == {FIRST: "page", "/question/2.html": "robots_txt", "/question/3.html": "robots_txt"}
    assert "robots.txt forbids it" in outcome.err


def test_a_forbidden_source_is_explained_and_a_recorded_permission_lifts_it_for_that_host_alone(cli, tmp_path):
    pages = tree(3) | {"/robots.txt": b"User-agent: *\nDisallow: /"}
    with Site(pages) as site, Site(pages) as other:
        folder = make_workspace(tmp_path, sources={"site": {"urls": [site.first], "caution": "Mind the terms."}})
        refusal = cli("crawl", "-w", folder, fails=True).err
        assert all(words in refusal for words in ("robots.txt", "Import pages", "permission", "Mind the terms."))
        assert site.paths == []
        recipe = folder / "spanmill.toml"
        recipe.write_text(recipe.read_text("utf-8").replace('permission = ""', 'permission = "By letter"'), "utf-8")
        cli("crawl", "-w", folder, site.first, other.first, fails=True)
    assert (len(site.paths), other.paths) == (3, [])


def test_nothing_is_fetched_while_robots_txt_cannot_be_read(cli, tmp_path):
    folder = make_workspace(tmp_path, retries=1)
    with Site(tree(1) | {"/robots.txt": [Reply(status=500)] * 3 + [redirect("/rules")], "/rules": b""}) as site:
        assert "robots.txt could not be read" in cli("crawl", "-w", folder, site.first, fails=True).err
        assert (site.paths, fates(folder)) == ([], {FIRST: "queued"})
        cli("crawl", "-w", folder, site.first)
    assert site.paths == ["/rules", FIRST]


@pytest.mark.parametrize(("delay", "robots"), [(0.08, b""), (0, b"User-agent: *\nCrawl-delay: 0.08")])
def test_requests_keep_their_distance(cli, tmp_path, delay, robots):
    with Site(tree(5) | {"/robots.txt": robots, "/start": redirect(FIRST)}) as site:
        cli("crawl", "-w", make_workspace(tmp_path), site.root + "/start", "--delay", delay)
    assert len(site.gaps) == 6
    assert min(site.gaps) >= 0.08


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_for(cli, tmp_path, status):
    with Site({FIRST: [Reply(status=status, headers={"Retry-After": "1"}), question(1)]}) as site:
        assert cli("crawl", "-w", make_workspace(tmp_path), site.first, "--json").json()["pages"] == 1
    assert site.gaps[-1] >= 1


def test_a_long_retry_after_stops_the_host_and_outlives_the_run(cli, tmp_path):
    folder = make_workspace(tmp_path)
    later = formatdate(time.time() + 7200, usegmt=True)
    with Site({FIRST: Reply(status=429, headers={"Retry-After": later})}) as site:
        for _ in range(2):
            assert "asks not to be crawled before" in cli("crawl", "-w", folder, site.first, fails=True).err
    assert (len(site.hits), fates(folder)) == (2, {FIRST: "queued"})


def test_pauses_grow_until_a_host_that_only_refuses_is_stopped(cli, tmp_path):
    folder = make_workspace(tmp_path, backoff=0.002)
    with Site({FIRST: Reply(status=429)}) as site:
        assert "8 times in a row" in cli("crawl", "-w", folder, site.first, fails=True).err
    assert all(gap >= 0.002 * (2**n - 1) for n, gap in enumerate(site.gaps))
    assert (len(site.paths), fates(folder)) == (8, {FIRST: "queued"})


def test_a_broken_url_is_given_up_and_tried_again_by_the_next_crawl(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(3) | {"/question/2.html": [Reply(status=500)] * 4 + [question(2)]}) as site:
        assert cli("crawl", "-w", folder, site.first, "--json").json()["skipped"] == {"http_500": 1}
        assert cli("crawl", "-w", folder, site.first, "--json").json()["pages"] == 1


@pytest.mark.parametrize("wall", [CAPTCHA, Reply(CAPTCHA, 403), redirect("/static/captcha/a.html"), redirect("/wall")])
def test_a_captcha_pauses_then_stops_its_host_and_is_never_stored(cli, tmp_path, wall):
    folder = make_workspace(tmp_path, connections=1)
    with Site(tree(3) | {"/question/2.html": wall, "/question/3.html": wall, "/wall": CAPTCHA}) as site:
        with Site(tree(3)) as calm:
            outcome = cli("crawl", "-w", folder, site.first, calm.first, fails=True)
        assert "pausing" in outcome.err and "keeps answering with a captcha" in outcome.err
        assert len([path for path in site.paths if path.startswith("/question/")]) == 1 + 3
        assert len(archived(folder)) == 1 + 3
        assert rows(folder, "SELECT count(*) FROM urls WHERE state = 'queued'") == [(2,)]
        site.pages |= tree(3)
        assert cli("crawl", "-w", folder, site.first, "--json").json()["pages"] == 2


def test_what_is_refused_has_its_reason(cli, tmp_path):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while True:
            handler.wfile.write(bytes(1 << 20))

    folder = make_workspace(tmp_path, retries=1)
    zipped = {"Content-Encoding": "gzip"}
    with Site({f"/hop/{n}": redirect(f"/hop/{n + 1}") for n in range(50)}) as site, Site(tree(1)) as other:
        cases = {
            "/large": (Reply(headers={"Content-Length": 17 << 20}), "too_large"),
            "/endless": (endless, "too_large"),
            "/bomb": (Reply(gzip.compress(bytes(40 << 20), 1), headers=zipped), "compression_bomb"),
            "/cut": (Reply(gzip.compress(question(1))[:-30], headers=zipped), "damaged"),
            "/packed": (Reply(gzip.compress(question(1)), headers=zipped), "page"),
            "/gbk-header": (Reply(question(2), headers={"X-Name": "名字".encode("gbk").decode("latin-1")}), "page"),
            "/loop": (redirect("/loop"), "endless_redirects"),
            "/far": (redirect("/hop/0"), "endless_redirects"),
            "/away": (redirect(other.first), "offsite_redirect"),
            "/disguised": (redirect(f"http://{site.host}@{other.host}/"), "offsite_redirect"),
            "/file": (redirect((tmp_path / "spanmill.toml").as_uri()), "scheme_redirect"),
            "/nested": (b"<html><body>" + b"<div>" * 100_000, "too_deep"),
            "/image": (Reply(b"\x89PNG", headers={"Content-Type": "image/png"}), "not_html"),
            "/empty": (b"", "empty"),
            "/gone": (Reply(status=404), "http_404"),
        }
        site.pages |= {path: reply for path, (reply, _) in cases.items()}
        cli("crawl", "-w", folder, *(site.root + path for path in cases))
    assert fates(folder) == {path: fate for path, (_, fate) in cases.items()}
    assert (other.hits, len(archived(folder))) == ([], 2)
    with Workspace(folder) as workspace:
        assert [step.unaccounted for step in account.funnel(workspace)] == [0, 0]
        assert other.first in account.story(workspace, site.root + "/away")[-1]


def test_a_server_that_drips_its_answer_is_given_up(cli, tmp_path):
    folder = make_workspace(tmp_path, timeout=0.3)
    with Site({"/slow": drip}) as site:
        permitted = f'[sources.site]\nurls = ["{site.root}/slow"]\npermission = "Our own site"\n'
        (folder / "spanmill.toml").write_text((folder / "spanmill.toml").read_text("utf-8") + permitted, "utf-8")
        assert "too slow" in cli("crawl", "-w", folder, fails=True).err
    assert fates(folder) == {"/slow": "timeout"}


def test_a_page_reached_by_redirects_and_by_a_link_is_stored_once(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site(tree(1) | {"/a": redirect(FIRST + "#top"), "/b": redirect("/a")}) as site:
        cli("crawl", "-w", folder, site.root + "/a", site.root + "/b", site.first)
    assert fates(folder) == {"/a": "redirected", "/b": "redirected", FIRST: "page"}
    assert len(archived(folder)) == 1


def test_the_crawler_names_itself_and_listens_on_no_port(cli, tmp_path):
    def listening():
        return {socket.laddr for socket in psutil.Process().net_connections() if socket.status == "LISTEN"}

    during = []
    with Site({FIRST: lambda _: during.append(listening()) or question(1)}) as site:
        before = listening()
        cli("crawl", "-w", make_workspace(tmp_path, contact="data@example.org"), site.first)
    assert during == [before]
    for hit in site.hits:
        assert hit.headers["User-Agent"].startswith("spanmill/") and "data@example.org" in hit.headers["User-Agent"]


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_tls_is_verified_and_never_given_up_for_a_redirect(cli, tmp_path, monkeypatch):
    folder = make_workspace(tmp_path / "w")
    with Site(tree(2), self_signed(tmp_path / "site.pem")) as site:
        site.pages["/question/2.html"] = redirect(f"http://{site.host}/question/2.html")
        assert "certificate could not be verified" in cli("crawl", "-w", folder, site.first, fails=True).err
        assert site.hits == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
        cli("crawl", "-w", folder, site.first)
    assert fates(folder) == {FIRST: "page", "/question/2.html": "scheme_redirect"}


def test_a_site_that_stops_yielding_answers_is_warned_of_once(cli, tmp_path):
    pages = {f"/question/{n}.html": f"<html><body><p>新版页面{n}</p></body></html>".encode() for n in range(2, 40)}
    with Site(pages | {FIRST: question(1, range(2, 40))}) as site:
        outcome = cli("crawl", "-w", make_workspace(tmp_path), site.first)
    assert outcome.err.count("has stopped yielding answers") == 1

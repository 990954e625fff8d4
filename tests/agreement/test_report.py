import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, marked, save, simulate, store
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.xdist_group("report")

HOSTILE = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'><!--"


@pytest.fixture(scope="module")
def browser(lacking):
    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a report, and checks that it raised no error, ran no foreign script and fetched nothing."""

    @contextmanager
    def opened(path):
        with browser.new_context(offline=True) as context:
            page, faults = context.new_page(), []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
            page.goto(path.as_uri())
            yield page
            assert (faults, page.evaluate("window.hacked")) == ([], None)

    return opened


def test_text_stays_text_spans_stay_in_place_and_personal_details_stay_out(cli, visit, tmp_path):
    context = "😀<b>我爱北京</b>，请写信到 li@example.org"
    item = marked(context, [(6, 8)], [(4, 8)], [], id=HOSTILE, question=HOSTILE)
    named = tuple(replace(work, annotator=f"{work.annotator}@example.org") for work in item.annotations)
    report = tmp_path / "report.html"
    cli("report", save(tmp_path / "<i>marks.jsonl", [replace(item, annotations=named)]), "--out", report)
    assert "example.org" not in report.read_text("utf-8")
    with visit(report) as page:
        expect(page.locator("h1")).to_have_text("<i>marks.jsonl")
        expect(page.locator("article h3")).to_have_text(HOSTILE)
        expect(page.locator(".context")).to_have_text(context.replace("li@example.org", "*" * 14))
        expect(page.locator(".context")).to_have_attribute("lang", "zh")
        expect(page.locator("mark")).to_have_text(["我爱", "北京"])
        page.get_by_role("button", name="A01").click()
        expect(page.locator("mark")).to_have_text(["北京"])


def test_every_disagreement_can_be_found_while_only_a_page_is_drawn(cli, visit, tmp_path):
    rifts = [marked("abcdefgh", [(0, 2)], [(3, 5)], id=f"{n:04}", question=f"第{n}个问题") for n in range(2400)]
    others = [
        marked("abcdefgh", [(0, 5)], [(0, 5)], id="same"),
        marked("abcdefgh", [(0, 5)], [(0, 6)], [(0, 5)], id="near"),
    ]
    cli("report", save(tmp_path / "marks.jsonl", rifts + others), "--out", tmp_path / "report.html")
    with visit(tmp_path / "report.html") as page:
        expect(page.locator("#found")).to_have_text("1–20 of 2,401")
        expect(page.locator("article")).to_have_count(20)
        page.get_by_role("button", name="Next").click()
        expect(page.locator("article h3").first).to_have_text("第20个问题")
        page.fill("#search", "第２３９９个 ABC")
        expect(page.locator("article h3")).to_have_text(["第2399个问题"])
        page.fill("#search", "")
        for choice, value, left in (("#state", "passed", 1), ("#person", "w3", 1), ("#state", "low kappa", 0)):
            page.select_option(choice, value)
            expect(page.locator("#found")).to_contain_text(f"{'1–1 of 1' if left else 'No items'} for")
            expect(page.locator("article")).to_have_count(left)


def test_a_workspaces_report_has_every_part_and_fits_paper_and_a_phone(cli, visit, tmp_path):
    folder = tmp_path / "ws"
    cli("init", folder)
    cli("import", "-w", folder, save(tmp_path / "marks.jsonl", simulate([CAREFUL, SLOPPY, LAZY], 40)[0]))
    cli("report", "-w", folder)
    summary = cli("agreement", "-w", folder, "--json", "--annotators").json()
    with visit(folder / "report.html") as page:
        expect(page.locator("#funnel")).to_contain_text(f"low kappa {summary['verdicts']['fail']}")
        expect(page.locator("#agreement")).to_contain_text(f"{summary['pooled_kappa_passed']:.3f}")
        expect(page.locator("#thresholds .chosen td").first).to_have_text(str(summary["passed"]))
        expect(page.locator("#matrix")).to_contain_text(f"{summary['pairs'][0]['cohen_kappa']:.2f}")
        line = float(page.get_attribute("#histogram .threshold", "x1"))
        for verdict in ("fail", "pass"):
            bars = page.locator(f"#histogram rect.{verdict}").all()
            assert {float(bar.get_attribute("x")) > line for bar in bars} == {verdict == "pass"}
        for media, width in (("screen", 390), ("print", 680)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#search")).to_be_hidden()
        expect(page.locator("article").first).to_be_visible()


@pytest.mark.parametrize("spans", [None, [[(0, 1)]], [[], [], []], [FLAG] * 3])
def test_a_workspace_with_nothing_to_measure_still_gets_a_page(cli, workspace, spans):
    store(workspace, [marked("abc", *spans)] if spans else [])
    workspace.close()
    cli("report", "-w", workspace.root)
    assert "No item has a kappa to judge yet" in (workspace.root / "report.html").read_text("utf-8")

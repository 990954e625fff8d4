import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, marked, save, simulate, store
from playwright.sync_api import expect, sync_playwright

from spanmill.core.records import Example, Span
from spanmill.core.store.items import add_label, add_review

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


@pytest.mark.slow
def test_text_stays_text_spans_stay_in_place_and_personal_details_stay_out(cli, visit, tmp_path):
    context = "😀<b>我爱北京</b>，请写信到 li@example.org"
    item = marked(context, [(6, 8)], [(4, 8)], [], id=HOSTILE + " li@example.org", question=HOSTILE)
    named = tuple(replace(work, annotator=f"{work.annotator}@example.org") for work in item.annotations)
    report = tmp_path / "report.html"
    cli("report", save(tmp_path / "<i>marks.jsonl", [replace(item, annotations=named)]), "--out", report)
    assert "example.org" not in report.read_text("utf-8")
    with visit(report) as page:
        expect(page.locator("h1")).to_have_text("<i>marks.jsonl")
        expect(page.locator("article h3")).to_have_text(HOSTILE)
        expect(page.locator(".context")).to_have_text(context.replace("li@example.org", "*" * 14))
        expect(page.locator(".pair").first).to_contain_text(HOSTILE)
        expect(page.locator(".context")).to_have_attribute("lang", "zh")
        expect(page.locator("article mark")).to_have_text(["我爱", "北京"])
        page.get_by_role("button", name="A01").click()
        expect(page.locator("article mark")).to_have_text(["北京"])


@pytest.mark.slow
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


@pytest.mark.slow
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
        page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
        for media, width in (("screen", 390), ("print", 680)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#search")).to_be_hidden()
        expect(page.locator("article").first).to_be_visible()


@pytest.mark.slow
def test_the_header_what_is_left_the_funnel_and_the_filter_count_alike(pipeline, visit):
    same, apart = [[(0, 2)]] * 3, [[(0, 2)], [(3, 5)], []]
    cases = {
        "pass": same,
        "fail": apart,
        "settled": apart,
        "refused": apart,
        "emptied": apart,
        "few": same[:2],
        "none": [[]] * 3,
    }
    workspace = pipeline.workspace
    store(workspace, [marked("abcdefgh", *spans, id=name) for name, spans in cases.items()])
    add_label(workspace, Example("settled", "哪些？", "abcdefgh", (Span(6, 8, "gh"),), "adjudicator"), "adjudicated")
    add_label(workspace, Example("emptied", "哪些？", "abcdefgh", (), "adjudicator"), "adjudicated")
    add_review(workspace, "refused", "adjudication", False, "A09")
    with visit(pipeline.report()) as page:
        expect(page.locator(".figures dd").first).to_have_text("2 of 7")
        expect(page.locator("#steps tr", has_text="gate").locator("td").nth(1)).to_have_text("3")
        assert [" ".join(row.split()) for row in page.locator("#left tr").all_inner_texts()] == [
            "2 ready: 1 passed, 1 adjudicated release VERSION",
            "1 waiting for annotators annotate push",
            "1 failed, and for an adjudicator to settle annotate push --cure",
            "1 dropped: rejected by adjudicator",
            "2 dropped: unanswerable",
        ]
        expect(page.locator("article", has_text="needs an adjudicator")).to_have_count(1)
        page.select_option("#state", "unanswerable")
        expect(page.locator("article")).to_have_count(2)
        page.select_option("#state", "adjudicated")
        expect(page.locator(".people button").last).to_have_text("adjudicator 1 span")
        expect(page.locator("article mark")).to_have_text(["ab", "de", "gh"])
        page.goto("about:blank")
        page.go_back()
        expect(page.locator("#state")).to_have_value("adjudicated")
        expect(page.locator("article")).to_have_count(1)
    pipeline.release("1", valid=0, test=0)
    with visit(pipeline.report()) as page:
        expect(page.locator(".figures dd").first).to_have_text("0 of 7")
        expect(page.locator("#left tr").first).to_contain_text("released: 1 adjudicated")


@pytest.mark.slow
def test_a_large_team_stands_weakest_first_and_no_figure_is_cut_off_on_a_phone(cli, visit, tmp_path):
    def named(number, annotations):
        *team, lazy, model = annotations
        yield from (replace(work, annotator=f"w{(number + n) % 24}", seconds=9) for n, work in enumerate(team))
        yield replace(lazy, annotator="w99")
        yield replace(model, annotator="a-maker/a-model-with-a-very-long-name-70b-instruct", kind="model")
        if number == 0:
            yield replace(lazy, annotator="w98")

    items, _ = simulate([CAREFUL, CAREFUL, LAZY, CAREFUL], 300)
    items = [replace(one, annotations=tuple(named(number, one.annotations))) for number, one in enumerate(items)]
    cli("report", save(tmp_path / "marks.jsonl", items), "--out", tmp_path / "report.html")
    with visit(tmp_path / "report.html") as page:
        expect(page.locator("#annotators .answer")).to_contain_text("Retrain w99 (")
        expect(page.locator(".scores tbody th").first).to_have_text("w99")
        expect(page.locator(".scores tbody tr").last).to_contain_text("too few items to tell")
        expect(page.locator("#matrix")).not_to_contain_text("w98")
        page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
        for width in (390, 768, 1000):
            page.set_viewport_size({"width": width, "height": 800})
            cut_off = """[...document.querySelectorAll("td, th, dd")].filter((cell) =>
                cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1
            ).map((cell) => cell.textContent)"""
            assert page.evaluate(cut_off) == []


@pytest.mark.parametrize("spans", [None, [[(0, 1)]], [[], [], []], [FLAG] * 3])
def test_a_workspace_with_nothing_to_measure_still_gets_a_page(cli, workspace, spans):
    store(workspace, [marked("abc", *spans)] if spans else [])
    workspace.close()
    cli("report", "-w", workspace.root)
    assert "No item has a kappa to judge yet" in (workspace.root / "report.html").read_text("utf-8")

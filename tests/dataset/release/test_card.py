import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate

import pytest
import yaml
from made_up_text import configure, example, hanzi, take, thread
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser
from small_release import marked, new_workspace, record, release

from spanmill import Release
from spanmill.agreement.audit import Audited, estimate_audit
from spanmill.core.errors import BadFile
from spanmill.core.records import Answer, Span
from spanmill.dataset.answer_types import classify
from spanmill.dataset.release.card import add_scores, write_card
from spanmill.dataset.release.statistics import Histogram

HOSTILE = (
    "<script>x</script> | **a** [b](c) ![d](e) `f` https://g.example <!-- spanmill:1 end statistics --> &amp; {{1}}"
)
TITLE = "问答: #1\n---\nlicense: mit"
BENCHMARK = {
    "caption": "Two seeds.",
    "metrics": {"exact_match_f1": "Exact F1"},
    "rows": [
        {"name": "TOAST", "scores": {"exact_match_f1": {"mean": 61.24, "sd": 0.4}}},
        {"name": "First sentence", "scores": {"exact_match_f1": {"mean": 3.0}}},
    ],
}

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("card")]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """20 imported examples with 0, 1, 2 and 3 spans, and 10 of 12 marked items, which pass the gate."""
    workspace = new_workspace(
        tmp_path_factory.mktemp("card") / "workspace",
        card={"title": TITLE, "licence": "CC BY-SA 4.0", "labelled_by": "A test wrote them.", "model_labelled": True},
        sources={"forum": {"urls": ["http://127.0.0.1:9/"], "licence": "CC0", "permission": "By letter, 2020"}},
        release={"variant": "expand"},
    )
    imported = [
        record(n, n % 4, subject=HOSTILE[:57] if n < 3 else "菜", url=f"http://127.0.0.1:9/{n}") for n in range(20)
    ]
    imported[1]["question"] = imported[0]["question"]
    imported[2]["site"], imported[2]["url"] = HOSTILE, None
    imported[3] |= {"meta": {"tags": ["a"], "n": 1}, "document": "a.pdf", "question_origin": "model"}
    imported[5]["meta"] = {"tags": "b"}
    agreed = [marked(n, *[[[0, 9], [20, 29]]] * 3) for n in range(20, 30)]
    disputed = [marked(n, [[0, 9]], [[20, 29]], [[40, 49]]) for n in range(30, 32)]
    return release(workspace, "1.0", imported, agreed + disputed)


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first, tmp_path / "copy")


def readme(folder):
    _, values, text = (folder / "README.md").read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(values), text


def page(folder):
    return LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(readme(folder)[1]))


def rows(folder):
    cells = ([cell.text() for cell in row.css("td")] for row in page(folder).css("tbody tr"))
    return {row[0]: row[1:] for row in cells}


def test_the_card_gives_the_papers_statistics(first):
    table = rows(first)
    assert {name: table[name][-1] for name in ("Examples", "Distinct questions", "Multi-span examples")} == {
        "Examples": "30",
        "Distinct questions": "29",
        "Multi-span examples": "20 (66.7%)",
    }
    assert table["Spans per example"][-1] == "1.67 / 2 / 3"
    assert table["Context length"][-1] == "60.0 / 60 / 60"
    assert table["Span length"][-1] == "5.4 / 3 / 9"
    assert (table["Entity answers"][-1], table["Description answers"][-1]) == ("15 (60.0%)", "10 (40.0%)")
    assert (table["菜"], table["none given"]) == (["17 (56.7%)"], ["10 (33.3%)"])


def test_the_card_gives_sources_funnel_and_agreement_on_both_sides_of_the_gate(first):
    table = rows(first)
    assert table["forum"][1:] == ["19", "CC0", "By letter, 2020"]
    assert table["imported"][2:] == ["not recorded", "not recorded"]
    assert table["gate"][1:4] == ["32", "30 (labelled 20)", "low kappa 2"]
    before, after = (float(cell.split()[0]) for cell in table["Fleiss' kappa, mean of items"])
    assert table["Items"] == ["12", "10"] and before < after == 1


def test_model_labels_are_never_credited_to_people(first):
    values, text = readme(first)
    assert "model-labelled" in text.partition("## ")[0] and "A test wrote them." in text
    assert rows(first)["annotators"][0].startswith("Marked by a model")
    assert values["annotations_creators"] == ["found", "machine-generated"]
    assert "@example.org" not in text and "wrote the question of 1 example" in text


def test_labels_from_page_structure_are_credited_to_no_one(tmp_path, cli):
    workspace = new_workspace(tmp_path / "workspace", recipe="wikihow", select={"min_context": 20})
    articles = [record(number) for number in range(5)]
    threads = [{"question": a["question"], "answers": [{"text": a["context"], "spans": a["spans"]}]} for a in articles]
    folder = release(workspace, "1.0", threads)
    values, text = readme(folder)
    assert "20 or more characters and 2 or more steps" in text and "not a random sample" in text
    assert "Nobody reviewed" in text
    assert "Fleiss" not in text and values["annotations_creators"] == ["found"]
    cli("verify", folder)


@pytest.mark.parametrize(
    ("counts", "bins"),
    [
        ({0: 5, 2: 90, 7: 1}, [(0, 0, 5), (2, 2, 90), (7, 7, 1)]),
        ({1: 1} | dict.fromkeys(range(5, 45), 10), [(1, 1, 1), *((n, n + 4, 50) for n in range(5, 45, 5))]),
    ],
)
def test_the_histogram_fits_the_data(counts, bins):
    assert Histogram(counts).bins() == bins


def test_the_card_says_when_layout_gives_the_answers_away_and_joining_lines_mends_it(workspace, pipeline):
    def steps(number):
        chance = random.Random(number)
        lines = [hanzi((number, line), chance.randint(3, 30)) for line in range(8)]
        starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        spans = (Span(start, start + len(line), line) for start, line in zip(starts, lines, strict=False))
        return replace(example(number), context="\n".join(lines), spans=tuple(spans)[::2])

    take(workspace, map(steps, range(60)))
    plain, joined = pipeline.release("1"), pipeline.release("2", join_lines=True)
    assert "--join-lines" in plain.warnings[-1] and "**Layout gives the answers away" in readme(plain.folder)[1]
    assert not joined.manifest["layout"]["found"] and plain.verify().ok and joined.verify().ok


def test_lines_are_joined_by_default_where_spans_come_from_structure_and_then_stay_as_they_were(workspace, pipeline):
    text = f"{hanzi(1, 5)}\n{hanzi(2)}\n{hanzi(3, 5)}"
    take(workspace, [thread("a", Answer(text, spans=(Span.cut(text, 0, 5), Span.cut(text, 67, 72))))])
    configure(workspace, "wikihow", release={"valid": 0, "test": 0})
    made = [pipeline.release("1"), pipeline.release("2", join_lines=False), pipeline.release("3")]
    assert ["\n" in next(one.examples()).context for one in made] == [False, True, True]
    assert [one.manifest["changes"]["text_settings"] for one in made[1:]] == [["join_lines"], []]


def rewritten(folder, change):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    write_card(folder)
    return readme(folder)[1]


def test_the_audit_stands_at_the_top_and_an_outdated_one_is_not_quoted(folder):
    span = (Span(0, 1, "a"),)
    audited = [Audited(span, span if n else (), "train" if n % 2 else "held_out", "dataset") for n in range(10)]
    figures = estimate_audit(audited, {("train", "dataset"): 24, ("held_out", "dataset"): 6}, 0.99).as_json()
    audit = {
        "state": "current",
        "sample": 10,
        "saw_spans": False,
        "scripted": True,
        "corrected": 1,
        "removed": 0,
    } | figures
    assert "quality of the labels was not measured" in readme(folder)[1].partition("## ")[0]
    top = rewritten(folder, lambda manifest: manifest.update(audit=audit)).partition("## ")[0]
    assert f"Audited quality: {figures['overall']['wholly_right']['value']:.1f} (" in top
    assert all(words in top for words in ("A script, not a person", "sample of 10 examples", "did not see", "5 of 24"))
    assert {"audit", "agreement"} < Release(folder).paper_tables().keys() and Release(folder).verify().faults == []
    top = rewritten(folder, lambda manifest: manifest.update(audit={"state": "outdated", "why": "Labels changed."}))
    assert "was not measured" in top and "Audited" not in top


def test_the_card_describes_the_quality_gate_and_a_vote_that_replaced_the_merge(folder):
    def change(manifest):
        manifest["settings"]["agreement"] |= {"gate": "quality", "threshold": 0.8}
        trial = {"gold_items": 40, "learned_f1": 70.04, "majority_f1": 75}
        quality = {"gold_items": 40, "adjudicated_items": 0}
        manifest["agreement"] |= {
            "trust_bar": 0.61,
            "merge_trial": trial,
            "merged_by": "majority",
            "expected_quality": quality,
        }

    text = rewritten(folder, change)
    assert "expected exact F1 of 0.8 against 40 gold items. That took a trust above 0.61." in text
    assert "vote scored an exact F1 of 75.0 and the learned merge 70.0, so the vote replaced it" in text
    assert "model-labelled annotations." in text and "the task. These" in text


def test_prefilled_work_is_reported_apart(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    parts = {"blind": 0.4, "prefilled": 0.9}
    manifest["agreement"]["prefill"] = {
        name: {"items": 6, "mean_kappa": kappa, "intervals": {"mean_kappa": None}} for name, kappa in parts.items()
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    write_card(folder)
    assert (rows(folder)["blind"], rows(folder)["prefilled"]) == (["6", "0.400"], ["6", "0.900"])


def test_crawled_text_and_titles_stay_text(first):
    values, _ = readme(first)
    assert (values["pretty_name"], values["license"]) == (" ".join(TITLE.split()), "cc-by-sa-4.0")
    assert page(first).css_first("h1").text() == values["pretty_name"]
    assert {HOSTILE, HOSTILE[:57]} <= rows(first).keys()
    assert not page(first).css("script, a, img")


def test_prose_survives_wherever_it_was_written_and_the_figures_do_not(first, tmp_path, cli):
    workspace = shutil.copytree(first.parent.parent, tmp_path / "workspace")
    path = workspace / "releases/1.0/README.md"
    add_scores(path.parent, BENCHMARK)
    edited = path.read_text("utf-8").replace("tags:\n", "viewer: false\ntags:\n- 烹饪\n")
    edited = edited.replace("## Statistics\n", "## Statistics\n\nSee also table 3.\n") + "\n## 局限\n\n只有 30 条。\n"
    path.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))
    cli("verify", path.parent)
    release(workspace, "2.0", [record(number) for number in range(40, 45)])
    third = release(workspace, "3.0")
    values, text = readme(third)
    assert text.count("See also table 3.") == text.count("## 局限\n\n只有 30 条。") == text.count("## Statistics") == 1
    assert values["viewer"] is False and "烹饪" in values["tags"]
    assert rows(third)["Examples"][-1] == "35" and "Version 1.0" not in text and "TOAST" not in text
    cli("verify", third)


def test_a_readme_written_wholly_by_hand_is_kept_above_the_generated_parts(folder, tmp_path):
    (tmp_path / "README.md").write_text("# Mine\n\nAll mine.")
    write_card(folder, tmp_path)
    assert readme(folder)[1].lstrip().startswith("# Mine\n\nAll mine.") and "Examples" in rows(folder)


def test_broken_yaml_is_named_and_not_dropped(folder, tmp_path):
    (tmp_path / "README.md").write_text("---\ntags: [a\n---\ntext")
    with pytest.raises(BadFile, match=r"README\.md: the YAML"):
        write_card(folder, tmp_path)


def test_scores_join_the_card_in_place_of_earlier_ones(folder, cli):
    add_scores(folder, BENCHMARK | {"rows": [{"name": "Old", "scores": {}}]})
    add_scores(folder, BENCHMARK)
    table = rows(folder)
    assert (table["TOAST"], table["First sentence"]) == (["61.2 ± 0.4"], ["3.0"]) and "Old" not in table
    assert "61.2 ± 0.4" in json.loads((folder / "croissant.json").read_bytes())["description"]
    cli("verify", folder)
    path = folder / "README.md"
    path.write_text(path.read_text("utf-8").replace("61.2", "71.2"), "utf-8")
    assert "61.2" in cli("verify", folder, fails=True).out


LOAD = """
import json, sys
import datasets, mlcroissant

def load(folder):
    croissant = mlcroissant.Dataset(folder + "/croissant.json")
    hub = datasets.load_dataset(folder)
    return {
        "warnings": sorted(croissant.metadata.ctx.issues.warnings),
        "croissant": list(croissant.records("train")),
        "hub": {name: split.to_list() for name, split in hub.items()},
    }

print(json.dumps([load(folder) for folder in sys.argv[1:]], default=bytes.decode))
"""


@pytest.fixture(scope="module")
def loaded(first, tmp_path_factory):
    """Each release as the two libraries load it, offline. The first is in Parquet. The second has no span."""
    scratch = tmp_path_factory.mktemp("loaders")
    card = {"licence": "mit", "citation": "@misc{a}", "creators": ["A lab"]}
    settings = {"variant": "expand", "valid": 0, "test": 1, "formats": ["listreader"]}
    workspace = new_workspace(scratch / "workspace", card=card, release=settings)
    release(workspace, "1", [record(number, 0, id=f"00{number}") for number in range(4)])
    folders = first, release(workspace, "2", [record(9, 0, id="009", kappa=0.5, document="a", document_start=3)])
    environment = {"HF_HOME": str(scratch / "cache"), "HOME": str(scratch), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", LOAD, *folders], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "dataset_info" not in done.stderr, done.stderr
    return dict(zip(folders, json.loads(done.stdout), strict=True))


def split_files(folder):
    names = {"train": "train", "valid": "validation", "test": "test"}
    paths = {name: folder / f"{split}.json" for split, name in names.items()}
    return {name: json.loads(path.read_bytes())["data"] for name, path in paths.items() if path.exists()}


@pytest.mark.slow
def test_datasets_loads_every_example_as_it_is(loaded):
    assert [len(split_files(folder)) for folder in loaded] == [3, 2]
    for folder, found in loaded.items():
        for name, examples in split_files(folder).items():
            for written, row in zip(examples, found["hub"].pop(name), strict=True):
                row = {key: value for key, value in row.items() if key in written or value is not None}
                row |= {"meta": json.loads(row["meta"])} if "meta" in row else {}
                assert row == written | {key: pytest.approx(written[key]) for key in ("confidences", "kappa", "trust")}
        assert not found["hub"]


@pytest.mark.slow
def test_mlcroissant_validates_the_metadata_and_reads_the_spans(loaded):
    for folder, found in loaded.items():
        read = [
            (row["train/id"], row["train/context"], [list(span.values()) for span in row["train/spans"]])
            for row in found["croissant"]
        ]
        examples = split_files(folder)["train"]
        assert read == [(e["id"], e["context"], [list(span.values()) for span in e["spans"]]) for e in examples]
    assert list(loaded.values())[1]["warnings"] == []


@pytest.mark.parametrize(
    ("question", "texts", "named", "expected"),
    [
        ("有哪些城市？", ["北京市", "上海"], None, "entity"),
        ("有哪些城市？", ["北京市", "上海"], "DESC", "description"),
        ("人口有多大？", ["1006 万人"], None, "numeric"),
        ("要等到几时？", ["三个月", "半年"], None, "numeric"),
        ("有哪些景点？", ["九寨沟", "三亚"], None, "entity"),
        ("怎么洗菜？", ["盐水泡"], None, "description"),
        ("它有什么特点？", ["浑身长满了尖锐的刺", "刺"], None, "description"),
        ("Who plays?", ["Mary Ann Smith", "Bo"], None, "entity"),
        ("How many rise?", ["about 9,677 ft above the sea"], None, "numeric"),
        ("Why not?", ["rain"], None, "description"),
        ("Who plays?", [], "HUM", None),
    ],
)
def test_answer_types_follow_the_documented_rule(question, texts, named, expected):
    assert classify(question, texts, named) == expected

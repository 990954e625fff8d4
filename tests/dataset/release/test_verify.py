import dataclasses
import hashlib
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_release import marked, new_workspace, record, release, save, text

from spanmill.dataset.formats import FORMATS, write_examples
from spanmill.dataset.manifest import checksum
from spanmill.dataset.release.card import write_card
from spanmill.dataset.release.statistics import Histogram
from spanmill.pipeline.release import Release

EVERYTHING = {"formats": list(FORMATS), "votes": True}

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("verify")]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    workspace = new_workspace(tmp_path_factory.mktemp("verify") / "workspace", release=EVERYTHING)
    agreed = [marked(number, *[[[0, 9], [20, 29]]] * 3) for number in range(20, 30)]
    return release(workspace, "1.0", map(record, range(20)), agreed)


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "copy")


def faults(cli, *paths):
    report = cli("verify", *paths, "--json", fails=True).json()
    assert not report["ok"]
    return {(fault["check"], fault["kind"]) for fault in report["faults"]}


def edit_json(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def reseal(folder, name):
    """Makes the manifest's checksum fit, so that only the check under test can tell."""
    entry = {"sha256": checksum(folder / name), "bytes": (folder / name).stat().st_size}
    edit_json(folder / "manifest.json", lambda manifest: manifest["files"][name].update(entry))


def test_a_sound_release_passes_by_folder_and_by_version(cli, sound):
    assert cli("verify", sound, "--json").json()["examples"] == {"train": 24, "valid": 3, "test": 3}
    assert cli("verify", "1.0", "-w", sound.parent.parent).out.count("none") == 9


def span(first, **changes):
    first["spans"][0].update(changes)


DAMAGE_TO_AN_EXAMPLE = {
    "shifted": (lambda e, _: span(e, start=1, end=e["spans"][0]["end"] + 1), "offsets", "wrong_offset"),
    "other text": (lambda e, _: span(e, text="xyz"), "offsets", "wrong_offset"),
    "past the end": (lambda e, _: span(e, end=999), "offsets", "wrong_offset"),
    "empty span": (lambda e, _: span(e, end=0, text=""), "offsets", "empty_span"),
    "unsorted": (lambda e, _: e["spans"].reverse(), "offsets", "unsorted_spans"),
    "overlap": (lambda e, _: span(e, end=25, text=e["context"][:25]), "offsets", "overlapping_spans"),
    "float offset": (lambda e, _: span(e, start=0.0), "schema", "wrong_field"),
    "no span text": (lambda e, _: e["spans"][0].pop("text"), "schema", "wrong_field"),
    "no id": (lambda e, _: e.pop("id"), "schema", "wrong_field"),
    "no question": (lambda e, _: e.pop("question"), "schema", "missing_field"),
    "no spans": (lambda e, _: e.pop("spans"), "schema", "missing_field"),
    "text for kappa": (lambda e, _: e.update(kappa="0.5"), "schema", "wrong_field"),
    "extra key": (lambda e, _: e.update(user="ann"), "schema", "wrong_field"),
    "lost span": (lambda e, _: e.update(spans=e["spans"][1:], confidences=[]), "manifest", "wrong_count"),
    "below the gate": (lambda e, _: e.update(origin="annotators", kappa=0.5), "settings", "below_threshold"),
    "no span": (lambda e, _: e.update(spans=[], confidences=[]), "settings", "too_few_spans"),
    "a model's": (lambda e, _: e.update(origin="model"), "settings", "only_for_train"),
    "rescued": (lambda e, _: e.update(origin="rescued"), "settings", "only_for_train"),
    "unmasked": (lambda e, _: e.update(site="li@example.org"), "settings", "unmasked_detail"),
    "author": (lambda e, _: e.update(author="Ann"), "settings", "needless_author"),
    "same id": (lambda e, train: e.update(id=train["id"]), "duplicates", "same_id"),
    "same question": (lambda e, train: e.update(question=f" {train['question']}?"), "leakage", "same_question"),
    "like question": (lambda e, train: e.update(question=train["question"] + "好"), "leakage", "similar_question"),
    "same context": (lambda e, train: e.update(train, id="x", question="新"), "leakage", "same_context"),
    "like context": (
        lambda e, train: e.update(train, id="x", question="新", context=train["context"] + "\n望采纳"),
        "leakage",
        "similar_context",
    ),
}


@pytest.mark.parametrize(("damage", "check", "kind"), DAMAGE_TO_AN_EXAMPLE.values(), ids=DAMAGE_TO_AN_EXAMPLE)
def test_a_damaged_example_is_caught_even_under_a_fitting_checksum(cli, folder, damage, check, kind):
    train = json.loads((folder / "train.json").read_bytes())["data"][0]
    edit_json(folder / "test.json", lambda document: damage(document["data"][0], train))
    reseal(folder, "test.json")
    found = faults(cli, folder)
    assert (check, kind) in found and "checksums" not in dict(found)


def leak_around(example, other, _):
    example["context"] += text(90, 200) + other["context"] + text(91, 200)


def leak_answer(example, other, _):
    example["context"] = example["context"][:40] + "。" + example["context"][41:]
    other["context"] += text(92, 200) + example["context"][:40]


def star_a_span(example, *_):
    first = example["spans"][0]
    first.update(end=5, text="*****")
    example.update(context="*****" + example["context"][5:], spans=[first], confidences=[])


def take_down(example, _, manifest):
    manifest["taken_down"] = [hashlib.sha256(example["context"].encode()).hexdigest()[:16]]


def break_a_joined_line(example, _, manifest):
    example["context"] += "\n。"
    manifest["settings"]["release"]["join_lines"] = True


def append(detail):
    return lambda example, *_: example.update(context=f"{example['context']} {detail}")


WAYS_TO_GO_WRONG = [
    ("contained_passage", leak_around),
    ("contained_passage", lambda example, other, _: leak_around(other, example, None)),
    ("answer_sentence", leak_answer),
    ("same_document", lambda example, other, _: (example.update(document="a"), other.update(document="a"))),
    ("moved", lambda example, *_: example.update(split="train")),
    ("only_for_train", lambda example, *_: example.update(origin="model")),
    ("masked_answer", star_a_span),
    ("taken_down", take_down),
    ("line_break", break_a_joined_line),
    ("unmasked_detail", append("josé@müller.example")),
    ("unmasked_detail", append("4111 1111 1111 1111")),
    ("unmasked_detail", append("138 0013 8000")),
    ("unmasked_detail", lambda example, *_: example.update(meta={"by": ["li@example.org"]})),
]


@pytest.mark.parametrize(("kind", "damage"), WAYS_TO_GO_WRONG)
@settings(max_examples=2)
@given(st.sampled_from(["valid.json", "test.json"]), st.integers(0, 2), st.integers(0, 23))
def test_each_wrong_release_is_caught_without_the_writers_help(
    sound, tmp_path_factory, kind, damage, name, here, there
):
    folder = shutil.copytree(sound, tmp_path_factory.mktemp("wrong") / "copy")
    held_out, train, manifest = (
        json.loads((folder / one).read_bytes()) for one in (name, "train.json", "manifest.json")
    )
    damage(held_out["data"][here], train["data"][there], manifest)
    manifest["files"] = {one: file for one, file in manifest["files"].items() if "/" not in one}
    for one, content in ((name, held_out), ("train.json", train), ("manifest.json", manifest)):
        (folder / one).write_text(json.dumps(content))
    for one in (name, "train.json"):
        reseal(folder, one)
    write_card(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spanmill.core.privacy.details._details", lambda _: [])
        assert kind in {fault.kind for fault in Release(folder).verify().faults}


def test_lines_that_give_the_answers_away_are_a_fault_if_the_card_is_silent(tmp_path):
    lines = {number: f"{text(number, 20)}\n{text(number + 100, 20)}" for number in range(60)}
    records = (record(number, context=context) | {"spans": [[0, 20], [21, 41]]} for number, context in lines.items())
    folder = release(new_workspace(tmp_path / "workspace"), "1", records)
    assert Release(folder).verify().ok
    edit_json(folder / "manifest.json", lambda manifest: manifest.update(layout=None))
    write_card(folder)
    assert [fault.kind for fault in Release(folder).verify().faults] == ["layout_gives_away"]


def test_a_mistake_in_the_writers_statistics_does_not_pass(folder, monkeypatch):
    monkeypatch.setattr(Histogram, "median", 7)
    write_card(folder)
    assert {fault.kind for fault in Release(folder).verify().faults} == {"wrong_figure"}


def replace(old, new):
    def change(path):
        content = path.read_text("utf-8")
        assert old in content
        path.write_text(content.replace(old, new, 1), "utf-8")

    return change


def in_json(change):
    return lambda path: edit_json(path, change)


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


DAMAGE_TO_A_FILE = [
    ("train.json", replace("\n", "\n "), "checksums", "changed_file"),
    ("squad/test.json", cut, "checksums", "changed_file"),
    ("valid.json", lambda path: path.unlink(), "checksums", "missing_file"),
    ("train.json", cut, "schema", "unreadable_file"),
    ("train.json", replace('"1.0"', '"0.9"'), "schema", "wrong_version"),
    ("train.json", in_json(lambda d: d["data"].append(d["data"][0] | {"id": "x"})), "duplicates", "same_example"),
    ("train.json", in_json(lambda d: d["data"].append(None)), "schema", "not_a_record"),
    ("manifest.json", in_json(lambda m: m["files"].pop("test.json")), "checksums", "unlisted_file"),
    ("manifest.json", in_json(lambda m: m["files"].update({"../copy/test.json": {}})), "checksums", "missing_file"),
    ("manifest.json", in_json(lambda m: m["splits"]["test"].update(examples=4)), "manifest", "wrong_count"),
    ("manifest.json", in_json(lambda m: m["funnel"][-1].update(kept=1)), "manifest", "wrong_count"),
    ("manifest.json", in_json(lambda m: m["funnel"][0].update({"in": 35, "kept": 35})), "manifest", "broken_funnel"),
    ("manifest.json", in_json(lambda m: m["funnel"].clear()), "manifest", "broken_funnel"),
    ("votes/train.jsonl", replace("[20, 29]", "[20, 99]"), "formats", "other_content"),
    ("votes/train.jsonl", replace('"id": "e', '"id": "x'), "formats", "other_content"),
    ("listreader/train.jsonl", replace('"label": 1', '"label": 0'), "formats", "other_content"),
    ("parquet/train.parquet", cut, "formats", "unreadable_file"),
    ("README.md", replace("num_bytes", "bytes"), "card", "wrong_metadata"),
    ("manifest.json", in_json(lambda m: m["agreement"].update(mean_kappa=0.9)), "card", "wrong_figure"),
    ("manifest.json", in_json(lambda m: m.pop("privacy")), "manifest", "damaged_manifest"),
    ("manifest.json", in_json(lambda m: m.update(files=3)), "manifest", "damaged_manifest"),
    ("manifest.json", lambda path: path.unlink(), "manifest", "missing_file"),
    ("README.md", replace("| Examples | 24 |", "| Examples | 42 |"), "card", "wrong_figure"),
    ("README.md", replace("holds 30 examples", "holds 300 examples"), "card", "wrong_figure"),
    ("README.md", replace("above 0.5", "above 0.8"), "card", "wrong_figure"),
    ("README.md", replace("| Items |", "| Experts | 9 | 9 |\n| Items |"), "card", "wrong_figure"),
    ("README.md", replace("num_examples: 24", "num_examples: 25"), "card", "wrong_metadata"),
    ("README.md", replace("<!-- spanmill:1 begin statistics -->", ""), "card", "missing_section"),
    ("README.md", lambda path: path.unlink(), "card", "missing_file"),
    ("croissant.json", in_json(lambda c: c["distribution"][0].update(sha256="0")), "card", "wrong_metadata"),
    ("croissant.json", replace("holds 30 examples", "holds 31 examples"), "card", "wrong_figure"),
    ("croissant.json", cut, "card", "unreadable_file"),
]


@pytest.mark.parametrize(("name", "damage", "check", "kind"), DAMAGE_TO_A_FILE)
def test_a_damaged_file_is_caught(cli, folder, name, damage, check, kind):
    damage(folder / name)
    assert (check, kind) in faults(cli, folder)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "spanmill"])
def test_a_further_format_must_say_what_the_split_says(folder, format):
    name, examples = f"{format}/test{FORMATS[format].suffix}", list(Release(folder).examples("test"))
    for damaged in (
        examples[1:],
        [dataclasses.replace(examples[0], spans=examples[0].spans[1:]), *examples[1:]],
    ):
        write_examples(damaged, folder / name, format, "1.0")
        reseal(folder, name)
        assert {f.place.split(",")[0] for f in Release(folder).verify().faults if f.check == "formats"} == {name}


def test_an_imported_release_keeps_its_origins_and_is_not_held_to_this_gate(cli, tmp_path):
    workspace = new_workspace(tmp_path / "workspace", agreement={"threshold": 0.9})
    folder = release(workspace, "1.0", [record(number, origin="annotators", kappa=0.6) for number in range(10)])
    assert "10 examples were imported together with their origin" in (folder / "README.md").read_text("utf-8")
    cli("verify", folder)


def test_rewording_and_reformatting_the_card_is_no_fault(cli, folder):
    replace("| Examples | 24 |", "| 样本数     |    24 |")(folder / "README.md")
    replace("## Protocol\n", "## Protocol\n\nWe met 3 times.\n")(folder / "README.md")
    cli("verify", folder)


def test_splits_may_share_what_the_recipe_did_not_group_by(cli, tmp_path):
    workspace = new_workspace(tmp_path / "workspace", release={"group_by": ["context"]})
    folder = release(workspace, "1.0", [record(number, question="Which opinions?") for number in range(10)])
    assert "share a question" in cli("verify", folder).err
    assert faults(cli, folder / "train.json", folder / "test.json") == {("leakage", "same_question")}


def test_convert_never_overwrites_a_release(cli, sound, folder):
    assert "part of a release" in cli("convert", sound, folder, "--to", "clean", fails=True).err
    cli("verify", folder)


def test_writing_a_card_again_changes_nothing(folder, sound):
    write_card(folder, folder)
    assert all((folder / name).read_bytes() == (sound / name).read_bytes() for name in ("README.md", "croissant.json"))


def test_anybodys_splits_are_audited_across_formats_and_the_later_split_is_charged(cli, tmp_path):
    train = [record(number) for number in range(5)]
    test = [record(9, id="e0"), record(10, context=train[1]["context"].replace(text(1, 60)[30], "，字"))]
    cli("convert", save(tmp_path / "a.jsonl", train), tmp_path / "theirs/train.json", "--to", "clean")
    cli("convert", save(tmp_path / "b.jsonl", test), tmp_path / "theirs/dev.json", "--to", "multispanqa")
    save(tmp_path / "theirs/test.jsonl", [{"question": train[2]["question"], "context": "withheld"}])
    (tmp_path / "theirs/dataset_info.json").write_text("{}")
    report = cli("verify", tmp_path / "theirs", "--json", fails=True).json()
    assert report["examples"] == {"train": 5, "dev": 2, "test": 1}
    assert report["checks"]["leakage"] == {"same_question": 1, "similar_context": 1} and len(report["faults"]) == 2
    assert report["faults"][1]["place"] == "dev, id e10" and report["faults"][1]["message"].endswith("train, id e1")
    assert "no labels" in report["notes"][0]


def test_one_file_is_checked_for_offsets_and_duplicates(cli, tmp_path):
    shifted = record(1) | {"spans": [{"start": 9, "end": 11, "text": text(1, 60)[:2]}]}
    path = save(tmp_path / "one.jsonl", [record(0), record(0, id="again"), shifted, record(2, id="e0")])
    assert faults(cli, path) == {("offsets", "wrong_offset"), ("duplicates", "same_example"), ("duplicates", "same_id")}
    assert "line 3 (id e1)" in cli("verify", path, fails=True).out
    assert "two splits" in cli("verify", save(path, [record(0)])).err


def test_a_path_that_is_nothing_is_refused(cli, tmp_path):
    assert "no file or folder" in cli("verify", tmp_path / "gone", fails=True).err
    assert "no dataset files" in cli("verify", tmp_path, fails=True).err

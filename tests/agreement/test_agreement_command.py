import json
from dataclasses import replace

import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, marked, save, simulate

from spanmill import Pipeline
from spanmill.pipeline.agreeing import agreement_of

ITEMS, _ = simulate([CAREFUL, SLOPPY, LAZY], 40)


@pytest.fixture
def marks(tmp_path):
    return save(tmp_path / "marks.jsonl", ITEMS)


@pytest.fixture
def folder(cli, marks, tmp_path):
    cli("init", tmp_path / "ws")
    cli("import", "-w", tmp_path / "ws", marks)
    return tmp_path / "ws"


def test_a_file_and_a_workspace_give_the_same_items(cli, marks, folder, tmp_path):
    bare = cli("agreement", marks, "--json", "--items", tmp_path / "bare.jsonl").json()
    stored = cli("agreement", "-w", folder, "--json", "--items", tmp_path / "stored.jsonl").json()
    assert [key for key in bare if bare[key] != stored[key]] == ["settings"]
    assert (tmp_path / "bare.jsonl").read_bytes() == (tmp_path / "stored.jsonl").read_bytes()
    lines = [json.loads(line) for line in (tmp_path / "bare.jsonl").read_text("utf-8").splitlines()]
    assert sum(line["verdict"] == "pass" for line in lines) == bare["passed"] > 0
    for annotated, line in zip(ITEMS, lines, strict=True):
        assert all(annotated.item.context[span["start"] : span["end"]] == span["text"] for span in line["spans"])


def test_items_can_be_a_spreadsheet_in_which_text_stays_text(cli, tmp_path):
    annotations = [{"annotator": name, "spans": [[0, 2], [3, 5]]} for name in "ab"]
    record = {"id": "q", "question": "=1+1", "context": "苹果和@梨", "annotations": annotations}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    cli("agreement", tmp_path / "in.jsonl", "--items", tmp_path / "items.CSV")
    assert (tmp_path / "items.CSV").read_bytes().decode("utf-8-sig").split("\r\n") == [
        "id,kappa,verdict,cure,question,spans,context,trust,rescuable,gain",
        f"q,1.0,pass,,'=1+1,\"苹果\n'@梨\",苹果和@梨,{agreement_of(tmp_path / 'in.jsonl').mean_trust},False,",
        "",
    ]


def test_personal_details_leave_in_no_text_and_no_id(cli, tmp_path):
    marks = save(tmp_path / "in.jsonl", [marked("to li@example.org", *[[(3, 17)]] * 2, id="by li@example.org")])
    for name in ("out.csv", "out.jsonl"):
        cli("agreement", marks, "--items", tmp_path / name)
        assert "example.org" not in (tmp_path / name).read_text("utf-8")


def test_a_file_for_each_person_and_a_file_named_twice_give_the_same_figures(cli, marks, tmp_path):
    team = tmp_path / "team"
    team.mkdir()
    (team / "notes.txt").write_text("not annotations")
    for person in range(3):
        save(team / f"{person}.jsonl", [replace(one, annotations=(one.annotations[person],)) for one in ITEMS])
    apart = cli("agreement", team, "--json")
    assert "Skipped" in apart.err
    assert apart.json() == cli("agreement", marks, marks, "--json").json() == cli("agreement", marks, "--json").json()
    assert "name all their files at once" in cli("agreement", team / "0.jsonl").err


def test_settings_on_the_command_line_are_only_a_trial_in_a_workspace(cli, folder):
    stored = cli("agreement", "-w", folder, "--json").json()
    status = cli("status", "-w", folder, "--json").json()
    trial = cli("agreement", "-w", folder, "--threshold", "0.1", "--merge", "Union", "--json")
    assert trial.json()["passed"] > stored["passed"]
    assert "trial" in trial.err
    assert cli("status", "-w", folder, "--json").json() == status


def test_addresses_show_in_the_terminal_but_not_in_json(cli, tmp_path):
    named = [
        replace(one, annotations=tuple(replace(work, annotator=f"{work.annotator}@x.org") for work in one.annotations))
        for one in ITEMS
    ]
    marks = save(tmp_path / "named.jsonl", named)
    shown = cli("agreement", marks, "--annotators", "--cost").out
    assert all(words in shown for words in ("A01 (w1@x.org)", "Cohen's kappa", "Threshold", "After the gate"))
    result = cli("agreement", marks, "--annotators", "--cost", "--json", "--exclude", "w3@x.org")
    assert "x.org" not in result.out
    assert {record["annotator"] for record in result.json()["annotators"]} == {"A01", "A02"}


def test_a_second_text_under_one_id_is_set_aside(cli, tmp_path):
    marks = save(tmp_path / "marks.jsonl", [marked("abcd", [(0, 2)], [(0, 2)]), marked("other", [(0, 1)], [])])
    result = cli("agreement", marks, "--json")
    assert result.json()["mean_kappa"] == 1
    assert "already names another" in result.err


def test_a_bad_record_is_set_aside_and_a_file_of_nothing_else_is_refused(cli, marks, tmp_path):
    record = {"id": "q", "question": "哪些？", "context": "", "annotations": [{"annotator": "a", "spans": []}]}
    (tmp_path / "bad.jsonl").write_text(json.dumps(record))
    result = agreement_of(marks, tmp_path / "bad.jsonl")
    assert (result.items, len(result.set_aside)) == (40, 1)
    assert "No annotated item could be read" in cli("agreement", tmp_path / "bad.jsonl", fails=True).err


def test_an_item_too_large_to_compare_is_named_and_counted_and_stops_nothing(cli, folder, marks, tmp_path):
    before = cli("agreement", "-w", folder, "--json").json()
    huge = save(tmp_path / "huge.jsonl", [marked("abcd", *[[(0, 2)]] * 1001, id="00007-huge")])
    cli("import", "-w", folder, huge)
    for source in (("-w", folder), (marks, huge)):
        result = cli("agreement", *source, "--json", "--cost", "--annotators", "--rounds")
        assert result.err.count("'00007-huge' is left out as too large. It has 1,001 annotators") == 1
        assert result.json()["verdicts"] == before["verdicts"] | {"too_large": 1}
        assert result.json()["pooled_kappa"] == before["pooled_kappa"]
        cli("report", *source, "--out", tmp_path / "report.html")
        assert "dropped: too large" in (tmp_path / "report.html").read_text("utf-8")
    with Pipeline.open(folder) as pipeline:
        assert pipeline.release("1", valid=0, test=0).verify().ok
        [gate] = (step for step in pipeline.status().funnel if step.name == "gate")
        assert (gate.entered, gate.dropped["too_large"], gate.unaccounted) == (41, 1, 0)
    (folder / "spanmill.toml").write_text("[agreement]\nthreshold = 0.2\n")
    assert cli("agreement", "-w", folder, "--json").json()["verdicts"]["too_large"] == 1
    assert "too many annotators or spans to compare" in cli("explain", "-w", folder, "00007-huge").out


def test_an_empty_workspace_says_what_to_do(cli, tmp_path):
    cli("init", tmp_path / "ws")
    assert "No annotations yet" in cli("agreement", "-w", tmp_path / "ws", "--cost", "--annotators").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--merge", "best"], "--merge best: Input should be 'learned'"),
        (["--threshold", "50"], "--threshold 50"),
        (["--items", "marks.jsonl"], "would be overwritten"),
        (["--items", "."], "is a folder"),
        (["absent.jsonl"], "absent.jsonl"),
    ],
)
def test_a_mistake_gets_one_line(cli, marks, monkeypatch, arguments, cause):
    monkeypatch.chdir(marks.parent)
    [line] = cli("agreement", marks, *arguments, fails=True).err.splitlines()
    assert cause in line

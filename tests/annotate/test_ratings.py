"""Human evaluation."""

import json

import pytest
from campaign_items import write_systems
from scripted_team import choosing

from spanmill import Example, Span
from spanmill.annotate.ratings import SPAN_ASPECTS, create_study, ordinal_alpha, rated_answers


def rating(task, span_scores, overall):
    regions = task["predictions"][0]["result"] if task["predictions"] else []
    rated = [
        region | {"from_name": aspect, "type": "rating", "value": region["value"] | {"rating": score}}
        for region, score in zip(regions, span_scores, strict=False)
        for aspect in SPAN_ASPECTS
    ]
    return regions + rated + choosing("overall", "answer", str(overall))


@pytest.mark.slow
@pytest.mark.xdist_group("studio")
def test_systems_are_rated_blind_and_reported_with_intervals_agreement_and_a_chart(campaign, manager, tmp_path):
    people = campaign.invite(1, 2)
    files = write_systems(tmp_path, 4, thorough=["葡萄", "苹果"], twin=["苹果", "葡萄"], wrong=["不在文中"], silent=[])
    pushed = campaign.json("rate", *files, "--sample", 2)
    assert [row["tasks"] for row in pushed] == [6, 6]
    assert [row["tasks"] for row in campaign.json("rate", *files, "--sample", 2)] == [0, 0]
    assert "another --name" in campaign.annotate("rate", *files, fails=True).err

    for kindness, (person, row) in enumerate(zip(people, pushed, strict=True)):
        tasks = person.tasks(row["project"])
        assert not any(system in json.dumps(tasks) for system in ("thorough", "twin", "wrong", "silent"))
        for task in tasks:
            good = "苹果" in task["data"]["answer"]
            person.submit(task, rating(task, (5, 3) if good else (1,), (4 if good else 1) + kindness))
    good = next(task for task in tasks if "苹果" in task["data"]["answer"])
    manager.submit_as(person, good, rating(good, (1,), 1))

    outcome = campaign.annotate("ratings", "--json")
    report = outcome.json()
    assert "lacks a score" in outcome.err
    means = {system: [figure["mean"] for figure in figures.values()] for system, figures in report["systems"].items()}
    best = [4, 4, 4, 4.5]
    assert means == {"thorough": best, "twin": best, "wrong": [1, 1, 1, 1.5], "silent": [None, None, None, 1.5]}
    assert report["systems"]["twin"]["overall"]["interval"] == [4.5, 4.5]
    assert report["alpha"]["correctness"] == 1 > report["alpha"]["overall"]
    assert (campaign.root / "runs/ratings-main/ratings.png").read_bytes().startswith(b"\x89PNG")
    assert "example.org" not in (campaign.root / "runs/ratings-main/ratings.json").read_text("utf-8")
    assert "4.50 [4.50, 4.50]" in campaign.annotate("ratings", "--offline").out
    paid = campaign.json("pay", "--hourly-rate", 180)["people"]
    assert [(one["decisions"], one["untimed"], one["amount"]) for one in paid] == [(6, 0, 6)] * 2


def test_rater_agreement_is_that_of_krippendorffs_own_example():
    """The four observers of "Computing Krippendorff's Alpha-Reliability" (2011), whose ordinal alpha is 0.815."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert ordinal_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(0.815, abs=0.001)
    assert ordinal_alpha([[3, 3], [3, 3]]) is ordinal_alpha([[1], [5]]) is None


def test_a_study_keeps_a_systems_offsets_and_places_bare_texts_on_whole_words(workspace):
    context = "Instead of tea, drink tea."
    systems = {"exact": {"1": [Span.cut(context, 22, 25)]}, "bare": {"1": ["tea", "juice"]}}
    create_study(workspace, "main", [Example("1", "What?", context, ())], systems, 1)
    found = {
        one.systems[0]: (one.texts, [span.start for span in one.spans]) for one in rated_answers(workspace, "main")
    }
    assert found == {"exact": (["tea"], [22]), "bare": (["tea", "juice"], [11])}

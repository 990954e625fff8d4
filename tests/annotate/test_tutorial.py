"""The tutorials, followed word for word on a real Label Studio, with scripts in the annotators' place."""

import re
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import quoteattr

import py7zr
import pytest
from manual import blocks, commands, python_examples
from scripted_team import marking

from spanmill import Release

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]

TOPICS = {
    "store roasted beans": ("keep out light", "use a tight tin", "avoid the fridge"),
    "clean a moka pot": ("rinse with warm water", "dry every part", "check the rubber seal"),
    "froth milk by hand": ("warm it gently", "shake a closed jar", "tap out large bubbles"),
    "fix a sour espresso": ("grind finer", "raise the temperature", "pull a longer shot"),
}
TOPICS_IN_CHINESE = {
    "露营要带哪些东西？": ("帐篷", "睡袋", "头灯"),
    "哪些植物适合养在室内？": ("绿萝", "吊兰", "虎皮兰"),
    "做蛋炒饭需要哪些材料？": ("隔夜米饭", "鸡蛋", "葱花"),
    "学书法要准备哪些工具？": ("毛笔", "墨汁", "宣纸"),
}
SPANS = [span for spans in (*TOPICS.values(), *TOPICS_IN_CHINESE.values()) for span in spans]


@pytest.fixture
def downloads(campaign, tmp_path, monkeypatch):
    """The folder in which a reader starts."""
    rows = []
    for number, (topic, steps) in enumerate(TOPICS.items(), 1):
        body = f"<p>There are three ways to {topic}:</p><ol>{''.join(f'<li>{step}</li>' for step in steps)}</ol>"
        asked = {"Id": number, "PostTypeId": 1, "Title": f"What are the ways to {topic}?", "Body": ""}
        answer = {"Id": 10 + number, "PostTypeId": 2, "ParentId": number, "Score": 5, "OwnerUserId": 7, "Body": body}
        rows += [asked, answer | {"ContentLicense": "CC BY-SA 4.0"}]
    lines = ("<row " + " ".join(f"{key}={quoteattr(str(value))}" for key, value in row.items()) + " />" for row in rows)
    with py7zr.SevenZipFile(tmp_path / "coffee.stackexchange.com.7z", "w") as archive:
        archive.writestr(
            "\n".join(['<?xml version="1.0" encoding="utf-8"?>', "<posts>", *lines, "</posts>"]), "Posts.xml"
        )
    table = (
        f"{asked},{asked[:-1]}主要有以下三种：1、{a}；2、{b}；3、{c}。,8\n"
        for asked, (a, b, c) in TOPICS_IN_CHINESE.items()
    )
    (tmp_path / "问答.csv").write_text("问题,回答,点赞数\n" + "".join(table), "gbk")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def let_people_work(campaign, root):
    campaign.root = root
    for person in campaign.invite(1, 2, 3):
        for task in person.stream(campaign.project(person)):
            context = task["data"]["context"]
            person.submit(task, marking(context, *(span for span in SPANS if span in context)))


@pytest.mark.parametrize("page", ["from-a-dump.md", "quick-start-zh.md"])
def test_a_tutorials_commands_lead_to_a_release(page, downloads, campaign, cli, monkeypatch):
    for program, *words in commands(page):
        if program == "cd":
            monkeypatch.chdir(words[0])
        elif program == "build-dataset" and words != ["annotate", "serve"]:
            cli(*words)
        if words == ["annotate", "push"]:
            let_people_work(campaign, Path.cwd())
            for line in "".join(blocks(page, "toml")).splitlines():
                above, card = Path("spanmill.toml").read_text("utf-8").split("\n[card]\n")
                card = re.sub(rf"(?m)^{line.split()[0]} = .*", line, card)
                Path("spanmill.toml").write_text(f"{above}\n[card]\n{card}", "utf-8")
    assert [len(example.spans) for example in Release("releases/1.0").examples()] == [3] * 4


def test_the_tutorials_python_leads_to_a_release(downloads, campaign):
    examples = python_examples("from-a-dump.md")
    list(islice(examples, 2))
    let_people_work(campaign, downloads / "coffee")
    [names] = examples
    assert [example.author for example in names["release"].examples()] == ["user7"] * 4
    assert not [warning for warning in names["release"].warnings if "licence" in warning]

import pytest
from made_up_text import configure, example, released, take

from spanmill.core.recipe import Recipe
from spanmill.dataset.release.licences import HUB_LICENCES, conflict, licence_warnings, terms


@pytest.mark.parametrize(
    ("given", "id"),
    [
        ("CC BY-SA 4.0", "cc-by-sa-4.0"),
        ("https://creativecommons.org/licenses/by-nc-sa/3.0/", "cc-by-nc-sa-3.0"),
        ("Creative Commons Attribution-NoDerivatives 4.0 International", "cc-by-nd-4.0"),
        ("知识共享 署名-非商业性使用 4.0", "cc-by-nc-4.0"),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "cc0-1.0"),
        ("Apache License, Version 2.0", "apache-2.0"),
        ("MIT License", "mit"),
    ],
)
def test_a_licence_is_known_however_it_is_written(given, id):
    assert terms(given).id == id


def test_the_hubs_ids_stay_as_they_are():
    assert {terms(id).id for id in HUB_LICENCES} == HUB_LICENCES


@pytest.mark.parametrize(
    ("dataset", "source", "fits"),
    [
        ("mit", "CC BY-SA 4.0", False),
        ("cc-by-4.0", "cc-by-sa-3.0", False),
        ("cc-by-nc-sa-4.0", "cc-by-sa-4.0", False),
        ("cc-by-sa-3.0", "cc-by-sa-4.0", False),
        ("cc-by-sa-4.0", "cc-by-sa-2.5", True),
        ("cc-by-sa-4.0", "CC BY-SA", True),
        ("cc-by-sa-4.0", "cc-by-nc-4.0", False),
        ("cc-by-nc-sa-4.0", "cc-by-nc-4.0", True),
        ("cc-by-nd-4.0", "cc-by-nd-4.0", False),
        ("cc0-1.0", "cc-by-4.0", False),
        ("cc0-1.0", "MIT", False),
        ("https://example.org/terms", "ODbL", False),
        ("odbl", "ODbL 1.0", True),
        ("mit", "CC0", True),
        ("cc-by-nc-sa-4.0", Recipe.preset("wikihow").sources["wikihow"].licence, False),
    ],
)
def test_a_datasets_licence_must_keep_what_its_sources_ask(dataset, source, fits):
    assert (conflict(dataset, source) is None) == fits


def source(licence="", permission=""):
    return {"name": "forum", "licence": licence, "permission": permission}


@pytest.mark.parametrize(
    ("licence", "sources", "said"),
    [
        ("mit", [source("cc0"), source(permission="By letter"), source("All rights reserved", "By letter")], []),
        ("", [source("cc0")], ["has no licence"]),
        ("mit", [source()], ["No licence or permission is recorded for the texts from: forum"]),
        ("mit", [source("cc-by-sa-2.5", "May crawl")], ["such as cc-by-sa-4.0"]),
        ("cc-by-sa-2.5", [source("cc-by-sa-2.5")], ["Hub has no licence called 'cc-by-sa-2.5'"]),
    ],
)
def test_what_is_doubtful_gets_a_warning_with_its_remedy(licence, sources, said):
    warnings = list(licence_warnings(licence, sources))
    assert len(warnings) == len(said) and all(words in warning for words, warning in zip(said, warnings, strict=True))


def test_authors_are_named_only_where_the_licence_asks_and_a_conflict_is_told(cli, workspace, pipeline):
    author = {"author": "Ann Lee", "author_url": "https://example.org/users/7"}
    take(workspace, [example("own", licence="CC BY-SA 3.0", site="dump", **author)])
    take(workspace, [example("recipe", url="https://example.org/1", **author)])
    take(workspace, [example("free", licence="CC0", url="https://example.org/2", author="Bo Quiet")])
    take(workspace, [example("unknown", author="Cy Quiet")])
    settings = {"sources": {"forum": {"urls": ["https://example.org/"], "licence": "cc-by-4.0"}}}
    configure(workspace, **settings, card={"licence": "MIT"}, release={"valid": 0, "test": 0, "formats": ["jsonl"]})
    made = pipeline.release("1")
    credit = {id: (row["author"], row["author_url"], row["licence"]) for id, row in released(workspace, "1").items()}
    assert credit == {
        "eown": (*author.values(), "CC BY-SA 3.0"),
        "erecipe": (*author.values(), "cc-by-4.0"),
        "efree": (None, None, "CC0"),
        "eunknown": (None, None, None),
    }
    assert not [path for path in made.folder.rglob("*.*") if b"Quiet" in path.read_bytes()]
    readme = made.folder / "README.md"
    assert "credited in 2 examples" in readme.read_text("utf-8")
    clash = "The release's licence (mit) conflicts with that of dump (CC BY-SA 3.0)"
    assert made.warnings[0].startswith(clash) and clash in cli("verify", made.folder).err
    readme.write_text(readme.read_text("utf-8").replace("license: mit", "license: cc-by-sa-4.0"), "utf-8")
    assert "conflicts" not in str(cli("verify", made.folder, "--json").json()["warnings"])

    settings["sources"]["imported"] = {"licence": "mit"}
    configure(workspace, **settings, release={"valid": 0, "test": 0, "credit_all": True})
    second = pipeline.release("2")
    assert second.verify().ok and released(workspace, "2")["eunknown"]["author"] == "Cy Quiet"
    assert "No licence or permission" in str(made.warnings) and "No licence or permission" not in str(second.warnings)

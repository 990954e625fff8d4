import pytest

from spanmill.core.errors import SpanmillError
from spanmill.core.recipe import RECIPE_NAMES, Recipe
from spanmill.core.recipe.toml import read_recipe, render_recipe


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "spanmill.toml").write_bytes(text.encode(encoding))
        return read_recipe(tmp_path / "spanmill.toml")

    return read_text


@pytest.mark.parametrize("name", RECIPE_NAMES)
def test_a_written_recipe_reads_back_the_same(read, name):
    assert read(render_recipe(Recipe.preset(name))) == Recipe.preset(name)


def test_awkward_text_survives_writing(read):
    recipe = Recipe.preset(
        sources={"我的 site.1": {"permission": 'He said "yes" \\ on\ntwo lines'}}, select={"patterns": [r"\bhow\b"]}
    )
    assert read(render_recipe(recipe)) == recipe


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("gb18030", "\r\n"), ("utf-16", "\r")])
def test_a_recipe_saved_by_notepad_reads_the_same(read, encoding, line_end):
    assert read(render_recipe(Recipe.preset()).replace("\n", line_end), encoding) == Recipe.preset()


def test_what_is_left_out_comes_from_the_named_recipe(read):
    recipe = read('recipe = "wikihow"\n[agreement]\nthreshold = 0.6')
    assert (recipe.annotate.spans_from, recipe.agreement.threshold, recipe.sources) == ("structure", 0.6, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agreement]\ntreshold = 0.6", "did you mean 'agreement.threshold'"),
        ("[select]\nthreshold = 0.6", "did you mean 'agreement.threshold'"),
        ("[Agreement]\nthreshold = 0.6", "did you mean 'agreement'"),
        ("zzz = 1", "unknown key 'zzz'; remove it"),
        ("[agreement]\nthreshold = 50", "'agreement.threshold' is 50"),
        ("[agreement]\nthreshold = true", "takes a number"),
        ("[agreement]\nthreshold = 0,6", "line 2.*threshold = 0,6.*key = 0.5"),
        ("[agreement]\nthreshold ＝ 0.6", "half-width"),
        ("[agreement]\n\u3000threshold = 0.6", r"u3000.*half-width"),
        ("[agreement]\nthreshold = 0.5\nthreshold = 0.6", "overwrite.*threshold = 0.6"),
        ("[privacy]\nmask = False", "key = true"),
        ("recipe = “clean”", "“.*half-width"),
        ('[select]\nkeywords = ["如何"，"怎么"]', "half-width"),
        ('[select]\nkeywords = "如何"', r"'select.keywords' .*\[brackets\]"),
        ('[select]\npatterns = ["\\d+"]', "key = 'C:"),
        ('[select]\npatterns = ["\\bhow"]', "single quotes"),
        ('[sources.a]\npermission = "letters\\terms.pdf"', "single quotes"),
        ("select = 3", r"'select' is 3.*\[select\]"),
        ("recipe = [1]", "'recipe' is"),
        ("a = " + "[" * 5000, "nesting"),
        ("format = 2", "Upgrade spanmill"),
        ("", "empty"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_slip_is_named_with_its_remedy(read, text, message):
    with pytest.raises(SpanmillError, match=f"spanmill.toml.*{message}"):
        read(text)

import pytest

from spanmill import Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe


@pytest.fixture
def pipeline(tmp_path):
    """Under the recipe `documents`, with one passage for each question."""
    recipe = Recipe.preset("documents", select={"max_per_question": 1})
    with Pipeline.create(tmp_path / "workspace", recipe, progress=SILENT) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    """Writes a file under the test's folder, and gives its path."""

    def write(name, content, encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def manual(pipeline, write):
    """A folder of two documents, imported with two questions that they answer."""
    write(
        "manual/care.md",
        "# Care\n\nDescale the kettle with vinegar or citric acid.\n\n# Power\n\nThe plug has a fuse.\n",
    )
    folder = write("manual/more/lights.txt", "The lamp blinks when the jug is empty or too hot.").parents[1]
    pipeline.import_files(folder)
    pipeline.import_files(write("asked.txt", "How do I descale it?\nWhy does the lamp blink?\n"), as_="questions")
    return folder

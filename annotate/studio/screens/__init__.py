"""What people see in Label Studio: a screen for each step, and the guidelines."""

from pathlib import Path

from markdown_it import MarkdownIt

from ....core.files import InputFile
from ....core.output import writing

GUIDELINES_FILE = "guidelines.md"
_HERE = Path(__file__).parent


def _bundled(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def screen(step: str) -> str:
    """The step's labelling configuration. An adjudicator gets the marking screen, with everyone's spans below it."""
    parts = ["spans", step] if step == "adjudication" else [step]
    views = "".join(_bundled(f"{part}.xml") for part in parts)
    return f"<View>\n<Style>\n{_bundled('screen.css')}</Style>\n{views}</View>\n"


def guidelines(root: Path) -> str:
    """The workspace's guidelines as HTML."""
    return _as_html(guidelines_text(root))


def guidelines_text(root: Path) -> str:
    """The workspace's guidelines in Markdown. Their file is made on first use, for the manager to edit."""
    path = root / GUIDELINES_FILE
    if not path.exists():
        with writing(path) as file:
            file.write(_bundled(GUIDELINES_FILE))
    with InputFile(path).open_text() as stream:
        return stream.read()


def rating_guidelines() -> str:
    return _as_html(_bundled("ratings.md"))


def _as_html(markdown: str) -> str:
    return MarkdownIt("js-default").render(markdown)  # With tables; HTML in the text stays text.

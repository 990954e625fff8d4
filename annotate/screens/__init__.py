"""What people see in Label Studio: a screen for each step, and the guidelines."""

from pathlib import Path

from markdown_it import MarkdownIt

from ...core.files import InputFile
from ...core.output import writing

GUIDELINES_FILE = "guidelines.md"
_HERE = Path(__file__).parent
# Label Studio's own style sheet strips lists of their numbers, and tables of their lines.
_STYLES = {
    "h2": "margin: 16px 0 8px",
    "p": "margin: 8px 0",
    "ol": "list-style: decimal; margin: 8px 0 8px 24px",
    "ul": "list-style: disc; margin: 8px 0 8px 24px",
    **dict.fromkeys(("th", "td"), "border: 1px solid #bbb; padding: 4px 8px; text-align: left"),
}


def _bundled(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def screen(step: str) -> str:
    """The step's labelling configuration. An adjudicator gets the marking screen, with everyone's spans below it."""
    parts = ["spans", step] if step == "adjudication" else [step]
    views = "".join(_bundled(f"{part}.xml") for part in parts)
    return f"<View>\n<Style>\n{_bundled('screen.css')}</Style>\n{views}</View>\n"


def guidelines(root: Path) -> str:
    """The workspace's guidelines as HTML. Their file is made on first use, for the lead to edit."""
    path = root / GUIDELINES_FILE
    if not path.exists():
        with writing(path) as file:
            file.write(_bundled(GUIDELINES_FILE))
    with InputFile(path).open_text() as stream:
        return _as_html(stream.read())


def rating_guidelines() -> str:
    return _as_html(_bundled("ratings.md"))


def _as_html(markdown: str) -> str:
    reader = MarkdownIt("js-default")  # With tables; HTML in the text stays text.
    tokens = reader.parse(markdown)
    for token in tokens:
        if token.nesting == 1 and token.tag in _STYLES:
            token.attrSet("style", _STYLES[token.tag])
    return reader.renderer.render(tokens, reader.options, {})

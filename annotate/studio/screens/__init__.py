"""What people see in Label Studio: a screen for each step, and the guidelines."""

import os
import re
from pathlib import Path

from markdown_it import MarkdownIt

from ....core.files import InputFile
from ....core.output import writing

_HERE = Path(__file__).parent


def _bundled(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def screen(step: str) -> str:
    """The step's labelling configuration. A line such as `<!-- question -->` stands for that file in `parts`."""
    views = re.sub(r"<!-- (\w+) -->", lambda part: _bundled(f"parts/{part[1]}.xml").strip(), _bundled(f"{step}.xml"))
    return f'<View className="spanmill-screen">\n<Style>\n{_bundled("screen.css")}</Style>\n{views}</View>\n'


def guidelines(root: Path, step: str = "spans") -> str:
    """A step's guidelines as HTML. An adjudicator also gets the annotators', which they are to apply."""
    markdown = guidelines_text(root, step)
    if step == "adjudication":
        markdown += f"\n\n---\n\n{guidelines_text(root)}"
    return MarkdownIt("js-default").render(markdown)  # With tables; HTML in the text stays text.


def guidelines_text(root: Path, step: str = "spans") -> str:
    """A step's guidelines in Markdown. Their file in the workspace is made on first use, for the manager to edit."""
    path = root / ("guidelines.md" if step == "spans" else f"guidelines-{step}.md")
    if path.exists():
        with InputFile(path).open_text() as stream:
            return stream.read()
    markdown = _bundled(f"guidelines/{step}.md")
    if os.access(root, os.W_OK):
        with writing(path) as file:
            file.write(markdown)
    return markdown

"""What people see: the guidelines, and each step's screen in Label Studio's editor.

That editor is used on servers that spanmill does not run. Ours has a screen of its own, in `server/static/`.
"""

import os
import re
from pathlib import Path

from ....core.files import InputFile
from ....core.output import writing

MODEL_VERSION = "spanmill"
"""A project shows the predictions of one version only, so all of ours have the same."""
STEP_NAMES = {
    "practice": "练习 Practice",
    "test": "测试 Test",
    "spans": "标注 Annotation",
    "context": "选择上下文 Context choice",
    "page": "审核 Review",
    "adjudication": "仲裁 Adjudication",
    "gold": "标准答案 Gold",
    "audit": "抽查 Audit",
    "ratings": "评分 Ratings",
}

_HERE = Path(__file__).parent
_OWN_GUIDELINES = ("context", "page", "adjudication", "ratings")
"""The steps with guidelines of their own. The others use the annotators' guidelines."""


def _bundled(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def screen(step: str) -> str:
    """The step's labelling configuration. A line such as `<!-- question -->` stands for that file in `parts`."""
    layout = _bundled("spans.xml" if step == "test" else f"{step}.xml")
    views = re.sub(r"<!-- (\w+) -->", lambda part: _bundled(f"parts/{part[1]}.xml").strip(), layout)
    return f'<View className="spanmill-screen">\n<Style>\n{_bundled("screen.css")}</Style>\n{views}</View>\n'


def guidelines_html(root: Path, step: str = "spans") -> str:
    """A step's guidelines as HTML. An adjudicator also gets the annotators', which they are to apply."""
    from markdown_it import MarkdownIt

    markdown = guidelines_text(root, step)
    if step == "adjudication":
        markdown += f"\n\n---\n\n{guidelines_text(root)}"
    return MarkdownIt("js-default").render(markdown)  # With tables; HTML in the text stays text.


def guidelines_path(root: Path, step: str = "spans") -> Path:
    return root / (f"guidelines-{step}.md" if step in _OWN_GUIDELINES else "guidelines.md")


def guidelines_text(root: Path, step: str = "spans") -> str:
    """A step's guidelines in Markdown. Their file in the workspace is made on first use, for the manager to edit."""
    path = guidelines_path(root, step)
    if path.exists():
        with InputFile(path).open_text() as stream:
            return stream.read()
    markdown = _bundled(f"guidelines/{step if step in _OWN_GUIDELINES else 'spans'}.md")
    if os.access(root, os.W_OK):
        with writing(path) as file:
            file.write(markdown)
    return markdown

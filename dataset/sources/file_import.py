"""One file on its way in: what the user asked for, and what its reader made of it."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.errors import BadRecord
from ...core.files import InputFile
from ...core.progress import SILENT, Progress


class Html(NamedTuple):
    """The page parser's reading of HTML, lent to those who meet it in a field."""

    is_in: Callable[[str], bool]
    """Whether a text holds markup, and not only a sign such as `a < b`."""
    read: Callable[[str], str]

    def text(self, html: str) -> str:
        """The clean text that a reader would see. `BadRecord` if the markup is beyond reading."""
        try:
            return self.read(html)
        except ValueError as error:
            raise BadRecord("too_deep", "its HTML is nested beyond any real post; give its text instead") from error


@dataclass
class Layout:
    """What kind of file it is, and how its fields were read."""

    kind: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    """For each of our fields, such as `answer`, the file's own name for it."""
    ignored: list[str] = field(default_factory=list)
    encoding: str | None = None
    """Of a text file that is not in UTF-8."""

    def clear(self) -> None:
        """For a file that turns out to be of no kind that can be read."""
        self.kind, self.fields, self.ignored, self.encoding = "", {}, [], None

    def __str__(self) -> str:
        fields = ", ".join(ours if ours == theirs else f"{ours} from {theirs}" for ours, theirs in self.fields.items())
        more = f" and {len(self.ignored) - 8} more" if len(self.ignored) > 8 else ""
        ignored = self.ignored and f"; ignored {', '.join(self.ignored[:8])}{more}"
        return f"{self.kind}{f' in {self.encoding}' if self.encoding else ''}{fields and ': ' + fields}{ignored or ''}"


@dataclass
class FileImport:
    """What an importer is given. It reads `file`, and notes in `layout` how it understood it."""

    file: InputFile
    html: Html
    mapping: Mapping[str, str] = field(default_factory=dict)
    """The file's own names for our fields, as `--map` gives them."""
    url: str | None = None
    gold: bool = False
    preview: bool = False
    """Whether only the first few records will be asked for."""
    progress: Progress = SILENT
    executor: Executor | None = None
    layout: Layout = field(default_factory=Layout)

    def warn(self, message: str) -> None:
        self.progress.warn(f"{self.file.name}: {message}")

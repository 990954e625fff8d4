"""The import of one file: the user's options, and how the importer read the file."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .errors import BadRecord
from .files import InputFile
from .progress import SILENT, Progress
from .recipe import Recipe
from .recipe.importing import ImportOptions

_NAMES_SHOWN = 8


class Html(NamedTuple):
    """The HTML parser's functions, passed to stages that find HTML in a field and may not import `crawl`."""

    is_in: Callable[[str], bool] = lambda text: False
    """Whether a text holds markup. A sign such as `a < b` is none."""
    read: Callable[[str], str] = str

    def text(self, html: str) -> str:
        """The clean text that a browser would show. Raises `BadRecord` if the markup is nested too deeply."""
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
    """The encoding of a text file, unless it is UTF-8."""
    meta: list[str] = field(default_factory=list)
    """The file's fields that are kept, unchanged, in each record's `meta`."""
    split: str | None = None
    """The split that the file's name or `--split` gives its examples."""

    def clear(self) -> None:
        """Reset every field, when the file turns out to be unreadable."""
        vars(self).update(vars(Layout()))

    def __str__(self) -> str:
        fields = ", ".join(ours if ours == theirs else f"{ours} from {theirs}" for ours, theirs in self.fields.items())
        parts = [
            self.kind,
            self.encoding and f" in {self.encoding}",
            self.split and f", split {self.split}",
            fields and f": {fields}",
            self.meta and f"; kept {_first_few(self.meta)} as meta",
            self.ignored and f"; ignored {_first_few(self.ignored)}",
        ]
        return "".join(part for part in parts if part)


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)


@dataclass
class FileImport:
    """What an importer is given. It reads `file`, and notes in `layout` how it understood it."""

    file: InputFile
    html: Html = field(default_factory=Html)
    options: ImportOptions = field(default_factory=ImportOptions.of)
    recipe: Recipe = field(default_factory=Recipe.preset)
    root: Path = Path()
    """The file, folder or archive that the user named, of which this file is a part."""
    preview: bool = False
    """Whether only the first few records will be asked for."""
    progress: Progress = SILENT
    executor: Executor | None = None
    layout: Layout = field(default_factory=Layout)

    @property
    def mapping(self) -> Mapping[str, str]:
        """The file's own names for our fields, as `--map` gives them."""
        return self.options.mapping

    def warn(self, message: str) -> None:
        self.progress.warn(f"{self.file.name}: {message}")

    def note_encoding(self) -> None:
        """Put a text file's encoding into the layout, unless it is UTF-8."""
        if not self.file.encoding.startswith("utf-8"):
            self.layout.encoding = self.file.encoding

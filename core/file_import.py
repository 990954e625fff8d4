"""One file on its way in: what the user asked for, and what its reader made of it."""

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
    """The page parser's functions, for stages that meet HTML in a field and may not import `crawl`."""

    is_in: Callable[[str], bool] = lambda text: False
    """Whether a text holds markup, and not only a sign such as `a < b`."""
    read: Callable[[str], str] = str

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
    meta: list[str] = field(default_factory=list)
    """The fields that travel with their record, as they are."""
    split: str | None = None
    """The split that the file's name or `--split` gives its examples."""

    def clear(self) -> None:
        """For a file that turns out to be of no kind that can be read."""
        vars(self).update(vars(Layout()))

    def __str__(self) -> str:
        fields = ", ".join(ours if ours == theirs else f"{ours} from {theirs}" for ours, theirs in self.fields.items())
        parts = [
            self.kind,
            self.encoding and f" in {self.encoding}",
            self.split and f", split {self.split}",
            fields and f": {fields}",
            self.meta and f"; kept {_some(self.meta)} as meta",
            self.ignored and f"; ignored {_some(self.ignored)}",
        ]
        return "".join(part for part in parts if part)


def _some(names: list[str]) -> str:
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
        """For a text file."""
        if not self.file.encoding.startswith("utf-8"):
            self.layout.encoding = self.file.encoding

"""One file on its way in: what the user asked for, and what its reader made of it."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path

from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.recipe import Recipe
from ...core.recipe.importing import ImportOptions
from .markup import Html

_NAMES_SHOWN = 8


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
        return "".join(
            [
                self.kind,
                f" in {self.encoding}" if self.encoding else "",
                f", split {self.split}" if self.split else "",
                fields and f": {fields}",
                f"; kept {_some(self.meta)} as meta" if self.meta else "",
                f"; ignored {_some(self.ignored)}" if self.ignored else "",
            ]
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)


@dataclass
class FileImport:
    """What an importer is given. It reads `file`, and notes in `layout` how it understood it."""

    file: InputFile
    html: Html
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

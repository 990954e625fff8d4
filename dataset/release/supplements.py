"""How another part of spanmill adds files and notes to a release."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.recipe import Recipe
from ...core.records import Example
from ...core.workspace import Workspace

SUPPLEMENT_FORMATS = ("beir",)
"""Names that `formats` may hold, and that a supplement writes for all splits at once."""


@dataclass(frozen=True)
class NewRelease:
    """A release whose splits are written, and whose manifest is not yet."""

    workspace: Workspace
    folder: Path
    version: str
    sizes: Mapping[str, int]
    examples: Callable[[str], Iterator[Example]]
    """A split's examples, as they are published."""
    taken_down: Callable[[Sequence[str]], list[bool]]
    """For each text, whether the takedown list keeps it out."""

    @property
    def recipe(self) -> Recipe:
        return self.workspace.recipe

    def splits_of_documents(self) -> dict[str, str]:
        """By the documents' stored names. Of one that is in several splits, the last."""
        query = """SELECT DISTINCT document, splits.split FROM splits JOIN items ON id = item
            WHERE document IS NOT NULL ORDER BY splits.split = 'test', splits.split = 'valid'"""
        return dict(self.workspace.db.execute(query))


@dataclass(frozen=True)
class Supplement:
    """Its files get checksums and are published. Their contents must have gone through `core.privacy.public`."""

    name: str
    files: Sequence[str | Path] = ()
    """Paths within the release's folder."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """For the manifest, under `supplements`."""
    notes: Sequence[str] = ()
    """Sentences for the command and the card."""


Supplier = Callable[[NewRelease], Supplement | None]

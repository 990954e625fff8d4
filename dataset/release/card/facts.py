"""What a card is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ....core.recipe.release import CardSettings
from ...manifest import ORIGINAL_FOLDER
from ..statistics import Statistics
from .scores import Scores

_LEAST_LANGUAGE_SHARE = 0.05


@dataclass
class CardFacts:
    manifest: dict[str, Any]
    splits: dict[str, Statistics]
    scores: Scores | None = None

    @cached_property
    def card(self) -> CardSettings:
        return CardSettings.model_validate(self.manifest["card"])

    @cached_property
    def whole(self) -> Statistics:
        return Statistics.joined(self.splits.values())

    @property
    def languages(self) -> list[str]:
        found = self.whole.languages
        least = _LEAST_LANGUAGE_SHARE * found.total()
        return [name for name, count in found.most_common() if count >= least and name != "other"]

    def files(self, format: str) -> dict[str, str]:
        """The path of each split's file in this format."""
        files = ((path, file) for path, file in self.manifest["files"].items() if not path.startswith(ORIGINAL_FOLDER))
        paths = {file["split"]: path for path, file in files if file["format"] == format}
        return {split: paths[split] for split in self.splits if split in paths}

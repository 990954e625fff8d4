"""What a card is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ....core.errors import SpanmillError
from ....core.output import to_json
from ....core.recipe.release import CardSettings
from ....core.records import STAND_IN
from ....core.workspace import Workspace
from ...formats.own import OPTIONAL, PROVENANCE
from ...manifest import LATER_FIELDS, ORIGINAL_FOLDER
from ..statistics import Statistics
from .scores import Scores

AGREEMENT_FIGURES = {
    "mean_kappa": ("Fleiss' kappa, mean of items", 3),
    "pooled_kappa": ("Fleiss' kappa, pooled", 3),
    "alpha": ("Krippendorff's alpha", 3),
    "pairwise_exact_f1": ("Pairwise exact span F1", 1),
    "pairwise_overlap_f1": ("Pairwise overlap span F1", 1),
}
"""By its key in the manifest, each one's title and decimal places."""
AUDITED_PARTS = {"train": "Train", "held_out": "Valid and test"}
SPAN_TYPES = {"start": "int64", "end": "int64", "text": "string"}
_NOT_STRINGS = {
    "spans": {"list": [{"name": name, "dtype": dtype} for name, dtype in SPAN_TYPES.items()]},
    "confidences": {"list": "float64"},
    **{name: {"list": "string"} for name in ("parts", "labels")},
    **{name: {"dtype": "float64"} for name in ("kappa", "trust")},
    **{name: {"dtype": "int64"} for name in ("document_start", "document_page")},
}
OPTIONAL_FIELDS = (*OPTIONAL, "labels")
_LEAST_LANGUAGE_SHARE = 0.05


def card_settings(workspace: Workspace) -> CardSettings:
    """The recipe's. Annotators whose names say that they are a model's stand-ins make it `model_labelled`."""
    query = """SELECT name, pseudonym FROM annotators
        WHERE pseudonym IN (SELECT annotator FROM annotations WHERE current) ORDER BY name"""
    card, excludes = workspace.recipe.card, workspace.recipe.agreement.excludes
    if card.model_labelled or not workspace.row("SELECT 1 FROM annotators WHERE name LIKE ?", f"{STAND_IN}%"):
        return card
    names = [name for name, pseudonym in workspace.db.execute(query) if not excludes(name, pseudonym)]
    stand_ins = [name for name in names if name.lower().startswith(STAND_IN)]
    if stand_ins and stand_ins != names:
        raise SpanmillError(
            "Model-labelled annotations would be merged with people's. To leave them out, set "
            f"exclude = {to_json(stand_ins)} under [agreement] in spanmill.toml."
        )
    return card.model_copy(update={"model_labelled": bool(stand_ins)})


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

    def features(self) -> list[dict[str, Any]]:
        """The fields that a loader finds, with their types as the Hub writes them. Parquet files have every one."""
        format, has_parquet = self.manifest["format"], bool(self.files("parquet"))
        absent = {name for name in OPTIONAL_FIELDS if format < 3 or not (has_parquet or self.whole.with_field[name])}
        absent.update(LATER_FIELDS if format == 1 else ())
        names = (name for name in ("id", "question", "context", "spans", *PROVENANCE) if name not in absent)
        return [{"name": name, **_NOT_STRINGS.get(name, {"dtype": "string"})} for name in names]

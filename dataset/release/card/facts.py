"""What a card is made from: a release's manifest, its statistics and its baseline scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.recipe.release import CardSettings
from ...formats.own import OPTIONAL, PROVENANCE
from ...manifest import LATER_FIELDS, ORIGINAL_FOLDER
from ...soundness import Finding
from ..statistics import Statistics

SCORES_FILE = "scores.json"
AGREEMENT_FIGURES = {
    "mean_kappa": ("Fleiss' kappa, mean of items", 3),
    "pooled_kappa": ("Fleiss' kappa, pooled", 3),
    "alpha": ("Krippendorff's alpha", 3),
    "pairwise_exact_f1": ("Pairwise exact span F1", 1),
    "pairwise_overlap_f1": ("Pairwise overlap span F1", 1),
}
"""The title and the decimal places of each figure of agreement, by its key in the manifest."""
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


class Score(BaseModel):
    """A baseline's score on one metric, in per cent."""

    mean: float
    sd: float | None = None
    """The standard deviation over the seeds, if there were several."""
    interval: tuple[float, float] | None = None
    """The mean's 95% interval over samples of test examples."""

    def __str__(self) -> str:
        spread = "" if self.sd is None else f" ± {self.sd:.1f}"
        low, high = self.interval or (0, 0)
        interval = f" ({low:.1f} to {high:.1f})" if low < high else ""  # Resampling one example would claim certainty.
        return f"{self.mean:.1f}{spread}{interval}"


class ScoreRow(BaseModel):
    name: str
    scores: dict[str, Score | None]


class Scores(BaseModel):
    """What the card takes from a benchmark's JSON."""

    format: Literal[1] = 1
    split: str = "test"
    caption: str = ""
    metrics: dict[str, str]
    """The title of each column, by its key in the rows."""
    rows: list[ScoreRow]
    findings: list[Finding] = []


def read_scores(folder: Path) -> Scores | None:
    path = folder / SCORES_FILE
    try:
        return Scores.model_validate(InputFile(path).document) if path.exists() else None
    except ValidationError as error:
        raise BadFile(f"{path} is damaged, or from a newer spanmill. Run `build-dataset benchmark` again.") from error


def findings(manifest: Mapping[str, Any], scores: Scores | None) -> list[Finding]:
    """The findings, with the passed checks last. The release's own finding on layout replaces a benchmark's."""
    found = {finding.name: finding for finding in scores.findings} if scores else {}
    if layout := manifest.get("layout"):
        try:
            found["layout"] = Finding.model_validate(layout)
        except ValidationError as error:
            raise BadFile("The manifest's finding on layout is damaged. Copy the release again.") from error
    return sorted(found.values(), key=lambda finding: (True, None, False).index(finding.found))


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

"""Baseline scores, as a release keeps them in `scores.json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ....core.errors import BadFile
from ....core.files import InputFile
from ...soundness import Finding

SCORES_FILE = "scores.json"


class Score(BaseModel):
    """In per cent."""

    mean: float
    sd: float | None = None
    """Over the seeds, where there were several."""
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

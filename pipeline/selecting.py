"""Choosing the answers that become items."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from ..core.funnel import Step
from ..core.recipe.saving import save_setting
from ..core.store.answers import annotated_count
from ..core.workspace import RECIPE_FILE
from ..dataset.selection.funnel import selection_funnel
from ..dataset.selection.samples import Sample, samples
from ..dataset.selection.score.weights import LEAST_ITEMS, Refit, latest_refit
from ..dataset.selection.wording import about_refit
from .session import Session

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Refit", "Sample", "Selection"]


@dataclass(frozen=True)
class Selection:
    """What selection did."""

    funnel: list[Step]
    """Its rows of the funnel. There are none if the workspace has no threads."""
    refit: Refit | None
    """The latest attempt to learn the score from annotated items."""
    notes: list[str]
    """What the user should know of the refit and the budget, in sentences."""
    next_step: str
    """The command that comes next, once there are items."""

    @property
    def items(self) -> int:
        return self.funnel[-1].kept if self.funnel else 0

    def as_json(self) -> dict[str, Any]:
        refit = {"refit": asdict(self.refit)} if self.refit else {}
        return {"items": self.items, "funnel": [step.as_json() for step in self.funnel], **refit}


def select(session: Session, *, best: int | None = None) -> Selection:
    """Decide which answers become items. Where the recipe scores them, first learn from the annotated ones.

    `best` keeps only that many, the likeliest to give a multi-span example, and 0 lifts the limit. It is saved in
    the recipe, so that later steps keep to it.
    """
    with session.writing(through="pages", select={"best": best}) as workspace:
        if best is not None:
            save_setting(workspace.root / RECIPE_FILE, "select", "best", workspace.recipe.select.best)
        settings, annotate = workspace.recipe.select, workspace.recipe.annotate
        if settings.scores and settings.learn and annotated_count(workspace) >= LEAST_ITEMS:
            from ..dataset.selection.score.learning import learn

            session.refresh(workspace)
            learn(workspace)
        session.refresh(workspace, through="selection")
        funnel, refit = selection_funnel(workspace), latest_refit(workspace)
    notes = [about_refit(refit)] if refit else []
    if settings.best and funnel and (items := funnel[-1].kept) != settings.best:
        notes.append(
            f"Fewer than the best {settings.best:,} passed. Add answers, or loosen the settings under [select]."
            if items < settings.best
            else f"More than the best {settings.best:,} stay, since they are annotated or with annotators."
        )
    needs_people = annotate.spans_from == "annotators" or annotate.review_pages
    return Selection(funnel, refit, notes, "annotate push" if needs_people else "release VERSION")


def sample_answers(session: Session, size: int = 5, *, reason: str | None = None, search: str = "") -> list[Sample]:
    """Random answers, the same each time: up to `size` of those kept, and as many for each reason to drop one.

    `reason` is `kept` or a reason from the funnel. With `search`, the question or the answer must hold that text.
    """
    with session.reading(through="selection") as workspace:
        return samples(workspace, size, reason, search)


def selection_samples(session: Session, size: int = 5, *, reason: str | None = None, search: str = "") -> "DataFrame":
    """`sample_answers` as a table, with a column for each field of `Sample`."""
    from pandas import DataFrame

    rows = map(asdict, sample_answers(session, size, reason=reason, search=search))
    table = DataFrame(rows, columns=[field.name for field in fields(Sample)])  # pyright: ignore[reportArgumentType]
    return table.astype({"score": "float64", "likes": "Int64"})


def selection_report(session: Session, path: Path | str) -> Path:
    """Write one HTML page: the funnel, the spread of scores, answers on both sides of the cut, and a search."""
    from ..dataset.selection.report import write_report

    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SpanmillError(f"{path}: the report is a web page. Give it a name that ends in .html.")
    with session.reading(through="selection") as workspace:
        if not selection_funnel(workspace):
            raise SpanmillError("There are no threads to report on. Get some with `build-dataset import`.")
        write_report(workspace, Path(path))
    return Path(path)

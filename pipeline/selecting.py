"""Choosing the answers that become items."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from ..core.funnel import Step
from ..core.recipe.toml import save_setting
from ..core.store.answers import ever_annotated_count, newest_answer
from ..core.workspace import RECIPE_FILE, Workspace
from ..dataset.selection.checks import CheckResult, share_interval, store_checks, thresholds, unchecked_sample
from ..dataset.selection.own_functions import Candidate, OwnFilter, OwnScore, run_own_functions
from ..dataset.selection.record import Refit, latest_refit, latest_selection, selection_funnel, stored_checks
from ..dataset.selection.samples import Sample, samples
from ..dataset.selection.score import LEAST_CHECKED, LEAST_ITEMS
from ..dataset.selection.wording import NOT_SEEN, about_refit
from .session import Session

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Candidate", "CheckResult", "Refit", "Sample", "Selection"]

CHECK_SIZE = 40


@dataclass(frozen=True)
class Selection:
    """What selection did."""

    funnel: list[Step]
    """Selection's rows of the funnel. There are none if the workspace has no threads."""
    refit: Refit | None
    """What the score has learned from checked and annotated items."""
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


def select(
    session: Session,
    *,
    best: int | None = None,
    filters: Iterable[OwnFilter | str] | Mapping[str, OwnFilter] | None = None,
    scores: Iterable[OwnScore | str] | Mapping[str, OwnScore] | None = None,
) -> Selection:
    """Decide which answers become items. Where the recipe scores them, first learn from checked and annotated ones.

    `best` keeps only that many, the likeliest to give a multi-span example, and 0 lifts the limit.

    `filters` and `scores` are your own functions of a `Candidate`, or the names of entry points. A filter gives the
    reason to drop an answer, or None. A score gives points to add to its log-odds. An empty list takes them all away.

    All three are saved in the recipe, so that later steps keep to them.
    """
    given = {"own_filters": _by_name(filters), "own_scores": _by_name(scores)}
    options = {"best": best, **{key: None if named is None else list(named) for key, named in given.items()}}
    with session.writing(through="pages", select=options) as workspace:
        run_own_functions(workspace, session.progress, (given["own_filters"] or {}) | (given["own_scores"] or {}))
        for key, value in options.items():
            if value is not None:
                save_setting(workspace.root / RECIPE_FILE, "select", key, value)
        return _learn_and_select(session, workspace)


def _by_name(functions: Any) -> dict[str, Callable[..., Any] | None] | None:
    if functions is None:
        return None
    if isinstance(functions, Mapping):
        return dict(functions)
    listed = [functions] if callable(functions) or isinstance(functions, str) else list(functions)
    named = dict((one, None) if isinstance(one, str) else (getattr(one, "__name__", "<lambda>"), one) for one in listed)
    if "<lambda>" in named or len(named) < len(listed):
        raise SpanmillError('Each function needs a name of its own for the funnel. Give them as {"name": function}.')
    return named


def _learn_and_select(session: Session, workspace: Workspace) -> Selection:
    settings, annotate, earlier = workspace.recipe.select, workspace.recipe.annotate, latest_refit(workspace)
    enough = ever_annotated_count(workspace) >= LEAST_ITEMS or len(stored_checks(workspace)) >= LEAST_CHECKED
    before = None
    if settings.scores and settings.learn and (enough or earlier) and newest_answer(workspace):
        from ..dataset.selection.learning import learn

        session.refresh(workspace)
        before = selection_funnel(workspace)[-1].kept
        learn(workspace)
    session.refresh(workspace, through="selection")
    funnel, refit = selection_funnel(workspace), latest_refit(workspace)
    items = funnel[-1].kept if funnel else 0
    notes = [about_refit(refit)] if refit else []
    if before is not None and items != before:
        notes.append(
            f"With what it learned, {items:,} items are selected in place of {before:,}. Lower min_score to take more, "
            "or set learn = false, under [select]."
        )
    if settings.best and funnel and items != settings.best:
        notes.append(
            f"Fewer than the best {settings.best:,} passed. Add answers, or loosen the settings under [select]."
            if items < settings.best
            else f"More than the best {settings.best:,} stay, since they are checked, annotated or with annotators."
        )
    notes += [
        f"{step.name} has not read {step.dropped[NOT_SEEN]:,} newer answers, so they are left out. Give it to "
        f"`pipeline.select` again, or take its name out of [select] in {RECIPE_FILE}."
        for step in funnel
        if NOT_SEEN in step.dropped
    ]
    needs_people = annotate.spans_from == "annotators" or annotate.review_pages
    return Selection(funnel, refit, notes, "annotate push" if needs_people else "release VERSION")


def items_to_check(session: Session, size: int = CHECK_SIZE) -> list[Sample]:
    """Random selected items that nobody has checked yet. Read them, and give your answers to `check_selection`."""
    with session.reading(through="selection") as workspace:
        return unchecked_sample(workspace, size)


def check_selection(session: Session, answers: Mapping[str, bool | None] | Path | str) -> CheckResult:
    """Store whether each of `items_to_check` is good, by its id, and estimate the share of good items from that.

    `answers` may be the file that the selection report saves. A bad item is dropped and a good one stays, until None
    takes its check back. The score learns from them.
    """
    said = answers if isinstance(answers, Mapping) else _read_answers(Path(answers))
    with session.writing(through="selection") as workspace:
        if (record := latest_selection(workspace)) is None:
            raise SpanmillError("There are no items to check. Get some with `build-dataset import`.")
        sample = store_checks(workspace, record, said)
        selection = _learn_and_select(session, workspace)
        interval = share_interval(sample)
        return CheckResult(len(sample), sum(sample), interval, thresholds(workspace), selection.items, selection.notes)


def _read_answers(path: Path) -> dict[str, bool | None]:
    from pydantic import StrictBool, TypeAdapter, ValidationError

    from ..core.files import InputFile

    with InputFile(path).open_text() as stream:
        try:
            return TypeAdapter(dict[str, StrictBool | None]).validate_json(stream.read())
        except ValidationError as error:
            raise SpanmillError(
                f"{path} holds no answers to a check ({error.errors()[0]['msg']}). Give the file that the selection "
                'report saves: one JSON object, such as {"ITEM ID": true}.'
            ) from error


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


def selection_report(session: Session, path: Path | str, *, check: int = CHECK_SIZE) -> Path:
    """Write one HTML page: the funnel, scores, subjects, the cut, a search, and `check` items to check."""
    from ..dataset.selection.report import write_report

    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SpanmillError(f"{path}: the report is a web page. Give it a name that ends in .html.")
    with session.reading(through="selection") as workspace:
        if (record := latest_selection(workspace)) is None:
            raise SpanmillError("There are no answers to report on. Get some with `build-dataset import`.")
        write_report(workspace, record, Path(path), check)
    return Path(path)

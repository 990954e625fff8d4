"""Human evaluation of systems' answers, as in the TOAST paper: a sample, its ratings from 1 to 5, and a report."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import BadRecord, SpanmillError, require_extra
from ..core.intervals import bounds
from ..core.output import to_json
from ..core.progress import Progress
from ..core.quotes import place_quotes
from ..core.records import Example, Span, stable_id
from ..core.store.annotations import excluded
from ..core.store.items import check_storable
from ..core.store.spans import pack_spans, unpack_spans
from ..core.workspace import Workspace

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


SPAN_ASPECTS = ("completeness", "correctness", "distinctness")
ASPECTS = (*SPAN_ASPECTS, "overall")
SystemAnswers = Mapping[str, Sequence[Span] | Sequence[str]]
"""One system's spans by example id: with their offsets, or as texts alone."""

FORMAT = 1


@dataclass(frozen=True)
class RatedAnswer:
    uid: str
    example: str
    question: str
    context: str
    texts: list[str]
    """What is rated: the system's own words, which the context need not hold."""
    spans: tuple[Span, ...]
    """Where those texts are in the context."""
    systems: list[str]


def study_names(workspace: Workspace) -> list[str]:
    return [name for (name,) in workspace.db.execute("SELECT study FROM rated_answers GROUP BY 1 ORDER BY min(rowid)")]


def rated_answers(workspace: Workspace, study: str) -> list[RatedAnswer]:
    answers = []
    for row in workspace.rows("SELECT * FROM rated_answers WHERE study = ? ORDER BY rowid", study):
        texts = json.loads(row.spans)
        spans = unpack_spans(row.context, row.offsets) if row.offsets else place_quotes(row.context, texts).spans
        answers.append(
            RatedAnswer(row.uid, row.example, row.question, row.context, texts, spans, json.loads(row.systems))
        )
    return answers


def create_study(
    workspace: Workspace,
    study: str,
    gold: Sequence[Example],
    systems: Mapping[str, SystemAnswers],
    size: int,
    seed: int = 0,
) -> None:
    """Store a study of a sample of the examples that every system answered. Repeating the call changes nothing."""
    if not re.fullmatch(r"\w[\w.-]{0,23}", study):
        raise SpanmillError(f"{study!r:.40} cannot name a study. Use up to 24 letters, digits, dots or hyphens.")
    answered = {one.id: one for one in gold if all(one.id in answers for answers in systems.values())}
    if not answered:
        raise SpanmillError("No example has a prediction from every system. Give predictions for this gold file.")
    sample = sorted(answered, key=lambda example: stable_id("rated", str(seed), example))[:size]
    answers = [answer for example in sample for answer in _distinct(study, answered[example], systems)]
    if stored := rated_answers(workspace, study):
        if _given(stored) != _given(answers):
            raise SpanmillError(f"The study '{study}' has other examples or predictions. Give this one another --name.")
        return
    with workspace.transaction():
        for one in answers:
            row = {name: getattr(one, name) for name in ("uid", "example", "question", "context")}
            row |= {"spans": to_json(one.texts), "systems": to_json(one.systems)}
            try:
                check_storable(*row.values())
                workspace.insert("rated_answers", study=study, offsets=pack_spans(one.context, one.spans), **row)
            except BadRecord as fault:
                raise SpanmillError(f"Example {one.example}: {fault}.") from fault


def _given(answers: list[RatedAnswer]) -> set[tuple[str, ...]]:
    """Which system answered what. Offsets are left out, since studies stored by version 0.1 have none."""
    return {
        (one.example, one.question, one.context, system, *sorted(one.texts))
        for one in answers
        for system in one.systems
    }


def _distinct(study: str, example: Example, systems: Mapping[str, SystemAnswers]) -> list[RatedAnswer]:
    """An example's distinct answers. Spans are sorted by position, so that their order reveals no system."""
    givers = defaultdict(list)
    for system in sorted(systems):
        given = systems[system][example.id]
        texts = [text for text in (one if isinstance(one, str) else one.text for one in given) if text.strip()]
        spans = tuple(sorted(one for one in given if isinstance(one, Span) and one.text.strip()))
        spans = spans or place_quotes(example.context, texts).spans
        starts = {span.text: span.start for span in reversed(spans)}
        givers[tuple(sorted(texts, key=lambda text: (starts.get(text, math.inf), text))), spans].append(system)
    return [
        RatedAnswer(
            uid=stable_id(study, example.id, *texts, *(str(span.start) for span in spans)),
            example=example.id,
            question=example.question,
            context=example.context,
            texts=list(texts),
            spans=spans,
            systems=names,
        )
        for (texts, spans), names in givers.items()
    ]


@dataclass(frozen=True)
class MeanRating:
    mean: float | None
    interval: list[float] | None
    """The 95% percentile bootstrap over examples."""
    examples: int


@dataclass(frozen=True)
class RatingReport:
    """What `ratings.json` holds."""

    format: int
    study: str
    sampled: int
    examples: int
    """The examples whose answers have all been rated."""
    answers: int
    raters: dict[str, int]
    """How many answers each has rated, by pseudonym."""
    systems: dict[str, dict[str, MeanRating]]
    """By system, then by aspect."""
    alpha: dict[str, float | None]
    """The raters' agreement on each aspect."""

    def table(self) -> "pandas.DataFrame":
        """A row for each system and aspect, with the mean and the ends of its interval."""
        import pandas

        rows = [
            (system, aspect, rating.mean, *(rating.interval or (None, None)), rating.examples)
            for system, by_aspect in self.systems.items()
            for aspect, rating in by_aspect.items()
        ]
        return pandas.DataFrame(rows, columns=pandas.Index(["system", "aspect", "mean", "low", "high", "examples"]))


def rating_report(workspace: Workspace, study: str, progress: Progress) -> RatingReport:
    """Scores are averaged over an answer's spans, then over its raters, then over the examples.

    An example counts once all its answers are rated, so that the systems are always compared on the same ones.
    An empty answer has an overall score alone.
    """
    answers, left_out = rated_answers(workspace, study), excluded(workspace)
    given: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    query = "SELECT answer, rater, scores FROM ratings JOIN rated_answers ON uid = answer WHERE study = ? ORDER BY 2"
    for uid, rater, stored in workspace.db.execute(query, (study,)):
        if rater not in left_out:
            given[uid][rater] = json.loads(stored)
    unfinished = {answer.example for answer in answers if not given[answer.uid]}
    counted = [answer for answer in answers if answer.example not in unfinished]

    def scores(uid: str, aspect: str) -> list[list[int]]:
        return [by_aspect[aspect] for by_aspect in given[uid].values() if by_aspect[aspect]]

    def summary(system: str, aspect: str) -> MeanRating:
        tables = (scores(answer.uid, aspect) for answer in counted if system in answer.systems)
        return _mean_with_interval([float(np.mean(table)) for table in tables if table])

    try:
        alpha: dict[str, float | None] = {
            aspect: ordinal_alpha(unit for one in answers for unit in zip(*scores(one.uid, aspect), strict=True))
            for aspect in ASPECTS
        }
    except SpanmillError as lacking:
        progress.warn(f"The raters' agreement is left empty. {lacking}")
        alpha = dict.fromkeys(ASPECTS)
    raters = sorted({rater for by_rater in given.values() for rater in by_rater})
    systems = sorted({system for answer in answers for system in answer.systems})
    return RatingReport(
        format=FORMAT,
        study=study,
        sampled=len({answer.example for answer in answers}),
        examples=len({answer.example for answer in counted}),
        answers=len(answers),
        raters={rater: sum(rater in by_rater for by_rater in given.values()) for rater in raters},
        systems={system: {aspect: summary(system, aspect) for aspect in ASPECTS} for system in systems},
        alpha=alpha,
    )


def _mean_with_interval(values: list[float]) -> MeanRating:
    interval = None
    if len(values) > 1:
        interval = bounds(np.array(values), lambda total: total / len(values), vectorized=True).tolist()
    return MeanRating(float(np.mean(values)) if values else None, interval, len(values))


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Krippendorff's alpha, where each unit holds the scores from 1 to 5 that one thing was given.

    None without two raters or two different scores.
    """
    counts = np.array([np.bincount(unit, minlength=6)[1:] for unit in units if len(unit) > 1]).reshape(-1, 5)
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return None
    require_extra("ratings", "krippendorff")  # Its licence is the GPL, so it is not installed unasked.
    import krippendorff

    return float(krippendorff.alpha(value_counts=counts, level_of_measurement="ordinal"))


def ratings_chart(report: RatingReport) -> "Figure":
    """A bar chart of the mean ratings, like Figure 2 of the TOAST paper."""
    from matplotlib.figure import Figure

    systems = report.systems
    figure = Figure(figsize=(max(7, 2 + 1.5 * len(systems)), 4), dpi=150)
    axes, width = figure.subplots(), 0.8 / len(systems)
    for number, figures in enumerate(systems.values()):
        positions = [position + (number + 0.5) * width - 0.4 for position in range(len(ASPECTS))]
        axes.bar(positions, [figures[aspect].mean or 0 for aspect in ASPECTS], width * 0.92)
        for position, aspect in zip(positions, ASPECTS, strict=True):
            mean = figures[aspect].mean
            low, high = figures[aspect].interval or (mean or 0, mean or 0)
            axes.vlines(position, low, high, color="black", linewidth=1)
            axes.text(position, high + 0.04, f"{mean:.2f}" if mean else "-", ha="center", va="bottom", fontsize=8)
    axes.set_xticks(range(len(ASPECTS)), [aspect.capitalize() for aspect in ASPECTS])
    axes.set(ylim=(0, 5.4), yticks=range(1, 6), ylabel="Mean rating, with 95% interval")
    axes.set_title(f"Examples: {report.examples}. Raters: {len(report.raters)}.", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(axes.containers, list(systems), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure

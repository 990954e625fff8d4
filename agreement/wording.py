"""The words and number formats that the terminal and the report share."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ..core.intervals import Estimate
from ..core.output import plural
from ..core.store.verdicts import GateSummary, gold_shortage
from .annotators import LEAST_TO_JUDGE, AnnotatorQuality
from .calibration import LEAST_TO_ESTIMATE
from .gold import LEAST_GOLD_ITEMS, Offsets
from .merge import LEAST_TO_LEARN
from .metrics import STATISTICS, AnnotatorPair
from .models import ModelComparison
from .rounds import KINDS, DisagreementKind, Round

TextTable = tuple[list[str], list[list[str]]]
"""A header and rows."""

_NAMED = 5
_QUALITY_COLUMNS = (
    ("Items", "items", ","),
    ("Spans", "spans_per_item", ".1f"),
    ("Precision", "precision", ".0f"),
    ("Recall", "recall", ".0f"),
    ("Same edges", "same_boundaries", ".0f"),
    ("Starts", "start_shift", "+.1f"),
    ("Ends", "end_shift", "+.1f"),
    ("Seconds", "seconds", ".0f"),
    ("Drift", "drift", "+.0f"),
    ("Gold F1", "gold_f1", ".0f"),
)


def number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def with_interval(value: float | None, interval: Sequence[float] | None, style: str) -> str:
    """One figure, such as `0.343 (0.328 to 0.359)`."""
    return number(value, style) + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")


def verdict_table(summary: GateSummary) -> TextTable:
    counts = {**summary["verdicts"], "checked by one person": summary["checked"]}
    counts["incomplete"] -= summary["checked"]
    verdicts = sorted((row for row in counts.items() if row[1]), key=lambda row: -row[1])
    return ["Verdict", "Items", "Share"], [[name, f"{n:,}", f"{n / summary['items']:.1%}"] for name, n in verdicts]


def agreement_tables(summary: GateSummary) -> Iterator[TextTable]:
    """The table for all items. Then tables for blind and for prefilled items, since a prefill inflates agreement."""

    def cell(part: Mapping[str, Any], name: str) -> str:
        return with_interval(part[name], part["intervals"][name], ".1f" if "f1" in name else ".3f")

    apart = {f"{name.capitalize()} items: {part['items']:,}": part for name, part in summary["prefill"].items()}
    for title, part in {"Agreement (95% interval)": summary, **apart}.items():
        rows = [[label, cell(part, name), cell(part, f"{name}_passed")] for name, label in STATISTICS.items()]
        yield [title, "Before the gate", "After the gate"], rows


def quality_table(records: Sequence[AnnotatorQuality]) -> TextTable:
    """Every figure for each annotator, without the columns that are empty for all."""
    columns = [column for column in _QUALITY_COLUMNS if any(getattr(one, column[1]) is not None for one in records)]
    rows = [[one.annotator, *(number(getattr(one, name), style) for _, name, style in columns)] for one in records]
    return ["Annotator", *(title for title, _, _ in columns)], rows


def merge_note(summary: GateSummary) -> str:
    used = summary["merged_by"]
    if trial := summary["merge_trial"]:
        return (
            f"Spans are merged by majority: on {trial['gold_items']:,} gold items its exact F1 is "
            f"{trial['majority_f1']:.1f}, and the learned merge's {trial['learned_f1']:.1f}."
        )
    if used == "learned":
        return "Spans are merged by a model learned from these annotations."
    if used != summary["settings"]["merge"]:
        return f"Spans are merged by {used}: learning takes {LEAST_TO_LEARN} marked items with two or more annotators."
    return f"Spans are merged by {used}."


def verdict_note(summary: GateSummary) -> str:
    gate, threshold = summary["settings"]["gate"], summary["settings"]["threshold"]
    passing = f"{summary['passed']:,} of {plural(summary['items'], 'item')} pass"
    if gate != "quality":
        return f"{passing}, with {gate} above {threshold:g}."
    bar = f": those with trust above {summary['trust_bar']:g}" if summary["passed"] else ""
    return f"{passing}, for an expected exact F1 of {threshold:g}{bar}."


def gate_note(summary: GateSummary) -> str:
    """If the quality gate passes nothing, the reason."""
    if summary["gold_needed"]:
        return gold_shortage(summary)
    if summary["settings"]["gate"] == "quality" and summary["verdicts"]["fail"] and not summary["passed"]:
        return (
            "Even the most trusted items fall short. `build-dataset agreement --cost` shows what lower thresholds keep."
        )
    return ""


def cure_note(summary: GateSummary) -> str:
    cures = summary["cures"]
    if not any(cures.values()):
        return "Every item that fails is settled." if summary["verdicts"]["fail"] else "No item fails."
    return (
        f"Of the failing items that are not settled, {cures['annotator']:,} have a fair chance with one more "
        f"annotator, and {cures['adjudicator']:,} need an adjudicator."
    )


def rescue_note(summary: GateSummary) -> str:
    if not summary["rescuable"]:
        return ""
    items, bar = plural(summary["rescuable"], "failing item"), summary["rescue_bar"]
    return f"`release --rescue` adds {items} to train: those with a trust of {bar:g} or more."


def quality_note(summary: GateSummary, in_workspace: bool) -> str:
    if not (quality := summary["expected_quality"]):
        wanted = (
            f"With {LEAST_TO_ESTIMATE} or more gold or adjudicated items, the quality of a release can be estimated."
        )
        return wanted if in_workspace and summary["passed"] else ""
    counts = {"gold": quality["gold_items"], "adjudicated": quality["adjudicated_items"]}
    known = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    passed, wider = (
        with_interval(one["f1"], one["interval"], ".0f") for one in (quality["passed"], quality["with_rescued"])
    )
    rescued = f", and {wider} with the rescued ones" if quality["rescuable"] else ""
    return f"Judged by {known} items, the exact span F1 to expect is {passed} for the items that pass{rescued}."


def threshold_table(cost: dict[str, Any]) -> TextTable:
    rows = [
        [
            *(f"{row['threshold']:.2f}", f"{row['kept']:,}", f"{row['share']:.1%}"),
            *(number(row["mean_kappa"], ".3f"), number(row["mean_trust"], ".3f")),
        ]
        for row in cost["thresholds"]
    ]
    return ["Threshold", "Kept", "Share", "Mean kappa", "Mean trust"], rows


def retraining_note(records: Sequence[AnnotatorQuality]) -> str:
    def named(people: list[str]) -> str:
        return ", ".join(people[:_NAMED]) + f", and {len(people) - _NAMED:,} more" * (len(people) > _NAMED)

    if weak := [one.annotator + (f" ({one.fault})" if one.fault else "") for one in records if one.stands_out]:
        return f"Retrain {named(weak)}."
    if warned := [one.annotator for one in records if one.warnings]:
        return f"Look at the work of {named(warned)}: see the warnings."
    if not any(one.f1 is not None and one.items >= LEAST_TO_JUDGE for one in records):
        return f"It is too early to tell: nobody has {LEAST_TO_JUDGE} items that someone else marked too."
    if len(records) == 2:
        return "With two annotators, agreement cannot tell who is right. Gold items can."
    return "Nobody stands out: no score is clearly below the others'."


def has_gold(records: Sequence[AnnotatorQuality]) -> bool:
    return any(one.gold_items for one in records)


def score_table(records: Sequence[AnnotatorQuality], with_gold: bool) -> TextTable:
    def gold(one: AnnotatorQuality) -> str:
        if one.gold_items < LEAST_GOLD_ITEMS:
            return "too few" if one.gold_items else "-"
        return f"{with_interval(one.gold_score, one.gold_interval, '.0f')} on {one.gold_items:,}"

    def row(one: AnnotatorQuality) -> list[str]:
        fault = one.fault or ("marks other parts" if one.stands_out else "-")
        score = [one.annotator, with_interval(one.f1, one.interval, ".0f"), f"{one.items:,}"]
        return [*score, *[gold(one)] * with_gold, "too few items to tell" if one.items < LEAST_TO_JUDGE else fault]

    header = ["Annotator", "Score (95% interval)", "Items", *["Gold score"] * with_gold, "Typical fault"]
    return header, list(map(row, records))


def pair_table(pairs: Sequence[AnnotatorPair]) -> TextTable:
    rows = [
        [
            *(f"{pair.one}, {pair.other}", f"{pair.items:,}", number(pair.cohen_kappa, ".3f")),
            *(number(pair.exact_f1, ".1f"), number(pair.overlap_f1, ".1f")),
        ]
        for pair in pairs
    ]
    return ["Pair", "Items", "Cohen's kappa", "Exact F1", "Overlap F1"], rows


def model_table(models: Sequence[ModelComparison]) -> TextTable:
    rows = [
        [
            *(one.model, f"{one.items:,}", with_interval(one.model_f1, one.model_interval, ".1f")),
            with_interval(one.people_f1, one.people_interval, ".1f"),
            with_interval(one.difference, one.difference_interval, "+.1f"),
            *(number(one.advantage, ".2f"), number(one.winning_rate, ".2f")),
        ]
        for one in models
    ]
    return ["Model", "Items", "Its F1", "People's F1", "Difference", "Advantage", "Winning rate"], rows


def model_note(model: ModelComparison) -> str:
    if model.verdict == "too_few_items":
        more = plural(model.more_items or 0, "more item")
        return f"{model.model} cannot be judged yet: about {more}, marked by it and by two people, would tell."
    if model.verdict == "no":
        return f"{model.model} could not stand in for an annotator here."
    behind = model.difference_interval and model.difference_interval[1] < 0
    caveat = ", though only with the margin: its F1 is below people's" if behind else ""
    return f"{model.model} could stand in for one annotator here{caveat}."


def rounds_table(rounds: Sequence[Round]) -> TextTable:
    def cells(figures: Mapping[str, Estimate], sign: str) -> list[str]:
        styles = {"mean_kappa": ".2f", "pairwise_exact_f1": ".0f", "above_threshold": ".0f"}
        found = ((figures.get(name), sign + "z" + style) for name, style in styles.items())
        return [with_interval(one.value, one[1:], style) if one else "-" for one, style in found]

    rows = []
    for one in rounds:
        rows.append([f"{one.number}: {one.guidelines or 'no version'}", f"{one.items:,}", *cells(one.figures, "")])
        rows += [[f"Change, {one.number - 1} to {one.number}", "", *cells(one.changes, "+")]] * bool(one.changes)
    return ["Round", "Items", "Mean kappa", "Pairwise exact F1", "Passing kappa, %"], rows


def disagreement_table(rounds: Sequence[Round]) -> TextTable:
    """How often each kind of disagreement occurs in each round. The latest round's commonest come first."""
    rates: list[dict[DisagreementKind, float]] = [
        {found.kind: found.per_100_items for found in one.disagreements} for one in rounds
    ]
    kinds: dict[DisagreementKind, float] = {kind: rate for own in reversed(rates) for kind, rate in own.items()}
    titles = [f"Round {one.number}" for one in rounds] if len(rounds) > 1 else ["Times"]
    rows = [[KINDS[kind], *(f"{own.get(kind, 0):.0f}" for own in rates)] for kind in kinds]
    return ["Between two people, in 100 items", *titles], rows


def rounds_note(rounds: Sequence[Round]) -> str:
    latest, notes = rounds[-1], []
    if change := latest.changes.get("mean_kappa"):
        way = "better" if change.low > 0 else "worse" if change.high < 0 else None
        than = f"in round {latest.number} than in round {latest.number - 1}"
        notes.append(
            f"People agree {way} {than}."
            if way
            else f"Chance could explain the change from round {latest.number - 1} to {latest.number}."
        )
    if not latest.disagreements:
        return " ".join([*notes, "They draw the very same spans."])
    commonest = latest.disagreements[0]
    return " ".join([*notes, f"The commonest difference, at {commonest.share:.0f}%: {KINDS[commonest.kind].lower()}."])


def pieces(text: str, spans: Offsets) -> list[str]:
    """The text cut at the spans' ends, so that every second piece is a span."""
    return [text[start:end] for start, end in pairwise([0, *(end for span in spans for end in span), len(text)])]

"""Agreement, its cost and annotators' quality, as tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...agreement import wording
from ...agreement.quality.record import Quality
from ...agreement.result import Agreement
from ...core.store.verdicts import GateSummary
from ..console import show, show_table

_MOST_PAIRS = 15


def show_agreement(result: Agreement, cost: bool, annotators: bool, rounds: bool, in_workspace: bool) -> None:
    if result.items:
        _show_summary(result.summary, in_workspace)
        if cost and result.cost["by_length"]:
            _show_cost(result.summary, result.cost)
        if annotators:
            show()
            show_annotators(result.annotators, result.source.pseudonyms, in_full=True)
            _show_apart(wording.pair_table(sorted(result.pairs, key=lambda pair: -pair.items)[:_MOST_PAIRS]))
            if len(result.pairs) > _MOST_PAIRS:
                show(f"These share the most items; --json has all {len(result.pairs):,} pairs.")
        if rounds and result.rounds:
            _show_apart(wording.rounds_table(result.rounds))
            if result.rounds[-1].disagreements:
                _show_apart(wording.disagreement_table(result.rounds))
            show(f"\n{wording.rounds_note(result.rounds)}")
        elif rounds:
            show("\nNo item has the work of two people under one version of the guidelines.")
    if result.models:
        show("\nModels and people, each scored against the remaining people (character F1, 95% interval):")
        _show_apart(wording.model_table(result.models))
        show("\n" + "\n".join(map(wording.model_note, result.models)))


def _show_apart(*tables: wording.Table) -> None:
    for table in tables:
        show()
        show_table(*table)


def _show_summary(summary: GateSummary, in_workspace: bool) -> None:
    counts = {**summary["verdicts"], "checked by one person": summary["checked"]}
    counts["incomplete"] -= summary["checked"]
    verdicts = sorted((row for row in counts.items() if row[1]), key=lambda row: -row[1])
    rows = [[verdict, f"{count:,}", f"{count / summary['items']:.1%}"] for verdict, count in verdicts]
    show(wording.verdict_note(summary))
    _show_apart((["Verdict", "Items", "Share"], rows), *wording.agreement_tables(summary))
    notes = [note(summary) for note in (wording.gate_note, wording.merge_note, wording.rescue_note)]
    show("\n" + "\n".join(filter(None, [*notes, wording.quality_note(summary, in_workspace)])))
    if left_out := summary["settings"]["excluded"]:
        show(f"Excluded: {', '.join(left_out)}")


def _show_cost(summary: GateSummary, cost: dict[str, Any]) -> None:
    _show_apart(wording.threshold_table(cost))
    for title, key in (("Characters", "by_length"), ("Spans", "by_span_count")):
        rows = [[row["group"], row["items"], row["kept"], f"{row['share']:.1%}"] for row in cost[key]]
        _show_apart(([title, "Items", "Kept", "Share"], rows))
    show(f"\n{wording.cure_note(summary)}")


def show_annotators(records: Sequence[Quality], pseudonyms: Mapping[str, str], in_full: bool = False) -> None:
    """The terminal is the one place where names stand beside pseudonyms."""
    names = {pseudonym: f"{pseudonym} ({name})" for name, pseudonym in pseudonyms.items() if name != pseudonym}
    scores = wording.score_table(records, wording.has_gold(records))
    for header, rows in [wording.quality_table(records), scores] if in_full else [scores]:
        show_table(header, [(names.get(row[0], row[0]), *row[1:]) for row in rows])
        show()
    show(wording.retraining_note(records))
    for record in records:
        for warning in record.warnings:
            show(f"Warning: {names.get(record.annotator, record.annotator)} {warning}.")
    if any(record.warnings for record in records):
        show('To leave someone out, add exclude = ["NAME"] under [agreement] in the recipe, or give --exclude NAME.')

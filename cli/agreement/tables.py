"""Agreement, its cost and annotators' quality, as tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..console import show, show_table

if TYPE_CHECKING:
    from ...agreement.quality.annotator_pairs import AnnotatorPair
    from ...agreement.quality.models import ModelComparison
    from ...agreement.quality.record import Quality
    from ...agreement.rounds import Round
    from ...core.store.verdicts import GateSummary

_MOST_PAIRS = 15


def show_summary(summary: "GateSummary", in_workspace: bool) -> None:
    from ...agreement.report.wording import (
        agreement_tables,
        gate_note,
        merge_note,
        quality_note,
        rescue_note,
        verdict_note,
    )

    show(verdict_note(summary) + "\n")
    counts = {**summary["verdicts"], "checked by one person": summary["checked"]}
    counts["incomplete"] -= summary["checked"]
    verdicts = sorted((row for row in counts.items() if row[1]), key=lambda row: -row[1])
    show_table(["Verdict", "Items", "Share"], [(*row, f"{row[1] / summary['items']:.1%}") for row in verdicts])
    for table in agreement_tables(summary):
        show()
        show_table(*table)
    show()
    for note in filter(
        None, (gate_note(summary), merge_note(summary), rescue_note(summary), quality_note(summary, in_workspace))
    ):
        show(note)
    if left_out := summary["settings"]["excluded"]:
        show(f"Excluded: {', '.join(left_out)}")


def show_cost(summary: "GateSummary", cost: dict[str, Any]) -> None:
    from ...agreement.report.wording import cure_note, threshold_table

    if not cost["by_length"]:
        return
    show()
    show_table(*threshold_table(cost))
    for title, rows in (("Characters", cost["by_length"]), ("Spans", cost["by_span_count"])):
        show()
        show_table(
            [title, "Items", "Kept", "Share"],
            [(row["group"], row["items"], row["kept"], f"{row['share']:.1%}") for row in rows],
        )
    show(f"\n{cure_note(summary)}")


def show_annotators(records: "Sequence[Quality]", pseudonyms: Mapping[str, str], in_full: bool = False) -> None:
    """The terminal is the one place where names stand beside pseudonyms."""
    from ...agreement.report.wording import has_gold, quality_table, retraining_note, score_table

    names = {pseudonym: f"{pseudonym} ({name})" for name, pseudonym in pseudonyms.items() if name != pseudonym}
    for header, rows in [quality_table(records)] * in_full + [score_table(records, has_gold(records))]:
        show_table(header, [(names.get(row[0], row[0]), *row[1:]) for row in rows])
        show()
    show(retraining_note(records))
    for record in records:
        for warning in record.warnings:
            show(f"Warning: {names.get(record.annotator, record.annotator)} {warning}.")
    if any(record.warnings for record in records):
        show('To leave someone out, add exclude = ["NAME"] under [agreement] in the recipe, or give --exclude NAME.')


def show_pairs(pairs: "Sequence[AnnotatorPair]") -> None:
    from ...agreement.report.wording import number

    busiest = sorted(pairs, key=lambda pair: -pair.items)[:_MOST_PAIRS]
    show_table(
        ["Pair", "Items", "Cohen's kappa", "Exact F1", "Overlap F1"],
        [
            (
                f"{pair.one}, {pair.other}",
                pair.items,
                number(pair.cohen_kappa, ".3f"),
                number(pair.exact_f1, ".1f"),
                number(pair.overlap_f1, ".1f"),
            )
            for pair in busiest
        ],
    )
    if len(pairs) > len(busiest):
        show(f"These share the most items; --json has all {len(pairs):,} pairs.")


def show_rounds(rounds: "Sequence[Round]") -> None:
    from ...agreement.report.wording import disagreement_table, rounds_note, rounds_table

    if not rounds:
        show("No item has the work of two people under one version of the guidelines.")
        return
    show_table(*rounds_table(rounds))
    if rounds[-1].disagreements:
        show()
        show_table(*disagreement_table(rounds))
    show(f"\n{rounds_note(rounds)}")


def show_models(models: "Sequence[ModelComparison]") -> None:
    from ...agreement.report.wording import model_note, model_table

    if models:
        show("\nModels and people, each scored against the remaining people (character F1, 95% interval):\n")
        show_table(*model_table(models))
        show()
    for model in models:
        show(model_note(model))

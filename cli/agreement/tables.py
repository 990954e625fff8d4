"""Agreement, its cost and annotators' quality, as tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..console import plural, show, show_table

if TYPE_CHECKING:
    from ...agreement.quality.annotator_pairs import AnnotatorPair
    from ...agreement.quality.annotators import Quality

_MOST_COUPLES = 15


def show_summary(summary: dict[str, Any]) -> None:
    from ...agreement.report.wording import agreement_tables, merge_note

    threshold = summary["settings"]["threshold"]
    show(f"{summary['passed']:,} of {plural(summary['items'], 'item')} pass, with kappa above {threshold:g}.\n")
    verdicts = sorted((row for row in summary["verdicts"].items() if row[1]), key=lambda row: -row[1])
    show_table(["Verdict", "Items", "Share"], [(*row, f"{row[1] / summary['items']:.1%}") for row in verdicts])
    for table in agreement_tables(summary):
        show()
        show_table(*table)
    show(f"\n{merge_note(summary)}")
    if left_out := summary["settings"]["excluded"]:
        show(f"Excluded: {', '.join(left_out)}")


def show_cost(summary: dict[str, Any]) -> None:
    from ...agreement.report.wording import cure_note, number

    cost = summary["cost"]
    if not cost["by_length"]:
        return
    show()
    show_table(
        ["Threshold", "Kept", "Share", "Mean kappa"],
        [
            (f"{row['threshold']:.2f}", row["kept"], f"{row['share']:.1%}", number(row["mean_kappa"], ".3f"))
            for row in cost["thresholds"]
        ],
    )
    for title, rows in (("Characters", cost["by_length"]), ("Spans", cost["by_span_count"])):
        show()
        show_table(
            [title, "Items", "Kept", "Share"],
            [(row["group"], row["items"], row["kept"], f"{row['share']:.1%}") for row in rows],
        )
    show(f"\n{cure_note(summary)}")


def show_annotators(records: "Sequence[Quality]", pseudonyms: Mapping[str, str]) -> None:
    """The terminal is the one place where names stand beside pseudonyms."""
    from ...agreement.report.wording import quality_table

    names = {pseudonym: f"{pseudonym} ({name})" for name, pseudonym in pseudonyms.items() if name != pseudonym}
    header, rows = quality_table(records)
    show_table(header, [(names.get(row[0], row[0]), *row[1:]) for row in rows])
    for record in records:
        for warning in record.warnings:
            show(f"Warning: {names.get(record.annotator, record.annotator)} {warning}.")
    if any(record.warnings for record in records):
        show('To leave someone out, add exclude = ["NAME"] under [agreement] in the recipe, or give --exclude NAME.')


def show_couples(couples: "Sequence[AnnotatorPair]") -> None:
    from ...agreement.report.wording import number

    busiest = sorted(couples, key=lambda couple: -couple.items)[:_MOST_COUPLES]
    show_table(
        ["Pair", "Items", "Cohen's kappa", "Exact F1", "Overlap F1"],
        [
            (
                f"{couple.one}, {couple.other}",
                couple.items,
                number(couple.cohen_kappa, ".3f"),
                number(couple.exact_f1, ".1f"),
                number(couple.overlap_f1, ".1f"),
            )
            for couple in busiest
        ],
    )
    if len(couples) > len(busiest):
        show(f"These share the most items; --json has all {len(couples):,} pairs.")

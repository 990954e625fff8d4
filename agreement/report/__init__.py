"""The agreement report."""

from pathlib import Path

from ...core.privacy import public
from ...core.report import write_page
from .. import wording
from ..quality.annotators import median_score
from ..result import Agreement
from .charts import annotator_matrix, score_histogram
from .disagreements import list_items
from .overview import Overview, what_is_left


def write_report(path: Path, title: str, result: Agreement, overview: Overview) -> None:
    values = {
        "title": public(title),
        "result": result,
        "summary": result.summary,
        "wording": wording,
        "overview": overview,
        "left": what_is_left(overview),
        "median": median_score(result.annotators),
        "histogram": score_histogram(result.gate),
        "matrix": annotator_matrix(result.annotators, result.pairs),
        "listing": list_items(result.source, overview),
    }
    write_page(path, __name__, "agreement", values, {"number": wording.number})

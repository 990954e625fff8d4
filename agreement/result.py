"""What measuring agreement gives its caller."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..core.errors import SpanmillError
from ..core.records import SetAside, Verdict
from .cost import gate_cost
from .gate import Gate
from .items import COLUMNS, item_records, write_items
from .quality.annotator_pairs import AnnotatorPair, annotator_pairs
from .quality.annotators import assess, warn_of_poor_work
from .quality.expected import check_answers, merge_gold
from .quality.models import ModelComparison, compare_models
from .quality.record import Quality
from .sources import AnnotationSource, FileSource
from .summary import STATISTICS, summarise

if TYPE_CHECKING:
    import pandas as pd

Table = Literal["statistics", "items", "thresholds", "by_length", "by_span_count", "annotators", "pairs", "models"]


class Agreement:
    """How well annotators agree, and what the gate made of each item. The longer parts are worked out on first use."""

    def __init__(self, source: AnnotationSource, gate: Gate, summary: dict[str, Any], stored: bool) -> None:
        self.source = source
        self.gate = gate
        self.summary = summary
        """Every figure, under the keys of `build-dataset agreement --json`."""
        self.stored = stored
        """Whether these are the workspace's verdicts, and not a trial's or bare files'."""
        self.items: int = summary["items"]
        """How many people have annotated."""
        self.passed: int = summary["passed"]
        self.rescuable: int = summary["rescuable"]
        """How many failed, but are trusted enough for `release --rescue`."""
        self.verdicts: dict[Verdict, int] = summary["verdicts"]
        self.mean_kappa: float | None = summary["mean_kappa"]
        self.mean_trust: float | None = summary["mean_trust"]
        self.set_aside: Sequence[SetAside] = source.set_aside if isinstance(source, FileSource) else ()
        """The records of bare files that could not be read."""

    @classmethod
    def of(cls, source: AnnotationSource) -> "Agreement":
        """Measured now, and stored nowhere."""
        source.warn_of_unknown_names()
        analysis, known = source.analysis, {answer.id for answer in source.known_answers()}
        decisions = {one.id: one for one in analysis.decisions() if one.id in known} if known else {}
        checks = check_answers(source, merge_gold(source), decisions.get)
        warn_of_poor_work(source)
        return cls(source, analysis.gate, summarise(analysis.gate, source, analysis.merger.method, checks), False)

    @cached_property
    def cost(self) -> dict[str, list[dict[str, Any]]]:
        """What each threshold keeps, and the share kept by length of context and by number of spans."""
        return gate_cost(self.gate)

    @cached_property
    def annotators(self) -> list[Quality]:
        """Weakest first."""
        return assess(self.source)

    @cached_property
    def pairs(self) -> list[AnnotatorPair]:
        return annotator_pairs(self.source.analysis)

    @cached_property
    def models(self) -> list[ModelComparison]:
        """Each model against people, best first."""
        source = self.source
        return compare_models(source.read(with_models=True), source.settings.model_margin) if source.models else []

    def table(self, name: Table = "statistics") -> "pd.DataFrame":
        """One of the tables, as a DataFrame."""
        import pandas as pd

        records = {"annotators": Quality, "pairs": AnnotatorPair, "models": ModelComparison}
        if name in records:
            return pd.DataFrame(map(asdict, getattr(self, name)), columns=[one.name for one in fields(records[name])])
        if name == "items":
            return pd.DataFrame(item_records(self.source), columns=list(COLUMNS))
        if name == "statistics":
            return pd.DataFrame(self._statistics(), columns=["statistic", "items", "value", "low", "high"])
        if name not in self.cost:
            raise SpanmillError(f"No table is called {name!r}. Choose one of: {', '.join(Table.__args__)}.")
        return pd.DataFrame(self.cost[name])

    def _statistics(self) -> Iterable[tuple[Any, ...]]:
        for name in STATISTICS:
            for items, key in (("all", name), ("passed", f"{name}_passed")):
                yield name, items, self.summary[key], *(self.summary["intervals"][key] or (None, None))

    def as_json(self, cost: bool = False, annotators: bool = False) -> dict[str, Any]:
        """What `build-dataset agreement --json` prints, with or without `--cost` and `--annotators`."""
        parts = ["models", *["annotators", "pairs"] * annotators]
        lists = {name: list(map(asdict, getattr(self, name))) for name in parts}
        return self.summary | ({"cost": self.cost} if cost else {}) | lists

    def write_items(self, path: Path | str) -> None:
        """Each item's kappa, trust, verdict and merged spans: JSON Lines, or a spreadsheet if the name ends in .csv."""
        write_items(self.source, Path(path))

    def __repr__(self) -> str:
        return f"Agreement(items={self.items}, passed={self.passed}, rescuable={self.rescuable})"

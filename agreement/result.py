"""`Agreement`, the result of measuring agreement, with its tables and exports."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..core.errors import SpanmillError
from ..core.output import to_json, write_csv, writing
from ..core.privacy import public
from ..core.records import Verdict
from ..core.store.verdicts import GateSummary
from .annotators import AnnotatorQuality, assess
from .gate import Gate, gate_cost
from .metrics import STATISTICS, AnnotatorPair, annotator_pairs
from .models import ModelComparison, compare_models
from .rounds import Round, compare_rounds
from .sources import AnnotationSource
from .verdicts import trial_summary

if TYPE_CHECKING:
    import pandas as pd

TableName = Literal[
    "statistics", "items", "thresholds", "by_length", "by_span_count", "annotators", "pairs", "models", "rounds"
]

_ITEM_KEYS = ("id", "kappa", "verdict", "spans", "cure", "trust", "rescuable", "gain")
_ITEM_COLUMNS = ("id", "kappa", "verdict", "cure", "question", "spans", "context", "trust", "rescuable", "gain")


class Agreement:
    """How well annotators agree, and the gate's verdict on each item. The slower parts are computed on first use."""

    def __init__(self, source: AnnotationSource, stored: tuple[GateSummary, Gate] | None = None) -> None:
        """`stored` is a workspace's summary and gate. Without it, the source is measured now and nothing is stored."""
        summary, self.gate = stored or (trial_summary(source), source.analysis.gate)
        self.source = source
        self.summary = summary
        """Every figure, under the keys of `build-dataset agreement --json`."""
        self.stored = stored is not None
        """Whether these are the workspace's verdicts, and not a trial's or bare files'."""
        self.items: int = summary["items"]
        """The number of items that people have annotated."""
        self.passed: int = summary["passed"]
        self.rescuable: int = summary["rescuable"]
        """How many failed, but are trusted enough for `release --rescue`."""
        self.verdicts: dict[Verdict, int] = summary["verdicts"]
        self.mean_kappa: float | None = summary["mean_kappa"]
        self.mean_trust: float | None = summary["mean_trust"]
        self.set_aside = source.set_aside

    @cached_property
    def cost(self) -> dict[str, list[dict[str, Any]]]:
        """What each threshold keeps, and the share kept by length of context and by number of spans."""
        return gate_cost(self.gate)

    @cached_property
    def annotators(self) -> list[AnnotatorQuality]:
        """Each annotator's quality, weakest first."""
        return assess(self.source)

    @cached_property
    def pairs(self) -> list[AnnotatorPair]:
        return annotator_pairs(self.source.analysis.batches, self.source.settings.tags)

    @cached_property
    def models(self) -> list[ModelComparison]:
        """Each model against people, best first."""
        source = self.source
        return compare_models(source.read(with_models=True), source.settings.model_margin) if source.models else []

    @cached_property
    def rounds(self) -> list[Round]:
        """A round for each version of the guidelines, with its agreement and its commonest disagreements."""
        return compare_rounds(self.source.read(), self.source.settings, self.source.masked)

    def table(self, name: TableName = "statistics") -> "pd.DataFrame":
        """One of the tables, as a DataFrame."""
        import pandas as pd

        records = {"annotators": AnnotatorQuality, "pairs": AnnotatorPair, "models": ModelComparison}
        if name in records:
            return pd.DataFrame(map(asdict, getattr(self, name)), columns=[one.name for one in fields(records[name])])
        if name == "items":
            return pd.DataFrame(self._items(), columns=list(_ITEM_COLUMNS))
        if name == "statistics":
            rows = [
                (statistic, items, self.summary.get(key), *(self.summary["intervals"][key] or (None, None)))
                for statistic in STATISTICS
                for items, key in (("all", statistic), ("passed", f"{statistic}_passed"))
            ]
            return pd.DataFrame(rows, columns=["statistic", "items", "value", "low", "high"])
        if name == "rounds":
            rows = [
                (one.number, one.guidelines, one.items, statistic, *estimate)
                for one in self.rounds
                for statistic, estimate in one.figures.items()
            ]
            return pd.DataFrame(rows, columns=["round", "guidelines", "items", "statistic", "value", "low", "high"])
        if name not in self.cost:
            raise SpanmillError(f"No table is called {name!r}. Choose one of: {', '.join(TableName.__args__)}.")
        return pd.DataFrame(self.cost[name])

    def _items(self) -> Iterator[dict[str, Any]]:
        for decision, stored in zip(self.source.analysis.decisions(), self.source.items(), strict=True):
            item = public(stored, self.source.masked)
            spans = [
                {"start": start, "end": end, "text": item.context[start:end], "confidence": confidence}
                for (start, end), confidence in zip(decision.spans, decision.confidences, strict=True)
            ]
            texts = {"id": item.id, "question": item.question, "context": item.context}
            yield decision._asdict() | texts | {"spans": spans}

    def as_json(self, cost: bool = False, annotators: bool = False, rounds: bool = False) -> dict[str, Any]:
        """What `build-dataset agreement --json` prints, with or without `--cost`, `--annotators` and `--rounds`."""
        parts = ["models", *["annotators", "pairs"] * annotators]
        lists = {name: list(map(asdict, getattr(self, name))) for name in parts}
        lists |= {"rounds": [one.as_json() for one in self.rounds]} if rounds else {}
        return {**self.summary, **({"cost": self.cost} if cost else {}), **lists}

    def write_items(self, path: Path | str) -> None:
        """Each item's kappa, trust, verdict and merged spans: JSON Lines, or a spreadsheet if the name ends in .csv."""
        if Path(path).suffix.lower() == ".csv":
            flat = (item | {"spans": "\n".join(span["text"] for span in item["spans"])} for item in self._items())
            write_csv(Path(path), _ITEM_COLUMNS, ([item[column] for column in _ITEM_COLUMNS] for item in flat))
        else:
            with writing(Path(path)) as file:
                file.writelines(to_json({key: item[key] for key in _ITEM_KEYS}) + "\n" for item in self._items())

    def __repr__(self) -> str:
        return f"Agreement(items={self.items}, passed={self.passed}, rescuable={self.rescuable})"

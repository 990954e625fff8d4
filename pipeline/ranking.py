"""The calls that let a trained reader order the items to annotate, and find doubtful labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..baselines.hardware import Hardware, require_training
from ..core.errors import SpanmillError
from ..core.output import to_json, writing
from ..core.progress import Progress, ProgressBars
from ..core.records import Suggestion
from ..core.store.suggestions import refer_most_doubted, replace_suggestions
from ..core.workspace import Workspace
from ..dataset.release.examples import checkable_examples
from .language_models import as_examples, waiting_items
from .session import Session

if TYPE_CHECKING:
    import pandas as pd

    from ..baselines.datasets import Data
    from ..baselines.label_errors import Suspect

Measure = Literal["multi-span", "uncertainty"]
GroupBy = Literal["question", "context"]
_SECONDS_FOR_THE_WRITER = 600  # A long wait for the lock is better than losing the model's finished work.


@dataclass(frozen=True)
class RankedItems:
    by: str
    items: list[Suggestion]
    """Each waiting item with its priority as `score`, and the model's spans, the most urgent first."""

    def as_json(self) -> dict[str, Any]:
        rows = [
            {"id": one.item.id, "priority": one.score, "spans": [span.as_json() for span in one.spans]}
            for one in self.items
        ]
        return {"by": self.by, "items": rows}

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.as_json()["items"])


@dataclass(frozen=True)
class RankedLabels:
    suspects: "list[Suspect]"
    """Each example with its doubt and the model's spans, the most doubted first."""
    folds: int
    out: Path
    tagger_f1: float
    """The taggers' exact span F1 on the held-out folds, in per cent."""
    sent: int = 0
    """How many were marked for adjudication."""

    def as_json(self) -> dict[str, Any]:
        counts = {"examples": len(self.suspects), "folds": self.folds, "sent": self.sent}
        return counts | {"out": str(self.out), "tagger_f1": self.tagger_f1}

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each example, as in the file `out`."""
        import pandas as pd

        return pd.DataFrame([suspect.as_json() for suspect in self.suspects])


def rank_items(
    session: Session, model: Path | str, by: Measure = "multi-span", *, hardware: Hardware | None = None
) -> RankedItems:
    """Put the items that await annotation in a trained reader's order, and note its spans for prefill."""
    require_training()
    if by not in ("multi-span", "uncertainty"):
        raise SpanmillError(f"Items cannot be ranked by {by!r}. Choose multi-span or uncertainty.")
    with session.writing(through="selection") as workspace:
        waiting = list(as_examples(workspace, waiting_items(workspace)))
    if not waiting:
        raise SpanmillError("No item awaits annotation. Import or crawl more, then run `build-dataset select`.")

    from ..baselines import ranking

    ranked = ranking.rank_items(Path(model), waiting, by, hardware or Hardware(), session.progress)
    with Workspace(session.workspace.root, write=True, wait=_SECONDS_FOR_THE_WRITER) as workspace:
        replace_suggestions(workspace, "queue", ranked)
    return RankedItems(by, ranked)


def rank_released_labels(
    session: Session,
    *,
    send: int = 0,
    out: Path | str | None = None,
    group_by: Sequence[GroupBy] | None = None,
    **options: Any,
) -> RankedLabels:
    """Rank the released examples as the function `rank_labels` does, and mark the first `send` for adjudication."""
    with session.writing() as workspace:
        examples, shared = checkable_examples(workspace), group_by or workspace.recipe.release.group_by
    if not examples:
        raise SpanmillError("There are no released labels to check. Run `build-dataset release 1.0`, or name a FILE.")
    out = out or session.workspace.runs / "suspects.jsonl"
    ranked = rank_labels(examples, out=out, group_by=shared, progress=session.progress, **options)
    doubts = (
        Suggestion(example.item, spans, doubt.size, "cross-validation") for example, doubt, spans in ranked.suspects
    )
    with Workspace(session.workspace.root, write=True, wait=_SECONDS_FOR_THE_WRITER) as workspace:
        replace_suggestions(workspace, "doubt", doubts)
        return replace(ranked, sent=refer_most_doubted(workspace, send))


def rank_labels(
    data: "Data",
    *,
    out: Path | str = "runs/suspects.jsonl",
    folds: int = 5,
    group_by: Sequence[GroupBy] | None = None,
    model: str = "tase",
    preset: str = "quick",
    hardware: Hardware | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> RankedLabels:
    """Rank examples by how likely their labels are wrong, by cross-validation. The same call resumes.

    Examples that share a question or a context stay in one fold; `group_by` names just one of the two. `settings` are
    as in `train`.
    """
    from ..baselines.datasets import read_dataset
    from ..baselines.settings import Settings

    require_training()
    chosen, out, progress = Settings.preset(preset, model, **settings), Path(out), progress or ProgressBars()
    if out.is_dir() or (isinstance(data, Path | str) and out.resolve() == Path(data).resolve()):
        raise SpanmillError(f"--out would replace {out}. Choose another name.")
    examples = read_dataset(data, progress, encoding)

    from ..baselines.label_errors import assign_folds, cross_validate, held_out_f1, rank_suspects
    from ..dataset.copies.leak_groups import leak_groups

    dealt = assign_folds(leak_groups(examples, group_by or ("question", "context")), folds, chosen.seed)
    taggings = cross_validate(examples, dealt, out.parent / "folds", chosen, hardware or Hardware(), progress)
    ranked = rank_suspects(taggings)
    f1 = held_out_f1(ranked, chosen, folds)
    with writing(out) as file:
        file.writelines(to_json(suspect.as_json()) + "\n" for suspect in ranked)
    return RankedLabels(ranked, folds, out, f1)

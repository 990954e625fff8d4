"""`generate`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...baselines.hardware import Hardware, require_training
from ...baselines.liquid.settings import LiquidSettings
from ...core.errors import SpanmillError
from ...core.output import to_json, writing
from ...core.progress import Progress, ProgressBars
from ...core.records import Example, SetAside
from ...core.text import main_language
from ...dataset.formats import write_examples
from .datasets import warn_of

if TYPE_CHECKING:
    import pandas as pd

    from ...baselines.liquid.generation import Outcome
    from ...baselines.liquid.method import Models

_FORMATS = {".jsonl": "jsonl", ".json": "spanmill", ".parquet": "parquet"}


@dataclass(frozen=True)
class Generated:
    out: Path
    outcomes: "list[Outcome]"
    """For each passage that could be read, its examples or else a reason."""
    set_aside: list[SetAside]
    settings: LiquidSettings

    @property
    def examples(self) -> list[Example]:
        return [example for outcome in self.outcomes for example in outcome.examples]

    @property
    def passages(self) -> int:
        return len(self.outcomes) + len(self.set_aside)

    @property
    def dropped(self) -> Counter[str]:
        return Counter(record.reason for record in (*self.outcomes, *self.set_aside) if record.reason)

    @property
    def kept(self) -> int:
        return self.passages - self.dropped.total()

    @property
    def outcomes_file(self) -> Path:
        return _beside(self.out, "passages.jsonl")

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each passage, as in `outcomes_file`."""
        import pandas as pd

        return pd.DataFrame(_rows(self))

    def as_json(self) -> dict[str, Any]:
        counts = {"passages": self.passages, "kept": self.kept, "dropped": self.dropped, "examples": len(self.examples)}
        return counts | {"settings": asdict(self.settings)}


def generate(
    *paths: Path | str,
    out: Path | str = "generated.jsonl",
    hold_out: Sequence[Path | str] = (),
    limit: int | None = None,
    batch_size: int = 16,
    text_key: str | None = None,
    hardware: Hardware | None = None,
    workspace: Path | str = ".",
    encoding: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Generated:
    """Write list questions for the passages in these files or, with none, for the workspace's items, by LIQUID.

    No valid or test context is used: neither the workspace's, nor those of `hold_out` or of a release that the passages
    are in. `settings` are those of `LiquidSettings`, such as `question_model`. The same call resumes after a stop.
    """
    from ...baselines.liquid.generation import Journal, draft_missing, outcomes
    from ...baselines.liquid.passages import objections
    from ...dataset.copies.near_copies import LINKED_CONTEXTS, copy_groups
    from .passages import gather

    require_training()
    chosen, out, progress = LiquidSettings(**settings), Path(out), progress or ProgressBars()
    _check_out(out)
    avoided = [hold_out] if isinstance(hold_out, Path | str) else hold_out
    found = gather([*map(Path, paths)], [*map(Path, avoided)], Path(workspace), text_key, encoding, progress)
    warn_of(found.set_aside, progress)
    if not found.passages:
        raise SpanmillError("There are no passages. Name files that hold some, or a workspace that has items.")
    chosen = chosen.for_language(main_language([passage.text for passage in found.passages]))
    reasons = objections(found.passages, found.held_out, partial(copy_groups, likeness=LINKED_CONTEXTS), limit)
    fit = [passage.text for passage, reason in zip(found.passages, reasons, strict=True) if not reason]
    with closing(Journal(_beside(out, "journal"), chosen)) as journal:
        draft_missing(fit, journal, partial(_load, chosen, hardware or Hardware()), chosen, batch_size, progress)
        result = Generated(out, list(outcomes(found.passages, reasons, journal)), found.set_aside, chosen)
    write_examples(result.examples, out, _FORMATS[out.suffix.lower()])
    with writing(result.outcomes_file) as file:
        file.writelines(to_json(row) + "\n" for row in _rows(result))
    return result


def _rows(result: Generated) -> list[dict[str, Any]]:
    rows = [(each.passage, each.reason, [example.id for example in each.examples]) for each in result.outcomes]
    return [
        {"source": origin.source, "record": origin.record, "reason": reason, "examples": ids}
        for origin, reason, ids in [*rows, *((record, record.reason, []) for record in result.set_aside)]
    ]


def _beside(out: Path, kind: str) -> Path:
    return out.with_name(f"{out.stem}.{kind}")


def _check_out(out: Path) -> None:
    if out.suffix.lower() not in _FORMATS or out.is_dir():
        raise SpanmillError(f"--out {out}: give a file's name that ends in {', '.join(_FORMATS)}.")
    if out.exists() and not _beside(out, "journal").exists():
        raise SpanmillError(f"{out} exists, and has no journal to show that it was generated. Choose another --out.")


def _load(settings: LiquidSettings, hardware: Hardware) -> "Models":
    from ...baselines.liquid.models import load_models

    return load_models(settings, hardware)

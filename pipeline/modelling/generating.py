"""`generate`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...baselines.hardware import Hardware, require_training
from ...baselines.liquid.generation import Journal, Outcome, generate_from
from ...baselines.liquid.method import LiquidSettings, Models
from ...baselines.liquid.passages import Passage, read_passages, skip_reasons
from ...core.errors import SpanmillError
from ...core.files import InputFile, expand
from ...core.output import to_json, writing
from ...core.privacy import public
from ...core.progress import Progress, ProgressBars
from ...core.records import Example, SetAside
from ...core.store.lookup import held_out_items, usable_items
from ...core.text import main_language
from ...core.workspace import RECIPE_FILE, Workspace
from ...dataset.formats import read_examples, recognises, write_examples
from ...dataset.manifest import MANIFEST_FILE
from .datasets import read_dataset, read_splits

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {".jsonl": "jsonl", ".json": "spanmill", ".parquet": "parquet"}


@dataclass(frozen=True)
class Generated:
    out: Path
    outcomes: list[Outcome]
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
    require_training()
    chosen, out, progress = LiquidSettings(**settings), Path(out), progress or ProgressBars()
    _check_out(out)
    avoided = [*map(Path, [hold_out] if isinstance(hold_out, Path | str) else hold_out)]
    entries, held_out = _gather([*map(Path, paths)], avoided, Path(workspace), text_key, encoding, progress)
    progress.warn_of(set_aside := [entry for entry in entries if isinstance(entry, SetAside)])
    if not (passages := [entry for entry in entries if isinstance(entry, Passage)]):
        raise SpanmillError("There are no passages. Name files that hold some, or a workspace that has items.")
    chosen = chosen.for_language(main_language([passage.text for passage in passages]))
    reasons, load = skip_reasons(passages, held_out, limit), partial(_load, chosen, hardware or Hardware())
    with closing(Journal(_beside(out, "journal"), chosen)) as journal:
        result = Generated(
            out, generate_from(passages, reasons, journal, load, batch_size, progress), set_aside, chosen
        )
    write_examples(result.examples, out, _FORMATS[out.suffix.lower()])
    with writing(result.outcomes_file) as file:
        file.writelines(to_json(row) + "\n" for row in _rows(result))
    return result


def _gather(
    paths: Sequence[Path],
    hold_out: Sequence[Path],
    root: Path,
    key: str | None,
    encoding: str | None,
    progress: Progress,
) -> tuple[list[Passage | SetAside], list[str]]:
    """The passages of these paths or, with none, of the workspace; and the contexts to keep away from.

    Those are the ones that were named, and the valid and test contexts of every release in sight: the workspace's,
    and one that a path is or lies in.
    """
    entries, held_out = list[Passage | SetAside](), list[str]()
    if not paths or root != Path() or (root / RECIPE_FILE).exists():
        with Workspace(root) as workspace, workspace.snapshot():
            masked = workspace.recipe.privacy.mask  # As a release is, since the generated file leaves the workspace.
            held_out += (public(item, masked).context for item in held_out_items(workspace))
            if not paths:
                entries += (Passage.of(public(item, masked), "workspace") for item in usable_items(workspace))
    releases = {folder for path in paths for folder in (path, *path.resolve().parents[:2]) if _is_release(folder)}
    for path in [*hold_out, *releases]:
        held_out += (example.context for example in _held_out(path, encoding, progress))
    for path in expand(path / "train.json" if path in releases else path for path in paths):
        file = InputFile(path, encoding)
        if key or not recognises(file):
            entries += read_passages(file, key)
        else:
            examples = read_examples(file, progress, unlabelled=True)
            entries += (one if isinstance(one, SetAside) else Passage.of(one.item, file.name) for one in examples)
    return entries, held_out


def _is_release(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file() and (folder / "train.json").is_file()


def _held_out(path: Path, encoding: str | None, progress: Progress) -> list[Example]:
    if not path.is_dir():
        return read_dataset(path, progress, encoding, unlabelled=True)
    splits = read_splits(path, progress, encoding, ("valid", "test"))
    if not (any(splits.values()) or _is_release(path)):
        raise SpanmillError(f"{path} has no valid.json or test.json. Give --hold-out a release, or the files.")
    return splits["valid"] + splits["test"]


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


def _load(settings: LiquidSettings, hardware: Hardware) -> Models:
    from ...baselines.liquid.models import load_models

    return load_models(settings, hardware)

"""`benchmark`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...baselines.hardware import Hardware, is_main_process, require_training
from ...baselines.settings import MODELS, Settings
from ...core.progress import Progress
from ...dataset.manifest import MANIFEST_FILE, read_manifest
from ...dataset.soundness import Finding
from ..language_models import language_model, shots_of
from .datasets import Data, main_process_progress, read_first, read_splits

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MODELS = ("tase", "toast", "toast:decoding=joint", "listreader", "sieve")


@dataclass(frozen=True)
class Benchmark:
    results: dict[str, Any]
    """All of it, as results.json holds it."""
    folder: Path
    files: list[str]
    """The tables and pictures in that folder."""
    card: Path | None
    """The release's README, if the table and the findings went into it."""

    @property
    def findings(self) -> list[Finding]:
        """The verdict: whether layout gives the answers away, whether the question matters, and so on."""
        return [Finding.model_validate(finding) for finding in self.results["findings"]]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each system, with each F1 and the ends of its 95% interval."""
        import pandas as pd

        def cells(row: dict[str, Any]) -> dict[str, Any]:
            return {"kind": row["kind"]} | {
                metric + part: value
                for metric, score in row["scores"].items()
                for part, value in zip(("", "_low", "_high"), (score["mean"], *score.get("interval", ())), strict=False)
            }

        return pd.DataFrame.from_dict({row["name"]: cells(row) for row in self.results["rows"]}, orient="index")

    @property
    def gaps(self) -> "pd.DataFrame":
        """A row for each pair of systems, with the gap in exact F1 and its paired 95% interval."""
        import pandas as pd

        rows = [
            (gap["system"], gap["against"], gap["exact_match_f1"], *gap["interval"]) for gap in self.results["gaps"]
        ]
        return pd.DataFrame(rows, columns=["system", "against", "gap", "low", "high"])


def benchmark(
    dataset: Path | str,
    models: Sequence[str] | str = DEFAULT_MODELS,
    *,
    seeds: int = 3,
    out: Path | str | None = None,
    first: Sequence[Data] = (),
    blind: bool = True,
    swap: bool = True,
    curve: bool = False,
    sweep: int | None = None,
    card: bool = True,
    preset: str = "quick",
    hardware: Hardware | None = None,
    workspace: Path | str = ".",
    encoding: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Benchmark:
    """Compare readers at equal budget, and judge whether the dataset is a sound benchmark. The same call resumes.

    `dataset` is a release, or any folder with train, valid and test files. A model is a name, perhaps with settings of
    its own, such as `listreader:without=graph`; or `all`; or `llm` or `llm:shots=4`, from `workspace`'s recipe.
    The first reader is also trained with no question (`blind`), given other examples' questions (`swap`) and trained
    on less data (`curve`). `sweep` tries ListReader with up to so many interaction layers. The rest is as in `train`.
    """
    from ...baselines.benchmark import runs
    from ...baselines.benchmark.plan import Plan
    from ...baselines.benchmark.systems import ExternalSystem

    dataset, progress, names = Path(dataset), main_process_progress(progress), _names(models)
    shots = {name: count for name in names if (count := shots_of(name)) is not None}
    budget = Settings.preset(preset, "tase", **{"choose_by": "f1"} | settings)
    readers = [name for name in names if name not in shots]
    plan = Plan(budget, readers, seeds, blind, swap, curve, range(sweep + 1) if sweep else ())
    if readers or sweep:
        require_training()
    splits = read_splits(dataset, progress, encoding)
    manifest = read_manifest(dataset) if (dataset / MANIFEST_FILE).exists() else {}
    runs.check_splits(splits, plan)
    others = read_first(first, splits, progress, encoding)
    llms = [language_model(workspace, splits["train"], count, progress) for count in shots.values()]
    folder = Path(out or Path("runs", f"benchmark-{dataset.resolve().name}"))
    external = []
    for llm in llms:
        found = llm.predict(splits["test"])
        figures = {"unplaced_quotes": found.unplaced_share, "unread_replies": len(found.set_aside)}
        external.append(
            ExternalSystem(llm.name, "language model", found.for_scoring(splits["test"]), figures, found.note)
        )
    results = runs.benchmark(
        splits, folder, plan, first=others, external=external, manifest=manifest, hardware=hardware, progress=progress
    )
    if not is_main_process():
        return Benchmark(results, folder, [], None)

    from ...baselines.benchmark.plots import write_plots
    from ...baselines.benchmark.tables import write_tables
    from ...dataset.release.card.files import add_scores

    files = [*write_tables(results, folder), *write_plots(results, folder)]
    if card and manifest:
        add_scores(dataset, results)
    return Benchmark(results, folder, files, dataset / "README.md" if card and manifest else None)


def _names(models: Sequence[str] | str) -> list[str]:
    names = (name.strip().lower() for name in (models.split(",") if isinstance(models, str) else models))
    return list(dict.fromkeys(model for name in names if name for model in (MODELS if name == "all" else [name])))

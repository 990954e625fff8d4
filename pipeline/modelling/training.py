"""`train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...baselines.hardware import Hardware, require_training
from ...baselines.settings import Settings
from ...core.errors import SpanmillError
from ...core.progress import Progress
from .datasets import Data, main_process_progress, read_dataset, read_first, read_training

if TYPE_CHECKING:
    import pandas as pd

    from ...baselines.model_folder import TrainingRun


@dataclass(frozen=True)
class Trained:
    folder: Path
    """The model, for `predict`."""
    run: "TrainingRun"
    """Its settings, each epoch's figures, and the epoch that was kept."""

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each epoch."""
        import pandas as pd

        epochs = pd.RangeIndex(1, len(self.run.epochs) + 1, name="epoch")
        return pd.DataFrame([epoch.model_dump() for epoch in self.run.epochs], index=epochs)


def train(
    data: Data,
    model: str = "toast",
    *,
    out: Path | str | None = None,
    valid: Data | None = None,
    first: Sequence[Data] = (),
    preset: str = "quick",
    hardware: Hardware | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Trained:
    """Train a reader into `out`, which is runs/MODEL by default. The same call resumes after a stop.

    `data` may also be a release's folder, whose valid split then chooses the epoch. The datasets in `first` are
    trained on before it, in turn. `settings` change the preset's, as in `epochs=4` or `encoder="my-encoder"`.
    """
    require_training()
    chosen, progress = Settings.preset(preset, model, **settings), main_process_progress(progress)
    if chosen.start_from and settings.keys() & {"encoder", "layers"}:
        raise SpanmillError("A model given with --from brings its own encoder. Leave out --encoder and --layers.")
    splits = read_training(data, progress, encoding, *["valid"] * (valid is None), *["test"] * bool(first))
    if valid is not None:
        splits["valid"] = read_dataset(valid, progress, encoding)
    others = read_first(first, splits, progress, encoding)

    from ...baselines.train import loop  # torch takes seconds, so only once the input is known to be sound.

    folder = Path(out or Path("runs", chosen.model))
    run = loop.train(
        splits["train"], folder, chosen, valid=splits["valid"], first=others, hardware=hardware, progress=progress
    )
    return Trained(folder, run)

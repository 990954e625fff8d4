"""Training, running and comparing readers, and generating examples for them. None of this needs a workspace.

Each function takes files or examples. It draws bars in a terminal or a notebook, unless `progress` is given.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..baselines import liquid, scoring
from ..baselines.datasets import Data, read_dataset, read_first, read_splits
from ..baselines.hardware import Hardware, is_main_process, require_training
from ..baselines.liquid.method import LiquidSettings
from ..baselines.liquid.passages import InputText, read_passages, with_reasons
from ..baselines.predictions import Predicted, Prediction, Predictions, read_predictions, write_predictions
from ..baselines.settings import MODELS, Settings
from ..core.errors import BadRecord, SpanmillError
from ..core.files import InputFile, expand
from ..core.privacy import public
from ..core.progress import SILENT, Progress, ProgressBars
from ..core.records import Example, Item, SetAside
from ..core.store.items import held_out_items, usable_items
from ..core.text import main_language
from ..core.workspace import RECIPE_FILE, Workspace
from ..dataset.manifest import MANIFEST_FILE, read_manifest
from .language_models import language_model, shots_of

if TYPE_CHECKING:
    import pandas as pd

    from ..baselines.benchmark.report import Benchmark
    from ..baselines.model_folder import TrainingRun

DEFAULT_MODELS = ("tase", "toast", "toast:decoding=joint", "listreader", "sieve")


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
    chosen, progress = Settings.preset(preset, model, **settings), _main_process_progress(progress)
    if chosen.start_from and settings.keys() & {"encoder", "layers"}:
        raise SpanmillError("A model given with --from brings its own encoder. Leave out --encoder and --layers.")
    splits = read_splits(data, ["train", *["valid"] * (valid is None), *["test"] * bool(first)], progress, encoding)
    if valid is not None:
        splits["valid"] = read_dataset(valid, progress, encoding)
    others = read_first(first, splits, progress, encoding)

    from ..baselines import training  # torch takes seconds, so only once the input is known to be sound.

    folder = Path(out or Path("runs", chosen.model))
    run = training.train(
        splits["train"], folder, chosen, valid=splits["valid"], first=others, hardware=hardware, progress=progress
    )
    return Trained(folder, run)


def predict(
    model: Path | str,
    data: Data,
    *,
    only: str | None = None,
    strict: bool = False,
    out: Path | str | None = None,
    heat_map: Path | str | None = None,
    decoding: str | None = None,
    hardware: Hardware | None = None,
    workspace: Path | str = ".",
    shots_from: Data = (),
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Predicted:
    """Answer each example, labelled or not, or `only` the one with that id. `out` is a file for the predictions.

    `model` is the folder that `train` wrote. `llm` is the language model of `workspace`'s recipe, and `llm:shots=4`
    shows it four examples of `shots_from`. With `strict`, an example that cannot be answered is an error.
    `heat_map` is a picture of how likely a ListReader finds each sentence to hold an answer, after each layer.
    """
    progress, name = progress or ProgressBars(), data if isinstance(data, Path | str) else "The data"
    if out and Path(out).resolve() == Path(name).resolve():
        raise SpanmillError(f"--out would replace the examples in {name}. Choose another name.")
    examples = [one for one in read_dataset(data, progress, encoding, unlabelled=True) if only in (None, one.id)]
    if not examples:
        raise SpanmillError(f"{name} holds no example{f' with the id {only}' if only else ''}. Check the file.")
    if heat_map and len(examples) != 1:
        raise SpanmillError("A heat map shows one example. Choose it with --id.")
    if heat_map or Path(model).is_dir() or (shots := shots_of(str(model))) is None:
        require_training()
        from ..baselines.predictor import Predictor

        predictor = Predictor.load(model, decoding=decoding and decoding.lower(), hardware=hardware)
        try:
            if heat_map:
                from ..baselines.heat_map import draw_heat_map

                draw_heat_map(predictor, examples[0], Path(heat_map))
            strictly = ((one.id, predictor.answer(one.question, one.context)) for one in examples)
            result = Predicted(examples, list(strictly if strict else predictor.predict(examples, progress)))
        except BadRecord as error:
            raise SpanmillError(f"This cannot be answered: {error}.") from error
    else:
        if shots and not shots_from:
            raise SpanmillError(f"{model} needs examples to show the model. Name a release or a file with --examples.")
        shown = read_splits(shots_from, ["train"], progress, encoding)["train"]
        result = language_model(workspace, shown, shots, progress).predict(examples)
        if strict and result.set_aside:
            raise SpanmillError(f"This was not answered: {result.set_aside[0].message}")
        progress.warn_of(result.set_aside)
    if out:
        write_predictions(result.answers, Path(out))
    return result


def evaluate(
    gold: Data,
    predicted: Path | str | Predicted | Predictions,
    *,
    mode: str = "auto",
    partial: bool = False,
    resamples: int = 1000,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> scoring.Evaluation:
    """Score predictions against gold examples. With `partial`, a missing prediction counts as no answer."""
    progress = progress or ProgressBars()
    examples = read_dataset(gold, progress, encoding)
    if isinstance(predicted, Path | str):
        predicted, unsound = read_predictions(InputFile(Path(predicted), encoding), examples)
        progress.warn_of(unsound)
    elif isinstance(predicted, Predicted):
        predicted = predicted.predictions
    ids = [example.id for example in examples]
    if partial and (mismatch := scoring.describe_mismatch(ids, predicted)):
        progress.warn(mismatch)
        predicted = {id: predicted.get(id, Prediction()) for id in ids}
    return scoring.evaluate(examples, predicted, mode=mode.lower(), resamples=resamples)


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
) -> "Benchmark":
    """Compare readers at equal budget, and judge whether the dataset is a sound benchmark. The same call resumes.

    `dataset` is a release, or any folder with train, valid and test files. A model is a name, perhaps with settings of
    its own, such as `listreader:without=graph`; or `all`; or `llm` or `llm:shots=4`, from `workspace`'s recipe.
    The first reader is also trained with no question (`blind`), given other examples' questions (`swap`) and trained
    on less data (`curve`). `sweep` tries ListReader with up to so many interaction layers. The rest is as in `train`.
    """
    from ..baselines.benchmark import compare
    from ..baselines.benchmark.experiment import Experiment

    dataset, progress = Path(dataset), _main_process_progress(progress)
    given = (name.strip().lower() for name in (models.split(",") if isinstance(models, str) else models))
    shots = {model: shots_of(model) for name in given if name for model in (MODELS if name == "all" else [name])}
    budget = Settings.preset(preset, "tase", **{"choose_by": "f1"} | settings)
    if not dataset.is_dir():
        raise SpanmillError(f"{dataset} is not a folder. Name a release's, such as releases/1.0.")
    if (readers := [model for model, count in shots.items() if count is None]) or sweep:
        require_training()
    splits = read_splits(dataset, ["train", "valid", "test"], progress, encoding)
    manifest = read_manifest(dataset) if (dataset / MANIFEST_FILE).exists() else {}
    folder = Path(out or Path("runs", f"benchmark-{dataset.resolve().name}"))
    experiment = Experiment(
        splits, folder, budget, readers, seeds, blind, swap, curve, sweep, hardware or Hardware(), progress
    )
    experiment.first = read_first(first, splits, progress, encoding)
    llms = [language_model(workspace, splits["train"], n, progress) for n in shots.values() if n is not None]
    results = compare(experiment, {llm.name: llm.predict(splits["test"]) for llm in llms}, manifest)

    from ..baselines.benchmark.report import Benchmark, write_report
    from ..dataset.release.card import add_scores

    files = write_report(results, folder) if is_main_process() else []
    if has_card := card and manifest and files:
        add_scores(dataset, results)
    return Benchmark(results, folder, files, dataset / "README.md" if has_card else None)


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
) -> liquid.Generated:
    """Write list questions for the passages in these files or, with none, for the workspace's items, by LIQUID.

    No valid or test context is used: neither the workspace's, nor those of `hold_out` or of a release that the passages
    are in. `settings` are those of `LiquidSettings`, such as `question_model`. The same call resumes after a stop.
    """
    require_training()
    chosen, out, progress = LiquidSettings(**settings), Path(out), progress or ProgressBars()
    liquid.check_out(out)
    entries: list[InputText | SetAside] = []
    held_out: list[Item | Example] = []
    if not paths or Path(workspace) != Path() or Path(RECIPE_FILE).exists():
        with Workspace(workspace) as opened, opened.snapshot():
            masked = opened.recipe.privacy.mask  # As a release is, since the generated file leaves the workspace.
            held_out += (public(item, masked) for item in held_out_items(opened))
            if not paths:
                entries += (InputText("workspace", f"id {it.id}", public(it, masked)) for it in usable_items(opened))
    releases = _releases([*map(Path, paths)])
    for path in [*map(Path, [hold_out] if isinstance(hold_out, Path | str) else hold_out), *releases]:
        held_out += _held_out(path, progress, encoding)
    for path in expand(path / "train.json" if path in releases else path for path in map(Path, paths)):
        entries += read_passages(InputFile(path, encoding), text_key, progress)
    progress.warn_of(unread := [entry for entry in entries if isinstance(entry, SetAside)])
    if not (passages := [entry for entry in entries if isinstance(entry, InputText)]):
        raise SpanmillError("There are no passages. Name files that hold some, or a workspace that has items.")
    chosen = chosen.for_language(main_language([passage.text for passage in passages]))
    passages = with_reasons(passages, [one.context for one in held_out], limit)
    passages += (InputText(one.source, one.record, reason=one.reason) for one in unread)
    return liquid.generate(passages, out, chosen, batch_size, hardware or Hardware(), progress)


def _releases(paths: Sequence[Path]) -> set[Path]:
    """The release folders that these paths are, or are inside."""
    folders = (folder for path in paths for folder in (path, *path.resolve().parents[:2]))
    return {folder for folder in folders if (folder / MANIFEST_FILE).is_file() and (folder / "train.json").is_file()}


def _held_out(path: Path, progress: Progress, encoding: str | None) -> list[Example]:
    if not path.is_dir():
        return read_dataset(path, progress, encoding, unlabelled=True)
    valid, test = read_splits(path, ["valid", "test"], progress, encoding).values()
    if not (valid or test or path in _releases([path])):
        raise SpanmillError(f"{path} has no valid.json or test.json. Give --hold-out a release, or the files.")
    return valid + test


def _main_process_progress(progress: Progress | None) -> Progress:
    """The progress to report to. Under `accelerate launch`, all processes but the first are silent."""
    return (progress or ProgressBars()) if is_main_process() else SILENT

"""`build-dataset benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import say, show, show_json, show_table
from ..options import EncodingOption, JsonOption
from . import train


def command(
    release: Annotated[Path, typer.Argument(metavar="RELEASE", help="A folder with train, valid and test files.")],
    models: Annotated[
        str,
        typer.Option(metavar="NAMES", help="With commas, or all. One may have settings: listreader:without=graph."),
    ] = "tase,toast,toast:decoding=joint,listreader",
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Runs of each model.")] = 3,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For runs and tables.  [default: runs/benchmark-RELEASE]")
    ] = None,
    blind: Annotated[bool, typer.Option(help="Also train a tagger that never sees the question.")] = True,
    sweep: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=64, help="Also try ListReader with 0 to N interaction layers.")
    ] = None,
    card: Annotated[bool, typer.Option(help="Put the table into the release's card.")] = True,
    preset: train.PresetOption = "quick",
    encoder: train.EncoderOption = None,
    layers: train.LayersOption = None,
    epochs: train.EpochsOption = None,
    batch_size: train.BatchSizeOption = None,
    rate: train.RateOption = None,
    changes: train.SetOption = None,
    device: train.DeviceOption = "auto",
    precision: train.PrecisionOption = "auto",
    max_tokens: train.MaxTokensOption = 4096,
    gradient_checkpointing: train.CheckpointingOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare readers on a release at equal budget. The same command resumes."""
    from ...baselines.benchmark.tables import tables, write_tables
    from ...baselines.settings import MODELS, Settings
    from ...dataset.answer_types import answer_type
    from ...dataset.manifest import MANIFEST_FILE, read_manifest

    train.require_training()
    flags = train.given(changes, encoder=encoder, layers=layers, epochs=epochs, batch_size=batch_size, rate=rate)
    budget = Settings.preset(preset, "tase", **{"choose_by": "f1"} | flags)
    names = [name.strip().lower() for name in models.split(",") if name.strip()]
    names = [model for name in names for model in (MODELS if name == "all" else [name])]
    if not release.is_dir():
        raise SpanmillError(f"{release} is not a folder. Name a release's, such as releases/1.0.")
    manifest = read_manifest(release) if (release / MANIFEST_FILE).exists() else {}
    out = out or Path("runs", f"benchmark-{release.resolve().name}")
    with train.main_progress() as progress:
        splits = train.read_splits(release, progress, encoding)

        from ...baselines.benchmark.plots import write_plots
        from ...baselines.benchmark.runs import benchmark
        from ...baselines.train.hardware import Hardware

        results = benchmark(
            splits,
            out,
            budget,
            models=names,
            seeds=seeds,
            blind=blind,
            sweep=range(sweep + 1) if sweep else (),
            answer_type=answer_type,
            agreement=manifest.get("agreement"),
            hardware=Hardware(device.lower(), precision.lower(), max_tokens, gradient_checkpointing),
            progress=progress,
        )
    if not train.is_main_process():
        return
    write_tables(results, out)
    plots = write_plots(results, out)
    if as_json:
        show_json(results)
    else:
        main = next(tables(results))
        show_table(main.header, main.rows)
        show(main.caption)
    say(f"Wrote the table and its analyses in {out}: results.md, results.tex, {', '.join(['results.json', *plots])}.")
    if card and manifest:
        from ...dataset.release.card import add_scores

        add_scores(release, results)
        say(f"The table is now in the card: read {release / 'README.md'}.")

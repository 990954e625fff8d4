"""`build-dataset benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import progress_bars, say, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from . import options


def command(
    release: Annotated[Path, typer.Argument(metavar="RELEASE", help="A folder with train, valid and test files.")],
    models: Annotated[
        str,
        typer.Option(
            metavar="NAMES", help="With commas, or all. One may have settings: listreader:without=graph, llm:shots=4."
        ),
    ] = "tase,toast,toast:decoding=joint,listreader,sieve",
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Runs of each model.")] = 3,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For runs and tables.  [default: runs/benchmark-RELEASE]")
    ] = None,
    blind: Annotated[bool, typer.Option(help="Also train the first model with no question.")] = True,
    swap: Annotated[bool, typer.Option(help="Also give the first model other examples' questions.")] = True,
    curve: Annotated[
        bool, typer.Option("--curve", help="Also train it on a quarter and a half: would more annotation pay?")
    ] = False,
    sweep: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=64, help="Also try ListReader with 0 to N interaction layers.")
    ] = None,
    card: Annotated[bool, typer.Option(help="Put the table and the findings into the release's card.")] = True,
    first: options.FirstOption = None,
    preset: options.PresetOption = "quick",
    encoder: options.EncoderOption = None,
    layers: options.LayersOption = None,
    epochs: options.EpochsOption = None,
    batch_size: options.BatchSizeOption = None,
    rate: options.RateOption = None,
    changes: options.SetOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = "auto",
    max_tokens: options.MaxTokensOption = None,
    gradient_checkpointing: options.CheckpointingOption = False,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Compare readers at equal budget, and judge whether a release is a sound benchmark. The same command resumes."""
    from ...baselines.benchmark.tables import tables
    from ...baselines.hardware import is_main_process
    from ...pipeline.modelling import benchmark

    with progress_bars() as progress:
        done = benchmark(
            release,
            models,
            seeds=seeds,
            out=out,
            first=first or (),
            blind=blind,
            swap=swap,
            curve=curve,
            sweep=sweep,
            card=card,
            preset=preset,
            hardware=options.hardware(device, precision, max_tokens, gradient_checkpointing),
            workspace=workspace,
            encoding=encoding,
            progress=progress,
            **options.given(changes, encoder=encoder, layers=layers, epochs=epochs, batch_size=batch_size, rate=rate),
        )
    if not is_main_process():
        return
    if as_json:
        show_json(done.results)
    else:
        main = next(tables(done.results))
        show_table(main.header, main.rows)
        show(main.caption)
        for finding in done.findings:
            show(f"\n{finding.headline}")
            for line in filter(None, [finding.evidence, finding.remedy]):
                show(f"  {line}")
    say(f"Wrote the table and its analyses in {done.folder}: {', '.join(done.files)}.")
    if done.card:
        say(f"The table and the findings are now in the card: read {done.card}.")

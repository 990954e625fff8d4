"""`build-dataset benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console import progress_bars, say, show, show_json, show_table
from ..option_groups import taking, with_option_groups
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from .options import FirstOption, SettingOptions, TrainingOptions


@with_option_groups
def command(
    release: Annotated[Path, Argument(metavar="RELEASE", help="A folder with train, valid and test files.")],
    *,
    models: Annotated[
        str, taking("NAMES", "With commas, or all. One may have settings: listreader:without=graph, llm:shots=4.")
    ] = "tase,toast,toast:decoding=joint,listreader,sieve",
    seeds: Annotated[int, Option(metavar="N", min=1, max=1000, help="Runs of each model.")] = 3,
    out: Annotated[Path | None, taking("DIR", "For runs and tables.  [default: runs/benchmark-RELEASE]")] = None,
    blind: Annotated[bool, Option(help="Also train the first model with no question.")] = True,
    swap: Annotated[bool, Option(help="Also give the first model other examples' questions.")] = True,
    curve: Annotated[
        bool, Option("--curve", help="Also train it on a quarter and a half: would more annotation pay?")
    ] = False,
    sweep: Annotated[
        int | None, Option(metavar="N", min=1, max=64, help="Also try ListReader with 0 to N interaction layers.")
    ] = None,
    card: Annotated[bool, Option(help="Put the table and the findings into the release's card.")] = True,
    first: FirstOption = None,
    settings: SettingOptions,
    machine: TrainingOptions,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Compare readers at equal budget, and judge whether a release is a sound benchmark. The same command resumes."""
    from ...baselines.benchmark.tables import tables
    from ...baselines.hardware import is_main_process
    from ...pipeline.modelling import benchmark

    plan = {"seeds": seeds, "first": first or (), "blind": blind, "swap": swap, "curve": curve, "sweep": sweep}
    options = {"out": out, "card": card, "workspace": workspace, "encoding": encoding, **settings.given()}
    with progress_bars() as progress:
        done = benchmark(release, models, hardware=machine.hardware, progress=progress, **plan | options)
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

"""`build-dataset generate`."""

import shlex
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ...core.records import SetAside
from ..console import plural, progress_bars, say, say_set_aside, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping
from .train import DeviceOption, PrecisionOption, require_training

if TYPE_CHECKING:
    from ...baselines.liquid.generation import Outcome
    from ...baselines.liquid.method import Models
    from ...baselines.liquid.settings import LiquidSettings


def _text(metavar: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Text, JSON, datasets or a release. By default, the workspace's items."
        ),
    ] = None,
    out: Annotated[Path, _text("FILE", "The examples: .jsonl, .json or .parquet.")] = Path("generated.jsonl"),
    hold_out: Annotated[
        list[Path] | None, _text("PATH", "A release, or a valid or test file, whose contexts to avoid. Repeatable.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use only the first N fit passages.")] = None,
    summary_model: Annotated[str | None, _text("NAME", "A summariser, or none.")] = None,
    entity_model: Annotated[str | None, _text("NAME", "A named-entity tagger, or jieba.")] = None,
    question_model: Annotated[str | None, _text("NAME", "An encoder-decoder or chat model to write questions.")] = None,
    answer_model: Annotated[str | None, _text("NAME", "A single-span QA model.")] = None,
    summary_prompt: Annotated[str | None, _text("TEXT", "What the summariser reads, with {context}.")] = None,
    question_prompt: Annotated[str | None, _text("TEXT", "Likewise, with {answers} and {context}.")] = None,
    opening: Annotated[
        int | None, typer.Option(metavar="N", min=20, help="Summarise a passage's first N characters.  [default: 768]")
    ] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", min=1, help="Rounds of filtering.  [default: 3]")] = None,
    threshold: Annotated[
        float | None, _text("X", "The least score of a span that confirms the answers within it.  [default: 0.01]")
    ] = None,
    batch_size: Annotated[int, typer.Option(metavar="N", min=1, help="Passages worked on together.")] = 16,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Generate list questions from unlabelled passages, by LIQUID. The same command resumes after a stop."""
    from ...baselines.liquid.generation import draft_missing, outcomes
    from ...baselines.liquid.journal import Journal
    from ...baselines.liquid.passages import objections
    from ...baselines.liquid.settings import LiquidSettings
    from ...core.text import main_language
    from ...dataset.copies.near_copies import LINKED_CONTEXTS, copy_groups
    from .passages import gather

    require_training()
    given = {
        "summary_model": summary_model,
        "entity_model": entity_model,
        "question_model": question_model,
        "answer_model": answer_model,
        "summary_prompt": summary_prompt,
        "question_prompt": question_prompt,
        "opening": opening,
        "rounds": rounds,
        "threshold": threshold,
    }
    settings = LiquidSettings(**{name: value for name, value in given.items() if value is not None})
    _check_out(out)
    with progress_bars() as progress:
        found = gather(paths or [], hold_out or [], workspace, field_mapping(mapping).get("text"), encoding, progress)
        say_set_aside(found.set_aside)
        if not found.passages:
            raise SpanmillError("There are no passages. Name files that hold some, or a workspace that has items.")
        settings = settings.for_language(main_language([passage.text for passage in found.passages]))
        reasons = objections(found.passages, found.held_out, partial(copy_groups, likeness=LINKED_CONTEXTS), limit)
        fit = [passage.text for passage, reason in zip(found.passages, reasons, strict=True) if not reason]
        with closing(Journal(_beside(out, "journal"), settings)) as journal:
            draft_missing(fit, journal, partial(_load, settings, device, precision), settings, batch_size, progress)
            results = list(outcomes(found.passages, reasons, journal))
    _write(results, found.set_aside, out)
    _report(results, found.set_aside, settings, out, as_json)


_FORMATS = {".jsonl": "jsonl", ".json": "spanmill", ".parquet": "parquet"}


def _beside(out: Path, kind: str) -> Path:
    return out.with_name(f"{out.stem}.{kind}")


def _check_out(out: Path) -> None:
    if out.suffix.lower() not in _FORMATS or out.is_dir():
        raise SpanmillError(f"--out {out}: give a file's name that ends in {', '.join(_FORMATS)}.")
    if out.exists() and not _beside(out, "journal").exists():
        raise SpanmillError(f"{out} exists, and has no journal to show that it was generated. Choose another --out.")


def _load(settings: "LiquidSettings", device: str, precision: str) -> "Models":
    from ...baselines.liquid.models import load_models
    from ...baselines.train.hardware import Hardware

    return load_models(settings, Hardware(device.lower(), precision.lower()))


def _write(results: list["Outcome"], set_aside: list[SetAside], out: Path) -> None:
    """The examples, and a line for each passage on what became of it."""
    from ...core.output import to_json, writing
    from ...dataset.formats import write_examples

    write_examples((example for result in results for example in result.examples), out, _FORMATS[out.suffix.lower()])
    rows = [(result.passage, result.reason, [example.id for example in result.examples]) for result in results]
    with writing(_beside(out, "passages.jsonl")) as file:
        for origin, reason, ids in [*rows, *((record, record.reason, []) for record in set_aside)]:
            file.write(to_json({"source": origin.source, "record": origin.record, "reason": reason, "examples": ids}))
            file.write("\n")


def _report(
    results: list["Outcome"], set_aside: list[SetAside], settings: "LiquidSettings", out: Path, as_json: bool
) -> None:
    from ...baselines.liquid.generation import REASONS

    dropped = Counter(record.reason for record in (*results, *set_aside) if record.reason)
    total, examples = len(results) + len(set_aside), sum(len(result.examples) for result in results)
    kept = total - dropped.total()
    if as_json:
        show_json(
            {"passages": total, "kept": kept, "dropped": dropped, "examples": examples, "settings": asdict(settings)}
        )
    else:
        rows = [(reason, count, REASONS.get(reason, "set aside")) for reason, count in dropped.most_common()]
        show_table(["Outcome", "Passages", "Meaning"], [("kept", kept, f"gave {plural(examples, 'example')}"), *rows])
    say(f"Wrote {plural(examples, 'model-labelled example')} to {out}.")
    say(f"{_beside(out, 'passages.jsonl')} says what became of each passage.")
    if examples:
        first = f"build-dataset train {shlex.quote(str(out))} --out runs/generated"
        say(f"Next: `{first}`, then `build-dataset train RELEASE --from runs/generated`.")
    else:
        say("Next: try more passages, or `--summary-model none`, which finds more entities.")

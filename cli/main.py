"""The entry point: finds the command, and turns expected failures into one line."""

import atexit
import errno
import gc
import os
import sqlite3
import sys
from pkgutil import resolve_name
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import SpanmillError
from .console import say

# Each command as `module:name` within this package. The name is a function, or a Typer of subcommands.
COMMANDS = {
    "demo": "demo:command",
    "init": "workspace:init",
    "crawl": "collect.crawl:crawl",
    "import": "collect.import_:command",
    "select": "collect.select:command",
    "documents": "documents:command",
    "annotate": "annotate:command",
    "agreement": "agreement:agreement",
    "release": "datasets.release:release",
    "run": "workspace:run",
    "status": "workspace:status",
    "explain": "workspace:explain",
    "report": "agreement:report",
    "parse": "collect.crawl:parse",
    "reparse": "collect.crawl:reparse",
    "convert": "datasets.convert:command",
    "verify": "datasets.publishing:verify",
    "diff": "datasets.publishing:diff",
    "correct": "datasets.release:correct",
    "tables": "datasets.publishing:tables",
    "publish": "datasets.publishing:publish",
    "train": "models.readers:train",
    "predict": "models.readers:predict",
    "evaluate": "models.readers:evaluate",
    "benchmark": "models.readers:benchmark",
    "generate": "models.generate:command",
    "rank": "models.rank:command",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"spanmill {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Build multi-span question-answering datasets. New here? Run `build-dataset demo`."""


def build_app(asked: str | None = None) -> typer.Typer:
    """Build the application. If `asked` is a command, only that one is imported, so that it starts quickly."""
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in [asked] if asked in COMMANDS else COMMANDS:
        command = resolve_name(f"{__package__}.{COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(100_000)  # Collect garbage rarely: records are many, and hold no reference cycles.
        atexit.register(gc.freeze)  # Skip the last collection, which would only delay the exit.
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="build-dataset")
    except SystemExit as finished:
        return finished.code if isinstance(finished.code, int) else int(finished.code is not None)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SpanmillError, OSError, sqlite3.DatabaseError) as error:
        say("Error: " + " ".join(_describe(error).splitlines()))
        return 1
    return 0


def _describe(error: Exception) -> str:
    full = "The disk is full. Free some space and run the same command again; what was stored is whole."
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return full
        place = error.filename2 or error.filename
        return f"{place}: {error.strerror}. Check the path and its permissions." if place else str(error)
    if not isinstance(error, sqlite3.DatabaseError):
        return str(error)
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return full
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return f"The workspace cannot be written ({error}). Check free space and permissions, then run this again."
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return f"The workspace's spanmill.db is damaged ({error}). Restore it from a backup."
        case sqlite3.SQLITE_BUSY:
            return "Another program holds the workspace's database. Close it and run this again."
        case _:
            raise error

"""Users' own filters and scores. Their results are stored, so that later steps can select without calling them."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from numbers import Real
from typing import Any

from ...core.errors import SpanmillError
from ...core.plug_ins import load_plug_ins
from ...core.progress import Progress
from ...core.recipe.select import SelectSettings
from ...core.store.answers import answers_with_sources, newest_answer
from ...core.workspace import RECIPE_FILE, Workspace
from .wording import KEPT, NOT_SEEN, REASONS, ROWS

_MOST_REASONS = 20
_LONGEST_REASON = 60


@dataclass(frozen=True)
class Candidate:
    """A question with one of its answers, as a user's filter or score sees it."""

    question: str
    answer: str
    description: str | None
    url: str | None
    subject: str | None
    likes: int | None
    accepted: bool
    document: str | None
    meta: Mapping[str, Any]


OwnFilter = Callable[[Candidate], str | None]
"""A filter returns the reason to drop an answer, or None to keep it."""
OwnScore = Callable[[Candidate], float]
"""A score returns points to add to an answer's log-odds: 0 changes nothing, and -2 takes 0.8 to 0.35."""
OwnResults = Mapping[str, str | float]
"""For one answer, the reason or the points that each function returned, by its name. None and 0 are left out."""


def run_own_functions(
    workspace: Workspace, progress: Progress, given: Mapping[str, Callable[..., Any] | None] | None = None
) -> None:
    """Run the recipe's functions and store their results. One that is not `given` is loaded from its entry point.

    With `given`, even if it is empty, they read every answer again, since their code may have changed.
    """
    settings = workspace.recipe.select
    if clash := set(settings.own_filters) & set(settings.own_scores) or set(ROWS) & set(own_names(settings)):
        raise SpanmillError(f"Two rows of the funnel would be called {min(clash)!r}. Give your function another name.")
    if clash := REASONS.keys() & map(low_reason, settings.own_scores):
        raise SpanmillError(f"Two reasons would be called {min(clash)!r}. Give your score another name.")
    seen = _seen(workspace)
    with workspace.transaction():
        for name in own_names(settings):
            kind = "filter" if name in settings.own_filters else "score"
            function = (given or {}).get(name) or _entry_point(kind, name)
            if function:
                _run(workspace, name, kind, function, seen.get(name, 0) if given is None else 0, progress)
            elif name not in seen:
                raise SpanmillError(
                    f"No {kind} is called {name!r}. Install the package with that entry point of spanmill.{kind}s, "
                    f"give the function to `pipeline.select({kind}s=)`, or take it out of own_{kind}s in {RECIPE_FILE}."
                )


def own_names(settings: SelectSettings) -> tuple[str, ...]:
    return (*settings.own_filters, *settings.own_scores)


def low_reason(score: str) -> str:
    """The reason under which a user's score drops answers."""
    return f"low_{score}".lower()


def own_results(workspace: Workspace, settings: SelectSettings) -> Callable[[int], OwnResults]:
    """A function from an answer's number to its results. One that has not read the answer gives `NOT_SEEN`."""
    names, seen = own_names(settings), _seen(workspace)

    def look_up(answer: int) -> OwnResults:
        said = dict(workspace.db.execute("SELECT name, result FROM selection_results WHERE answer = ?", (answer,)))
        said |= {name: NOT_SEEN for name in names if answer > seen.get(name, 0)}
        return {name: said[name] for name in names if name in said}

    return look_up


def own_points(results: OwnResults) -> dict[str, float]:
    return {name: result for name, result in results.items() if not isinstance(result, str)}


def about_function(workspace: Workspace, name: str) -> str | None:
    """The first line of the docstring of a user's function."""
    row = workspace.row("SELECT about FROM selection_functions WHERE name = ?", name)
    return row and row.about


def _seen(workspace: Workspace) -> dict[str, int]:
    return dict(workspace.db.execute("SELECT name, newest_answer FROM selection_functions"))


def _entry_point(kind: str, name: str) -> Callable[..., Any] | None:
    group = f"spanmill.{kind}s"
    return load_plug_ins(group, kind)[name] if entry_points(group=group, name=name) else None


def _run(
    workspace: Workspace, name: str, kind: str, function: Callable[..., Any], after: int, progress: Progress
) -> None:
    """Run a function on the answers after number `after`. Selection becomes stale only if a result changes."""
    db, newest = workspace.db, newest_answer(workspace)
    old = dict(db.execute("SELECT answer, result FROM selection_results WHERE name = ? AND answer > ?", (name, after)))
    rows = progress.track(f"Running {name}", answers_with_sources(workspace, after))
    new = dict(_results(name, kind, function, rows))
    if new != old or _seen(workspace).get(name) != newest:
        db.execute("DELETE FROM selection_results WHERE name = ? AND answer > ?", (name, after))
        db.executemany("INSERT INTO selection_results VALUES (?, ?, ?)", ((key, name, new[key]) for key in new))
        workspace.touch("selection_results")
    about = (inspect.getdoc(function) or "").partition("\n")[0] if inspect.isroutine(function) else ""
    db.execute("INSERT OR REPLACE INTO selection_functions VALUES (?, ?, ?)", (name, about or None, newest))


def _results(
    name: str, kind: str, function: Callable[..., Any], rows: Iterator[tuple[Any, ...]]
) -> Iterator[tuple[int, str | float]]:
    def failure(what: str) -> SpanmillError:
        asked = candidate.question[:80]
        return SpanmillError(f"On an answer to {asked!r}, the {kind} {name} {what}. Mend it. Nothing was changed.")

    reasons = set[str]()
    for number, *fields, accepted, document, meta in rows:
        candidate = Candidate(*fields, bool(accepted), document, meta or {})  # pyright: ignore[reportCallIssue]
        try:
            result = function(candidate)
        except Exception as error:
            raise failure(f"raised {error!r}") from error
        if result is None:
            continue
        if kind == "score":
            if not isinstance(result, Real) or isinstance(result, bool) or not math.isfinite(result):
                raise failure(f"gave {result!r:.80}, and must give a number")
            if result:
                yield number, float(result)
            continue
        if not isinstance(result, str) or not 0 < len(result.strip()) <= _LONGEST_REASON:
            raise failure(f"gave {result!r:.80}, and must give a short reason or None")
        reasons.add(reason := "_".join(result.lower().split()))
        if reason in (KEPT, *REASONS) or len(reasons) > _MOST_REASONS:
            rule = f"may give up to {_MOST_REASONS} different reasons, none of them spanmill's own"
            raise failure(f"gave the reason {result!r}, and {rule}")
        yield number, reason

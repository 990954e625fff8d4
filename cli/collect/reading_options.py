"""The options that say how annotation files are read. `import`, `agreement` and `report` share them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

_TEXTS = {
    "ask": ("TEXT", "Annotations: one question for every record."),
    "label": ("NAME", "Annotations: keep only the spans with this label."),
    "annotator": ("UNIT", "Annotations: each file, folder or Prodigy session is one person's work."),
    "empty": ("MEANING", "doccano and brat: a document with no span means no_answer, or unopened."),
    "offsets": ("UNIT", "Annotations: offsets count code-points or utf-16, where nothing proves it."),
    "crlf": ("COUNT", "Annotations: a Windows line end counts as one or two characters."),
    "rejected": ("WHAT", "Label Studio and MTurk: keep rejected work, or also drop what is noted for rejection."),
}
_FLAGS = {
    "keep_edited": "Label Studio: count work that someone else saved last as its author's.",
    "keep_ground_truth": "Label Studio: count ground truth as its author's work.",
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put these options in the place of the command's parameter `reading`, which gets them as a dict."""
    options: dict[str, tuple[Any, Any]] = {
        name: (Annotated[str | None, typer.Option(f"--{name}", metavar=metavar, help=help)], None)
        for name, (metavar, help) in _TEXTS.items()
    }
    for name, help in _FLAGS.items():
        options[name] = Annotated[bool, typer.Option(f"--{name.replace('_', '-')}", help=help)], False

    @wraps(command)
    def wrapped(**arguments: Any) -> None:
        reading = {name: value for name in options if (value := arguments.pop(name))}
        command(**arguments, reading=reading)

    own = [one for one in inspect.signature(command).parameters.values() if one.name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in options.items()
    ]
    wrapped.__signature__ = inspect.Signature([*own, *added])  # pyright: ignore[reportAttributeAccessIssue]
    wrapped.__annotations__ = {one.name: one.annotation for one in (*own, *added)}
    return wrapped

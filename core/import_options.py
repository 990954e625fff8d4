"""The options of `import`, declared once for the commands, the API and the recipe.

`recipe.importing` validates them. They are declared here so that `--help` does not have to import pydantic.
"""

from typing import Annotated, Literal, NamedTuple


class Help(NamedTuple):
    text: str
    metavar: str = ""
    """What `--help` calls the option's value. Empty for a switch."""


class DeclaredOptions:
    """Each field is named after its command-line option. None and False mean that it was not given.

    Keep their order: the options are stored as JSON text with each imported file, and that text is compared.
    """

    as_: Annotated[
        str | None,
        Help("threads, examples, annotations, pages, documents, questions, results, or the name of a layout.", "KIND"),
    ] = None
    mapping: dict[str, str] = {}
    """The file's own name or path for each of our fields. `cli.options` declares `--map` and `--encoding`."""
    encoding: str | None = None
    url: Annotated[
        str | None, Help("Where a saved page or a Stack Exchange dump came from, if it does not say.", "URL")
    ] = None
    gold: Annotated[bool, Help("Take a dataset's examples as hidden tests for annotators.")] = False
    split: Annotated[
        Literal["train", "valid", "test", "none"] | None,
        Help("The examples' split: train, valid, test, or none to ignore what files say.", "NAME"),
    ] = None
    answers: Annotated[
        Literal["parts", "alternatives"] | None,
        Help("SQuAD's lists hold the parts of one answer, or alternatives.", "WHAT"),
    ] = None
    meta: Annotated[
        tuple[str, ...] | None, Help("Keep only these fields of your own, as in id,year; or none.", "NAMES")
    ] = None
    join: Annotated[str | None, Help("Add this table's columns to each row.", "FILE")] = None
    on: Annotated[str | None, Help("The column that --join matches, or NAME=NAME_IN_JOINED_FILE.", "KEY")] = None
    keep_html: Annotated[bool, Help("Tables: leave tags and entities as written.")] = False
    ask: Annotated[str | None, Help("Annotations: one question for every record.", "TEXT")] = None
    label: Annotated[str | None, Help("Annotations: keep only the spans with this label.", "NAME")] = None
    annotator: Annotated[
        Literal["file", "folder", "session", "name"] | None,
        Help("Annotations: each file, folder, Prodigy session or name is one person.", "UNIT"),
    ] = None
    final: Annotated[bool | None, Help("Annotations: a task's only one is its final answer.")] = None
    empty: Annotated[
        Literal["no_answer", "unopened", "withheld"] | None,
        Help("No span means no_answer; unopened (doccano, brat); or withheld.", "MEANING"),
    ] = None
    offsets: Annotated[
        Literal["code-points", "utf-16", "utf-8", "without-nul", "without-cr"] | None,
        Help("Annotations: offsets count code-points or utf-16, where nothing proves it.", "UNIT"),
    ] = None
    crlf: Annotated[
        Literal["one", "two"] | None, Help("Annotations: a Windows line end is one or two characters.", "COUNT")
    ] = None
    rejected: Annotated[
        Literal["keep", "drop"] | None,
        Help("Label Studio and MTurk: keep rejected work, or also drop what is noted for rejection.", "WHAT"),
    ] = None
    keep_edited: Annotated[bool, Help("Label Studio: count work that someone else saved last as its author's.")] = False
    keep_ground_truth: Annotated[bool, Help("Label Studio: count ground truth as its author's work.")] = False


def flag(option: str) -> str:
    return "--map" if option == "mapping" else "--" + option.strip("_").replace("_", "-")

"""How files are to be read: the options of `import`, which the recipe can keep under `[imports.NAME]`."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import PurePath
from typing import Any, Self

from pydantic import AliasGenerator, ConfigDict, ValidationError, field_validator

from ..errors import SpanmillError
from ..files.encodings import known_encoding
from ..import_options import DeclaredOptions, flag
from .section import Section

IMPORT_EXAMPLE = """[imports.forum]
files = "posts-*.csv"
as = "threads"
map = { question = "topic", answer = "reply" }"""

_IN_RECIPE = {"as_": "as", "mapping": "map"}
_ALSO_IN_MAP = ("ask", "annotator")
"""Options that may also be written as `--map ask=…`, since each says where a field comes from."""


class ImportOptions(Section, DeclaredOptions):
    """The validated options of an import. The recipe calls `as_` and `mapping` `as` and `map`."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: _IN_RECIPE.get(name, name)), validate_by_name=True
    )

    @field_validator("as_", "split", "answers", "annotator", "empty", "offsets", "crlf", "rejected", mode="before")
    @classmethod
    def _in_lower_case(cls, word: Any) -> Any:
        word = word.strip().lower() if isinstance(word, str) else word
        return "valid" if word in ("dev", "val", "validation") else word

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        return known_encoding(name)

    @field_validator("meta", mode="before")
    @classmethod
    def _as_names(cls, names: Any) -> Any:
        if not isinstance(names, str):
            return names
        return () if names.lower() == "none" else tuple(name.strip() for name in names.split(","))

    @field_validator("join", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        return str(path) if isinstance(path, PurePath) else path

    @classmethod
    def of(cls, mapping: Mapping[str, str] | None = None, **given: Any) -> Self:
        """Validate a call's arguments. An unknown option or value raises `SpanmillError`."""
        fields = {name.lower(): value for name, value in (mapping or {}).items()}
        given = {name: value for name, value in given.items() if value is not None}
        given |= {name: fields.pop(name) for name in _ALSO_IN_MAP if name in fields}
        try:
            return cls.model_validate(given | {"mapping": fields})
        except ValidationError as error:
            fault = error.errors()[0]
            name, cause = flag(str(fault["loc"][0])), fault["msg"].removeprefix("Input ")
            if fault["type"] == "extra_forbidden":
                names = ", ".join(cls.model_fields)
                raise SpanmillError(f"Import has no option {name}. Choose from: {names}.") from error
            raise SpanmillError(f"{name} is {fault['input']!r:.60}, but {cause}.") from error

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True, exclude={"files"})

    def keeps(self, name: str) -> bool:
        """Whether `--meta` lets this field of the user's own be kept as meta."""
        return self.meta is None or name in self.meta

    def over(self, defaults: Mapping[str, Any]) -> "ImportOptions":
        """These options, with `defaults` for those that were not given."""
        mapping = {**defaults.get("mapping", {}), **self.mapping}
        return ImportOptions.model_validate({**defaults, **self.given(), "mapping": mapping})

    def arguments(self) -> Iterator[str]:
        """The options as command-line arguments of `build-dataset import`."""
        for name, value in self.given().items():
            if name == "mapping":
                yield from (word for pair in value.items() for word in ("--map", "=".join(pair)))
            elif isinstance(value, bool):
                yield flag(name if value else f"no_{name}")
            else:
                yield from (flag(name), (",".join(value) or "none") if isinstance(value, tuple) else value)


class ImportRule(ImportOptions):
    """Options for the files whose names match a pattern. Options of the command override them."""

    files: str
    """A pattern for the file's name or the end of its path, such as `posts-*.csv`."""

    def covers(self, path: PurePath) -> bool:
        return fnmatch(f"/{path.as_posix()}", f"*/{self.files}")

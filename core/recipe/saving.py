"""Changing one setting in a recipe's file."""

from pathlib import Path

from ..files import InputFile
from ..output import writing


def save_setting(path: Path, section: str, key: str, value: object) -> None:
    """The rest of the file, comments included, stays as its owner wrote it."""
    import tomlkit

    with InputFile(path).open_text() as stream:
        recipe = tomlkit.parse("".join(line.rstrip("\r\n") + "\n" for line in stream))
    recipe.setdefault(section, {})[key] = value
    with writing(path) as file:
        file.write(tomlkit.dumps(recipe))

"""What to tell the user about a file that no importer knows."""

from ...core.errors import BadFile
from ...core.files import InputFile

_UNPACK = "which spanmill cannot open. Unpack it, and import what it holds."
_EXPORT = "Export its questions and answers as CSV or JSON Lines."
_BY_START = {
    b"Rar!": f"a RAR archive, {_UNPACK}",
    b"\x04\x22\x4d\x18": f"an LZ4 file, {_UNPACK}",
    b"SQLite format 3": f"a database. {_EXPORT}",
    b"ARROW1": "an Arrow file. Save it as Parquet.",
    b"\xff\xff\xff\xff": "an Arrow file. Save it as Parquet, as `Dataset.to_parquet` does.",
    b"version https://git-lfs": "only a Git LFS pointer. Fetch the data with `git lfs pull`.",
}


def refusal(file: InputFile) -> BadFile:
    cause = next((cause for start, cause in _BY_START.items() if file.head.startswith(start)), None)
    if cause is None and file.head_text.lstrip().startswith("<"):
        cause = f"XML, of which spanmill reads only Stack Exchange's Posts.xml. {_EXPORT}"
    cause = cause or "not a page, table, dump, annotation file or dataset that spanmill knows. Leave it out."
    return BadFile(f"{file.name}: this is {cause}")

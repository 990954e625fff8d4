"""Files that give no records: the other parts of a release or a dump, and those that no importer knows."""

from contextlib import suppress

from ...core.errors import BadFile
from ...core.file_import import FileImport
from ...core.files import InputFile
from ...dataset.documents.importing import START_ANEW, is_always_document
from ...dataset.manifest import MANIFEST_FILE, SPLITS
from ...dataset.sources import stack_exchange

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


def recognises(job: FileImport) -> bool:
    """Whether another file holds all that this one has to give. It is not opened."""
    if stack_exchange.is_packed_companion(job.file):
        job.layout.kind = stack_exchange.COMPANION
    elif _is_derived_in_release(job):
        job.layout.kind = "another part of a release, whose splits hold all its examples"
    return bool(job.layout.kind)


def read(job: FileImport) -> tuple[()]:
    return ()


def _is_derived_in_release(job: FileImport) -> bool:
    """Its other formats have lost fields, and its votes would bring annotators that do not exist."""
    depth = len(job.file.path.parts) - len(job.root.parts) if job.file.path.is_relative_to(job.root) else 0
    for up in range(min(depth, 3)):
        with suppress(BadFile):
            manifest = job.file.sibling("../" * up + MANIFEST_FILE)
            if manifest and isinstance(manifest.document, dict) and {"format", "splits"} <= manifest.document.keys():
                return bool(up) or job.file.path.name not in (f"{split}.json" for split in SPLITS)
    return False


def refusal(file: InputFile) -> BadFile:
    cause = next((cause for start, cause in _BY_START.items() if file.head.startswith(start)), None)
    if cause is None and file.head_text.lstrip().startswith("<"):
        cause = f"XML, of which spanmill reads only Stack Exchange's Posts.xml. {_EXPORT}"
    if cause is None and file.path.stem.upper() != "README" and is_always_document(file):
        cause = f"a document. {START_ANEW}."
    cause = cause or "not a page, table, dump, annotation file or dataset that spanmill knows. Leave it out."
    return BadFile(f"{file.name}: this is {cause}")

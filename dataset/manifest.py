"""A release's `manifest.json`: its counts, settings and checksums."""

import hashlib
from pathlib import Path
from typing import Any

from ..core.errors import BadFile
from ..core.files import InputFile

SPLITS = ("train", "valid", "test")
MANIFEST_FILE = "manifest.json"
MANIFEST_FORMAT = 3
OWN_FORMAT = "spanmill"
VOTES_FOLDER = "votes"
ORIGINAL_FOLDER = "original"
CORRECTIONS_FILE = "corrections.jsonl"
TRAIN_ONLY = ("rescued", "model")
"""The origins that never enter valid or test."""
LATER_FIELDS = ("description", "author", "author_url", "licence", "trust", "parts")
"""An example's fields that releases of format 1 do not have."""


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise BadFile(f"{folder} is not a release: it has no {MANIFEST_FILE}. Name a folder such as releases/1.0.")
    manifest = InputFile(path).document
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise BadFile(f"{path}: not a spanmill manifest. Copy the release again.")
    if manifest["format"] > MANIFEST_FORMAT:
        raise BadFile(f"{path} has format {manifest['format']}, from a newer spanmill. Upgrade spanmill.")
    return manifest


def checksum(path: Path) -> str:
    """The file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

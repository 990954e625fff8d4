"""A small release, made by the real commands."""

import json
import random

from spanmill.cli.main import main
from spanmill.core.recipe import Recipe
from spanmill.core.workspace import Workspace


def text(seed, length):
    """Chinese characters that resemble no other seed's."""
    return "".join(map(chr, random.Random(seed).sample(range(0x5000, 0x9000), length)))


def record(number, spans=2, **keys):
    places = [[start, start + 3] for start in range(0, 5 * spans, 5)]
    return {"id": f"e{number}", "question": text(-number - 1, 12), "context": text(number, 60), "spans": places} | keys


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def new_workspace(folder, **sections):
    Workspace.create(folder, Recipe.preset("clean", **{"sources": {}} | sections)).close()
    return folder


def release(workspace, version, *batches):
    """Imports each batch of records, then releases."""
    for number, records in enumerate(batches):
        assert main(["import", "-w", str(workspace), str(save(workspace / f"{version}-{number}.jsonl", records))]) == 0
    assert main(["release", "-w", str(workspace), version]) == 0
    return workspace / "releases" / version


def marked(number, *spans):
    """An item with one annotator for each list of spans."""
    item = record(number)
    del item["spans"]
    return item | {"annotations": [{"annotator": f"p{who}@example.org", "spans": s} for who, s in enumerate(spans)]}

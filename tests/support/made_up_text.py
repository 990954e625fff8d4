"""Texts that resemble no other, and the records that selection and release tests are built from."""

import json
import random

from spanmill import Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.records import Answer, Example, Span, Thread
from spanmill.core.store.intake import Intake


def hanzi(seed, length=60):
    """Rare characters, so that no keyword, number or courtesy appears by chance."""
    chance = random.Random(f"{seed}")
    return "".join(chr(chance.randrange(0x9A00, 0x9E00)) for _ in range(length))


def thread(name, *answers, question=None, url=None):
    """A how-question. An answer may be given as its text, and has 10 likes then."""
    answers = tuple(Answer(answer, 10) if isinstance(answer, str) else answer for answer in answers)
    return Thread(question or f"如何{hanzi(f'q{name}', 8)}", answers, url or f"https://example.org/q/{name}")


def example(name, *, question=None, context=None, spans=2, **fields):
    context = context or hanzi(f"c{name}")
    cut = tuple(Span.cut(context, 5 * place, 5 * place + 3) for place in range(spans))
    return Example(f"e{name}", question or hanzi(f"q{name}", 10), context, cut, **fields)


def take(workspace, records, gold=False):
    intake = Intake(workspace, gold)
    intake.take(records, "test")
    assert not intake.reasons


def configure(workspace, recipe="clean", **sections):
    workspace.reload()  # Or a change that was saved in the file would undo this one.
    workspace.recipe = Recipe.preset(recipe, **{"sources": {}} | sections)


def release(workspace, version, **options):
    """The manifest of a new release."""
    return Pipeline(workspace, SILENT).release(version, **options).manifest


def released(workspace, version):
    """Each example of a release by id, with its `split` added."""
    found = {}
    for split in ("train", "valid", "test"):
        if (path := workspace.releases / version / f"{split}.json").exists():
            found |= {row["id"]: row | {"split": split} for row in json.loads(path.read_bytes())["data"]}
    return found

"""Each annotator's own spans, in the layout of marks files, so that others can merge them their own way."""

from collections.abc import Iterator
from typing import Any

from ....core.records import Example
from ....core.workspace import Workspace
from ..examples import released_votes
from ..masking import as_released

VOTES = "votes"


def vote_records(workspace: Workspace, split: str) -> Iterator[dict[str, Any]]:
    """Times stay out: they can tell who is behind a pseudonym."""
    for annotated in released_votes(workspace, split):
        item, annotations = annotated.item, []
        example = Example(item.id, item.question, item.context, ())
        for vote in annotated.annotations:
            example = as_released(Example(item.id, item.question, item.context, vote.spans), workspace.recipe)
            entry = {"annotator": vote.annotator, "spans": [[span.start, span.end] for span in example.spans]}
            annotations.append(entry | ({"flag": vote.flag} if vote.flag else {}))
        yield {"id": example.id, "question": example.question, "context": example.context, "annotations": annotations}

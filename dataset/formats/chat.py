"""Messages for fine-tuning a language model, with the prompt that `predict` and `benchmark` send."""

from ...core.fields import Record
from ...core.prompt import Prompt, answering, asking
from ...core.records import Example


def encode(example: Example) -> Record:
    """An example whose answer is withheld ends with the question: an empty reply would teach "no answer"."""
    reply = [answering(example)] if example.labelled else []
    return {"id": example.id, "messages": [*Prompt().opening(), asking(example), *reply]}

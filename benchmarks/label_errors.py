import random
from dataclasses import replace

from spanmill.core.records import Example, Span

SHIFTS = (-3, -2, -1, 1, 2, 3)


def damage(examples: list[Example], share: float, seed: int) -> tuple[list[Example], dict[str, str]]:
    """The examples with one span changed in `share` of them, and what was done to each of those."""
    chance = random.Random(seed)
    rows = [row for row, example in enumerate(examples) if example.spans]
    damaged, done = list(examples), {}
    for turn, row in enumerate(chance.sample(rows, round(share * len(examples)))):
        example = examples[row]
        others = list(example.spans)
        span = others.pop(chance.randrange(len(others)))
        moves = _moves(span, others, example.context) if turn % 2 else []
        damaged[row] = replace(example, spans=tuple(sorted([*others, chance.choice(moves)] if moves else others)))
        done[example.id] = "shifted" if moves else "dropped"
    return damaged, done


def _moves(span: Span, others: list[Span], context: str) -> list[Span]:
    """Wherever the span can go and leave a sound example."""
    places = ((span.start + shift, span.end + shift) for shift in SHIFTS)
    return [
        Span.cut(context, start, end)
        for start, end in places
        if start >= 0
        and end <= len(context)
        and context[start:end].strip()
        and not any(start < other.end and other.start < end for other in others)
    ]

"""Small annotated items, and simulated crowds whose true answers are known."""

import json
import random
from dataclasses import dataclass, replace

from hypothesis import strategies as st

from spanmill.agreement.analysis import Analysis
from spanmill.agreement.sources import FileSource
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import AnnotatedItem, Annotation, Example, Item, Span
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.items import add_item, add_label

FLAG = "flag"


def work(name, context, spans, **fields):
    if spans == FLAG:
        return Annotation(name, flag="bad_context", **fields)
    return Annotation(name, tuple(Span.cut(context, *span) for span in spans), **fields)


def marked(context, *everyones_spans, id="item", question="哪些？"):
    annotations = (work(f"w{number}", context, spans) for number, spans in enumerate(everyones_spans, 1))
    return AnnotatedItem(Item(id, question, context), tuple(annotations))


def source_of(items, **settings):
    return FileSource((("test", one) for one in items), AgreementSettings(**settings))


def decide(annotated, annotators_per_item=2, **settings):
    return next(
        Analysis.of([annotated], AgreementSettings(**settings), annotators_per_item=annotators_per_item).decisions()
    )


def store(workspace, items, state="imported"):
    with workspace.transaction():
        for annotated in items:
            add_item(workspace, annotated.item, state)
            for annotation in annotated.annotations:
                add_annotation(workspace, annotated.item, annotation, "test")


def store_gold(workspace, gold):
    store(workspace, [done for done, _ in gold], "gold")
    for item, answer in ((done.item, answer) for done, answer in gold):
        add_label(workspace, Example(item.id, item.question, item.context, answer), "gold")


def renamed(items, *names):
    return [
        replace(one, annotations=tuple(replace(w, annotator=n) for w, n in zip(one.annotations, names, strict=True)))
        for one in items
    ]


def save(path, items):
    def line(one):
        people = [
            {"annotator": work.annotator, "spans": [[span.start, span.end] for span in work.spans]}
            | ({"kind": "model"} if work.kind == "model" else {})
            | ({"made_at": work.made_at} if work.made_at else {})
            for work in one.annotations
        ]
        return {"id": one.item.id, "question": one.item.question, "context": one.item.context, "annotations": people}

    path.write_text("".join(json.dumps(line(one)) + "\n" for one in items))
    return path


@dataclass(frozen=True)
class Habit:
    recall: float = 0.9
    sloppiness: float = 0.2
    strays: float = 0.1

    def mark(self, truth, chance):
        spans = [
            (start - chance.randint(0, 3), end + chance.randint(1, 3))
            if chance.random() < self.sloppiness
            else (start, end)
            for start, end in truth
            if chance.random() < self.recall
        ]
        strays = [chance.randint(0, 90) for _ in range(2) if chance.random() < self.strays / 2]
        return spans + [(start, start + chance.randint(4, 10)) for start in strays]


CAREFUL, LAZY, SLOPPY = Habit(), Habit(recall=0.35, strays=0), Habit(sloppiness=0.85)
SPAMMER = Habit(recall=0, strays=2)


def simulate(team, count, seed=0):
    """The items, and each one's true spans."""
    chance, items, truths = random.Random(seed), [], []
    for number in range(count):
        starts = sorted(chance.sample(range(3, 90, 17), chance.randint(1, 3)))
        truths.append([[start, start + chance.randint(4, 10)] for start in starts])
        context = "".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(105))
        items.append(marked(context, *(habit.mark(truths[-1], chance) for habit in team), id=f"{number:05}"))
    return items, truths


@st.composite
def awkward_items(draw, most=4):
    """White space, emoji, flags, overlapping and repeated spans, and any number of annotators."""
    items = []
    for number in range(draw(st.integers(1, most))):
        context = draw(st.text("ab甲，😀 \n\u3000", min_size=1, max_size=14))
        span = st.lists(st.integers(0, len(context)), min_size=2, max_size=2, unique=True).map(sorted)
        spans = st.one_of(*[st.lists(span, max_size=3) for _ in range(5)], st.just(FLAG))
        items.append(marked(context, *draw(st.lists(spans, max_size=5)), id=f"odd{number}"))
    return items


def tags_of(context, annotation, tags="bio"):
    """One annotation's tag for each character but white space, worked out the slow and obvious way."""
    found = {at: "O" for at, character in enumerate(context) if not character.isspace()}
    for span in sorted(annotation.spans):
        inked = [at for at in range(span.start, span.end) if at in found]
        for at in inked:
            if at != inked[0] or tags == "io":
                found[at] = "I"
            elif found[at] == "O":
                found[at] = "B"
    return list(found.values())

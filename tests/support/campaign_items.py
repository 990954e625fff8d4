"""Small items for campaign tests, and ways to look into a workspace."""

import json

from spanmill import Annotation, Item, Span
from spanmill.core.records import item_id
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.items import add_item

ANSWERS = ("苹果", "香蕉", "葡萄")


def fruit_item(number):
    question, context = f"第{number}家店卖哪些水果？", f"第{number}家店卖苹果、香蕉和葡萄，每天九点开门。"
    return Item(item_id(question, context), question, context)


def add_fruit_items(workspace, count):
    items = [fruit_item(number) for number in range(count)]
    with workspace.transaction():
        for item in items:
            add_item(workspace, item)
    return items


def spans_of(context, *texts):
    return tuple(Span.cut(context, context.index(text), context.index(text) + len(text)) for text in texts)


def annotate(workspace, item, name, *texts, **more):
    add_annotation(workspace, item, Annotation(name, spans_of(item.context, *texts), **more), "test")


def address(number):
    return f"annotator-{number}@example.org"


def write_systems(folder, count, **answers):
    """A gold file, and predictions from systems that each give the same texts to every question."""
    items = [fruit_item(number) for number in range(count)]
    gold = [{"id": item.id, "question": item.question, "context": item.context, "spans": []} for item in items]
    (folder / "gold.json").write_text(json.dumps({"version": "1", "data": gold}))
    for system, texts in answers.items():
        (folder / f"{system}.json").write_text(json.dumps({item.id: texts for item in items}))
    return [folder / "gold.json", *(f"{system}={folder / system}.json" for system in answers)]

"""Small items for campaign tests, and ways to look into a workspace."""

import json

from spanmill import Annotation, Example, Item, Span
from spanmill.core.recipe import Recipe
from spanmill.core.recipe.toml import render_recipe
from spanmill.core.records import item_id
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.items import add_item, add_label, find_item
from spanmill.core.workspace import RECIPE_FILE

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


def add_gold(workspace, count):
    """Fruit items of their own, whose known answer is `ANSWERS`."""
    items = [fruit_item(1000 + number) for number in range(count)]
    with workspace.transaction():
        for item in items:
            add_item(workspace, item, "gold")
            add_label(
                workspace, Example(item.id, item.question, item.context, spans_of(item.context, *ANSWERS)), "gold"
            )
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


def configure(pipeline, **sections):
    """Write the recipe anew, with these settings. Returns the workspace under it."""
    recipe = render_recipe(Recipe.preset(sources={}, **sections))
    (pipeline.workspace.root / RECIPE_FILE).write_text(recipe, "utf-8")
    pipeline.workspace.reload()
    return pipeline.workspace


def record_push(workspace, plan):
    """Note the plan's tasks as open, as a push does, with no server."""
    find = "SELECT number FROM studio_projects WHERE step = ? AND owner IS ?"
    for step, owner in plan.items:
        if not workspace.row(find, step, owner):
            workspace.insert("studio_projects", remote=1, created_at="2026", step=step, owner=owner, places=1)
    plan.record({key: workspace.count(find, *key) for key in plan.items})
    workspace.db.execute("DELETE FROM studio_tasks WHERE state = 'withdrawn'")
    return plan


def do_tasks(workspace, person, step, *texts, **more):
    """This person marks these texts in all their open tasks of the step."""
    query = "SELECT number, item, prefilled FROM open_tasks WHERE step = ? AND owner = ?"
    for number, key, prefilled in list(workspace.rows(query, step, person)):
        workspace.db.execute("UPDATE studio_tasks SET taken = 1 WHERE number = ?", (number,))
        item = find_item(workspace, key)
        marked = Annotation(person, spans_of(item.context, *texts), prefilled=bool(prefilled), **more)
        add_annotation(workspace, item, marked, "Label Studio")

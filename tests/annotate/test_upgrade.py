"""A campaign that was begun under database version 1 goes on."""

import sqlite3
from contextlib import closing

import pytest

from spanmill.annotate.campaign.assignment import PushPlan
from spanmill.annotate.ratings import rated_answers
from spanmill.annotate.studio.access import ProjectPurpose
from spanmill.annotate.studio.projects import team_roster
from spanmill.core.database import DATABASE_FILE
from spanmill.core.recipe import Recipe
from spanmill.core.recipe.toml import render_recipe
from spanmill.core.schema import MIGRATIONS
from spanmill.core.workspace import RECIPE_FILE, Workspace

# Three annotators, of whom one has reviewed a page and one has left. Another page is out for review.
MID_CAMPAIGN = """
INSERT INTO facts VALUES ('annotate.campaign', '"c0ffee"');
INSERT INTO annotators VALUES ('one@example.org', 'A01'), ('two@example.org', 'A02'), ('gone@example.org', 'A03');
INSERT INTO team VALUES ('A01', 'active', 2, '2026'), ('A02', 'active', 3, '2026'), ('A03', 'left', 4, '2026');
INSERT INTO items (id, state, question, context)
VALUES ('done', 'selected', 'Q?', 'a b'), ('out', 'selected', 'Q?', 'c');
INSERT INTO labels (item, kind, origin, spans) SELECT id, 'structure', 'structure', '[[0,1]]' FROM items;
INSERT INTO reviews VALUES (1, 'done', 'page', 1, 'A02');
INSERT INTO studio_projects (number, remote, created_at, step, places) VALUES (1, 7, '2026', 'page', 1);
INSERT INTO studio_tasks (number, project, item, remote, taken) VALUES (1, 1, 'done', 1, 1), (2, 1, 'out', 2, 0);
INSERT INTO rated_answers VALUES ('u', 'main', '1', 'Q?', 'Instead, tea.', '["tea"]', '["system"]');
PRAGMA user_version = 1;
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / RECIPE_FILE).write_text(render_recipe(Recipe.preset("webqa", sources={})), "utf-8")
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as db:
        db.executescript(
            "".join(path.read_text("utf-8") for path in sorted(MIGRATIONS.glob("v1/*.sql"))) + MID_CAMPAIGN
        )
    with Workspace(tmp_path) as workspace:
        yield workspace


def test_people_keep_the_work_and_the_links_that_they_had(old):
    roster = team_roster(old)
    purposes = [ProjectPurpose("c0ffee", *purpose) for purpose in (("spans", "A01"), ("spans", "A03"), ("page", None))]
    admitted = {
        name: [roster.admits(f"{name}@example.org", one) for one in purposes] for name in ("one", "two", "gone")
    }
    assert admitted == {"one": [True, False, False], "two": [False, False, True], "gone": [False] * 3}
    assert all(person.shared_link for person in roster.people)


def test_open_pages_move_to_the_screen_that_can_correct_them(old):
    plan = PushPlan(old)
    assert (plan.items, plan.withdrawn) == ({("page", None): ["out"]}, [2])


def test_a_study_without_offsets_has_its_texts_placed(old):
    assert [span.start for answer in rated_answers(old, "main") for span in answer.spans] == [9]

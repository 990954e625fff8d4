"""The pure function behind an item's state, and the stored column."""

import pytest
from campaign_items import ANSWERS, add_fruit_items, annotate

from spanmill.core.store.item_state import ItemFacts, StateSettings, item_states, state_of, work_of
from spanmill.core.store.items import add_review
from spanmill.core.workspace import Workspace

FAILED = {"annotations": 3, "verdict": "fail"}


@pytest.mark.parametrize(
    ("facts", "rule", "state", "work"),
    [
        ({"role": "gold", "annotations": 3, "verdict": "pass"}, {}, "gold", None),
        ({"role": "retired", "label": "imported"}, {}, "retired", None),
        ({}, {}, "awaits_annotators", "spans"),
        ({"annotations": 2, "verdict": "pass"}, {}, "awaits_annotators", "spans"),
        ({"annotations": 2, "verdict": "pass"}, {"annotators": 2}, "passed", "ready"),
        ({}, {"choose_contexts": True}, "awaits_context_choice", "context"),
        ({"role": "imported"}, {"choose_contexts": True}, "awaits_annotators", "spans"),
        ({"context_chosen": False, "label": "imported"}, {}, "context_not_chosen", "not_chosen"),
        ({"label": "structure"}, {"review_pages": True}, "awaits_review", "page"),
        ({"label": "structure", "page_accepted": True}, {"review_pages": True}, "labelled", "ready"),
        ({"label": "imported"}, {"review_pages": True}, "labelled", "ready"),
        ({"label": "imported"}, {"review_imported": True}, "awaits_review", "page"),
        ({"label": "checked"}, {"review_imported": True}, "labelled", "ready"),
        ({"label": "imported", "page_accepted": False}, {}, "page_rejected", "page_rejected"),
        ({"label": "imported", "referred": True}, {}, "labelled", "adjudication"),
        ({"label": "model"}, {}, "labelled", "ready"),
        ({"label": "model", "annotations": 1}, {}, "awaits_annotators", "spans"),
        (FAILED | {"label": "model"}, {}, "low_kappa", "ready"),
        (FAILED | {"label": "adjudicated", "sent_to_adjudicator": True}, {}, "adjudicated", "ready"),
        (FAILED | {"kept_by_adjudicator": False}, {}, "rejected_by_adjudicator", "ready"),
        (FAILED | {"rescuable": True}, {"gate_by_kappa": False}, "low_trust", "ready"),
        (FAILED | {"rescuable": True, "taken_as": "rescued"}, {}, "rescued", "ready"),
        (FAILED | {"rescuable": False, "taken_as": "rescued"}, {}, "low_kappa", "ready"),
        (FAILED | {"sent_to_annotator": True}, {}, "low_kappa", "one_more"),
        (FAILED | {"sent_to_annotator": True, "annotations": 4}, {}, "low_kappa", "ready"),
        (FAILED | {"sent_to_annotator": True, "sent_to_adjudicator": True}, {}, "low_kappa", "adjudication"),
        ({"taken_as": "model_labelled"}, {}, "model_labelled", "spans"),
        ({"annotations": 3, "verdict": "pass", "taken_as": "model_labelled"}, {}, "passed", "ready"),
        ({"annotations": 3, "verdict": "rejected"}, {}, "bad_context", "ready"),
        ({"annotations": 3, "verdict": "unanswerable"}, {}, "unanswerable", "ready"),
        ({"annotations": 3, "verdict": "incomplete"}, {}, "not_measured", "ready"),
    ],
)
def test_facts_and_rule_give_the_state_and_the_work(facts, rule, state, work):
    assert (
        state_of(ItemFacts(**facts), StateSettings(**rule)),
        work_of(ItemFacts(**facts), StateSettings(**rule)),
    ) == (state, work)


def test_a_stored_state_goes_when_a_fact_changes_and_a_reader_stores_none(workspace):
    first, second, third = add_fruit_items(workspace, 3)
    assert set(dict(item_states(workspace)).values()) == {"awaits_annotators"}
    add_review(workspace, first.id, "context", False, "reviewer")
    for name in "abc":
        annotate(workspace, second, name, *ANSWERS)
    expected = {first.id: "context_not_chosen", second.id: "not_measured", third.id: "awaits_annotators"}
    with Workspace(workspace.root) as reader:
        assert dict(item_states(reader)) == expected
    assert workspace.db.execute("SELECT item FROM item_states").fetchall() == [(third.id,)]
    assert dict(item_states(workspace)) == dict(workspace.db.execute("SELECT item, state FROM item_states")) == expected

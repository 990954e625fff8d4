-- Each item's state, as core/store/item_state.py works it out. A row goes when any fact behind it changes, so a stored
-- state is never stale. This file runs last, since a table that is rebuilt loses its triggers.
CREATE TABLE item_states (
    item TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    work TEXT,  -- what it still needs from a person; NULL for a gold or retired item
    label INTEGER  -- the number of its best row in `labels`
) WITHOUT ROWID;

CREATE TRIGGER item_changed AFTER UPDATE OF state ON items WHEN NEW.state != OLD.state
BEGIN DELETE FROM item_states WHERE item = NEW.id; END;

CREATE TRIGGER annotation_added AFTER INSERT ON annotations BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER annotation_changed AFTER UPDATE ON annotations BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER annotation_removed AFTER DELETE ON annotations BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER label_added AFTER INSERT ON labels BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER label_changed AFTER UPDATE ON labels BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER label_removed AFTER DELETE ON labels BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER review_added AFTER INSERT ON reviews BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER review_changed AFTER UPDATE ON reviews BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER review_removed AFTER DELETE ON reviews BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER verdict_changed AFTER UPDATE ON verdicts WHEN NEW.verdict != OLD.verdict OR NEW.rescuable != OLD.rescuable
BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER verdict_removed AFTER DELETE ON verdicts BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER cure_added AFTER INSERT ON cures BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER cure_changed AFTER UPDATE ON cures BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER cure_removed AFTER DELETE ON cures BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER referral_added AFTER INSERT ON referrals BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER referral_changed AFTER UPDATE ON referrals BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER referral_removed AFTER DELETE ON referrals BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

CREATE TRIGGER outcome_added AFTER INSERT ON outcomes WHEN NEW.taken_as IS NOT NULL
BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER outcome_changed AFTER UPDATE OF taken_as ON outcomes
BEGIN DELETE FROM item_states WHERE item = NEW.item; END;
CREATE TRIGGER outcome_removed AFTER DELETE ON outcomes WHEN OLD.taken_as IS NOT NULL
BEGIN DELETE FROM item_states WHERE item = OLD.item; END;

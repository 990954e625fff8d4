DROP VIEW open_tasks;

-- There are more steps, and SQLite cannot change a CHECK. annotate/campaign/order.py lists them.
ALTER TABLE studio_projects RENAME COLUMN step TO old_step;
ALTER TABLE studio_projects ADD COLUMN step TEXT NOT NULL DEFAULT 'spans';
UPDATE studio_projects SET step = old_step;
ALTER TABLE studio_projects DROP COLUMN old_step;

ALTER TABLE studio_projects RENAME COLUMN guidelines TO settings;
ALTER TABLE studio_projects ADD COLUMN guidelines TEXT;  -- the version of the annotators' guidelines that it shows

ALTER TABLE studio_tasks ADD COLUMN slots INTEGER;  -- where they are not its project's: gold in a shared project
ALTER TABLE studio_tasks ADD COLUMN decided_at TEXT;  -- when the decision that was last taken from it was made

-- Each task with its project's columns. `places` are those that are still free.
CREATE VIEW project_tasks AS
SELECT studio_tasks.*, step, owner, present, outdated, coalesce(slots, places) - taken AS places
FROM studio_tasks JOIN studio_projects ON studio_projects.number = project;

CREATE VIEW open_tasks AS SELECT * FROM project_tasks WHERE present AND state = 'open' AND places > 0 AND item NOT NULL;

-- Every text that annotators were given. An annotation names its version.
CREATE TABLE guidelines (version TEXT PRIMARY KEY, text TEXT NOT NULL);

ALTER TABLE team ADD COLUMN test_result TEXT CHECK (test_result IN ('passed', 'failed'));
ALTER TABLE team ADD COLUMN paused_by TEXT CHECK (paused_by IN ('manager', 'gold'));
ALTER TABLE team ADD COLUMN resumed_after INTEGER;  -- how many gold items they had done when the manager let them work

-- What is known of a gold item beside its label. One that was imported may have no row.
CREATE TABLE gold_items (
    item TEXT PRIMARY KEY REFERENCES items (id),
    drawn_from TEXT,  -- the item's state before `annotate gold` drew it
    settle INTEGER NOT NULL DEFAULT 0,  -- whether the manager sees the annotators' spans
    rejected INTEGER NOT NULL DEFAULT 0,  -- the manager found its context bad, so it tests nobody
    note TEXT,
    practice INTEGER NOT NULL DEFAULT 0  -- its answer is shown to newcomers, so it is never given as a test
) WITHOUT ROWID;

-- Finished tasks that leave no annotation: practice, decisions, gold and audits.
CREATE TABLE other_work (
    annotator TEXT NOT NULL REFERENCES annotators (pseudonym),
    item TEXT NOT NULL REFERENCES items (id),
    step TEXT NOT NULL,
    seconds REAL,
    made_at TEXT,  -- when it was first submitted
    PRIMARY KEY (annotator, item, step)
) WITHOUT ROWID;
UPDATE studio_projects SET pulled_at = NULL WHERE step != 'spans';  -- The next pull finds earlier decisions' times.

-- Raters are paid like everybody else.
ALTER TABLE ratings ADD COLUMN seconds REAL;
ALTER TABLE ratings ADD COLUMN made_at TEXT;  -- when it was first submitted

CREATE TABLE audits (
    number INTEGER PRIMARY KEY,
    drawn_at TEXT NOT NULL,
    size INTEGER NOT NULL,
    blind INTEGER NOT NULL,
    quality REAL,  -- the exact F1 that it is to prove, from 0 to 1
    options TEXT NOT NULL  -- as JSON, the release's options that it was drawn under
);

-- All that would have been released at the draw, in random order. The first `size` are the sample.
CREATE TABLE audit_items (
    audit INTEGER NOT NULL REFERENCES audits,
    position INTEGER NOT NULL,
    item TEXT NOT NULL REFERENCES items (id),
    split TEXT NOT NULL,
    origin TEXT NOT NULL,
    drawn TEXT NOT NULL,  -- its spans then: [[start, end], ...]
    reviewer TEXT REFERENCES annotators (pseudonym),
    reviewed TEXT,  -- the reviewer's spans
    rejected INTEGER NOT NULL DEFAULT 0,
    scripted INTEGER NOT NULL DEFAULT 0,
    label INTEGER,  -- the row of `labels` that holds the reviewer's correction
    review INTEGER,  -- the row of `reviews` that holds their rejection
    PRIMARY KEY (audit, position)
) WITHOUT ROWID;
CREATE INDEX audit_items_by_item ON audit_items (item);

ALTER TABLE releases ADD COLUMN text_settings TEXT;  -- as JSON, those that change texts: mask and join_lines
-- Of a release that dealt the splits afresh, the newest item. Up to that one, publishers' splits no longer count.
ALTER TABLE releases ADD COLUMN redealt_through INTEGER;

-- A maintainer's edits of examples. An item's stored text never changes: its newest row that is not undone is laid
-- over it. That row holds all the edits so far, with NULL for what is as stored.
CREATE TABLE corrections (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    question TEXT,
    context TEXT,
    spans TEXT,
    origin TEXT,
    dropped INTEGER NOT NULL,
    after_label INTEGER NOT NULL,  -- the newest row of `labels` when the spans were set; a later label overrules them
    reason TEXT NOT NULL,
    original TEXT NOT NULL,  -- as JSON, each part that this edit changed, as it was before
    made_at TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX corrections_by_item ON corrections (item);

ALTER TABLE released_labels ADD COLUMN correction INTEGER REFERENCES corrections;

-- A cache of what planning works out from an example's texts: see dataset/release/planning/signatures.py.
CREATE TABLE signatures (
    item TEXT PRIMARY KEY,
    fingerprint BLOB NOT NULL,
    traits BLOB NOT NULL,
    question_sketch BLOB NOT NULL,
    context_sketch BLOB NOT NULL,
    quotations BLOB NOT NULL,
    context TEXT  -- as it is published; NULL if that is as it is stored
);

-- Each example's label, as the latest release that held it had it. Offsets are those of the stored context.
CREATE TABLE released_labels (
    item TEXT PRIMARY KEY REFERENCES items (id),
    release INTEGER NOT NULL REFERENCES releases,
    spans TEXT NOT NULL,
    confidences TEXT,
    parts TEXT,
    method TEXT NOT NULL,  -- the merge setting, 'model', or the kind of its row in `labels`
    votes TEXT  -- the annotations that were merged, to tell when they change; NULL if they are known to have changed
) WITHOUT ROWID;

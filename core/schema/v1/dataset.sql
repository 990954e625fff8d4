-- Selection's decision on each answer; recomputed from the answers and the recipe.
CREATE TABLE decisions (
    answer INTEGER PRIMARY KEY,
    reason TEXT,  -- why it was dropped; NULL if it is an item
    winner INTEGER  -- of a copy, the answer that was preferred
);

-- A row is committed once the release's folder is complete, and before that is moved into place.
CREATE TABLE releases (number INTEGER PRIMARY KEY AUTOINCREMENT, version TEXT NOT NULL);

-- The split of every item that was ever released. A row is never changed or deleted.
CREATE TABLE splits (
    item TEXT PRIMARY KEY REFERENCES items (id),
    split TEXT NOT NULL CHECK (split IN ('train', 'valid', 'test')),
    release INTEGER NOT NULL REFERENCES releases  -- the first that held it
) WITHOUT ROWID;

-- What the latest release did with each item that had its final spans.
CREATE TABLE outcomes (
    item TEXT PRIMARY KEY,
    reason TEXT,  -- why it was left out; NULL if it was released
    detail TEXT
) WITHOUT ROWID;

-- What a model makes of the items. Each `rank` replaces its table whole, so neither holds anybody's work.

-- The items that await annotation.
CREATE TABLE suggestions (
    item TEXT PRIMARY KEY REFERENCES items (id),
    priority REAL NOT NULL,  -- from 0 to 1; higher goes first
    spans TEXT NOT NULL,  -- the model's, as [[start, end], ...]
    model TEXT NOT NULL  -- the name of its folder
) WITHOUT ROWID;

-- Released examples, each judged by a model that was not trained on it.
CREATE TABLE suspects (
    item TEXT PRIMARY KEY REFERENCES items (id),
    doubt REAL NOT NULL,  -- the higher, the likelier that the released spans are wrong
    spans TEXT NOT NULL,  -- the model's
    send INTEGER NOT NULL  -- 1 if it is to go to adjudication
) WITHOUT ROWID;

-- Small named values, as JSON: change counters, cached figures, the settings behind a decision.
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE threads (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    question TEXT NOT NULL,
    url TEXT,
    site TEXT,
    subject TEXT
);
CREATE INDEX threads_by_url ON threads (url) WHERE url IS NOT NULL;

-- A text is never changed. When a better parser reads a page differently, the old row is superseded.
CREATE TABLE answers (
    number INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL REFERENCES threads,
    id TEXT NOT NULL,
    text TEXT NOT NULL,
    likes INTEGER,
    accepted INTEGER NOT NULL,
    spans TEXT NOT NULL,  -- [[start, end], ...] from page structure
    defect TEXT,
    page TEXT,  -- the stored page that it was parsed from
    superseded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (thread, id)
);
CREATE INDEX answers_by_page ON answers (page) WHERE page IS NOT NULL;

CREATE TABLE items (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- selected: by the recipe; imported: skips selection; gold: tests annotators, and is never released;
    -- retired: no longer selected, but kept for the work that hangs on it
    state TEXT NOT NULL CHECK (state IN ('selected', 'imported', 'gold', 'retired')),
    answer INTEGER REFERENCES answers,
    question TEXT NOT NULL,
    context TEXT NOT NULL,
    url TEXT,
    site TEXT,
    subject TEXT
);
CREATE INDEX items_by_answer ON items (answer) WHERE answer IS NOT NULL;
CREATE INDEX items_by_state ON items (state);

-- Spans that need no gate. The newest row of an item and kind counts.
CREATE TABLE labels (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    kind TEXT NOT NULL CHECK (kind IN ('structure', 'imported', 'adjudicated', 'gold')),
    origin TEXT NOT NULL,
    spans TEXT NOT NULL,
    kappa REAL,
    answer_type TEXT,
    structure TEXT
);
CREATE INDEX labels_by_item ON labels (item, kind);

-- A person's yes or no to an item: as one of a question's best contexts, as a page labelled from
-- structure, or as worth keeping at adjudication. The newest row of an item and step counts.
CREATE TABLE reviews (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    step TEXT NOT NULL CHECK (step IN ('context', 'page', 'adjudication')),
    accepted INTEGER NOT NULL,
    reviewer TEXT NOT NULL
);
CREATE INDEX reviews_by_item ON reviews (item, step);

CREATE TABLE annotators (name TEXT PRIMARY KEY COLLATE NOCASE, pseudonym TEXT NOT NULL UNIQUE);

-- Every version is kept; one for each item and annotator is current.
CREATE TABLE annotations (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    annotator TEXT NOT NULL REFERENCES annotators (pseudonym),
    spans TEXT NOT NULL,
    flag TEXT,
    seconds REAL,
    made_at TEXT,
    prefilled INTEGER NOT NULL,  -- whether the annotator started from a model's spans
    source TEXT NOT NULL,
    current INTEGER NOT NULL
);
CREATE INDEX annotations_by_item ON annotations (item, annotator);

CREATE TABLE set_aside (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    record TEXT NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL,
    content TEXT NOT NULL
);

-- The people who were invited. A stalled one gets no work until they submit something or are invited again.
CREATE TABLE team (
    annotator TEXT PRIMARY KEY REFERENCES annotators (pseudonym),
    state TEXT NOT NULL CHECK (state IN ('active', 'stalled', 'left', 'reviewer')),
    account INTEGER,  -- their user id on the server, once they have signed up
    active_at TEXT NOT NULL  -- when they were last invited or last submitted
);

CREATE TABLE studio_projects (
    number INTEGER PRIMARY KEY,
    remote INTEGER NOT NULL,  -- its id on the server
    created_at TEXT NOT NULL,  -- tells it from a project with the same id on another server
    step TEXT NOT NULL CHECK (step IN ('spans', 'context', 'page', 'adjudication')),
    owner TEXT REFERENCES team,  -- null if it is shared
    places INTEGER NOT NULL,  -- how many people do each task
    guidelines TEXT,  -- digest of those that it was last sent
    present INTEGER NOT NULL DEFAULT 1,  -- whether the server had it when last asked
    pulled_at TEXT  -- the server's time at the start of the last finished pull
);

-- A row is written before its task is sent, and learns `remote` from a pull, so a kill duplicates nothing.
CREATE TABLE studio_tasks (
    number INTEGER PRIMARY KEY,
    project INTEGER NOT NULL REFERENCES studio_projects,
    item TEXT REFERENCES items (id),  -- null if someone else put the task there
    uid TEXT,  -- what the task's data calls the item
    shown TEXT,  -- digest of the text as it was sent
    remote INTEGER,
    -- closed: skipped by its owner; withdrawn: to be deleted on the server unless it holds work
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'closed', 'withdrawn')),
    taken INTEGER NOT NULL DEFAULT 0,  -- annotations that hold a place, sound or not
    prefilled INTEGER NOT NULL DEFAULT 0,  -- whether it opens with a model's spans
    pushed_at TEXT,
    UNIQUE (project, remote)
);
CREATE INDEX studio_tasks_by_item ON studio_tasks (item);
CREATE INDEX studio_tasks_by_uid ON studio_tasks (project, uid);

CREATE VIEW open_tasks AS
SELECT studio_tasks.number, project, item, step, owner, places - taken AS places, pushed_at
FROM studio_tasks JOIN studio_projects ON studio_projects.number = project
WHERE present AND state = 'open' AND taken < places;

-- Who must not be given an item: they 'skipped' it, or 'saw' someone else's work on it.
CREATE TABLE recusals (
    item TEXT NOT NULL REFERENCES items (id),
    annotator TEXT NOT NULL REFERENCES team,
    reason TEXT NOT NULL,
    PRIMARY KEY (item, annotator)
) WITHOUT ROWID;

-- What was ordered for an item that failed the gate.
CREATE TABLE cures (
    item TEXT NOT NULL REFERENCES items (id),
    cure TEXT NOT NULL CHECK (cure IN ('annotator', 'adjudicator')),
    PRIMARY KEY (item, cure)
) WITHOUT ROWID;

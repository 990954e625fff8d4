-- The files pages/NNNNNN.warc.gz. Bytes beyond `size` belong to no committed page, and are cut off.
CREATE TABLE archives (number INTEGER PRIMARY KEY, size INTEGER NOT NULL);

CREATE TABLE pages (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,  -- a hash of the bytes, and of the URL if they came with one
    url TEXT,  -- as fetched or given, or else as its markup says
    file TEXT,  -- what it was imported from; NULL if crawled
    subject TEXT,
    named_encoding TEXT,  -- by --encoding
    captured_at TEXT NOT NULL,
    archive INTEGER NOT NULL REFERENCES archives,
    position INTEGER NOT NULL,
    length INTEGER NOT NULL,
    -- The rest is the outcome of the latest parse.
    parsed_with TEXT NOT NULL,  -- a hash of the parsers' version and settings
    encoding TEXT,
    kind TEXT NOT NULL,
    site TEXT,
    threads INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    reason TEXT  -- why it gave no thread
);
CREATE INDEX pages_by_url ON pages (url) WHERE url IS NOT NULL;

-- The hosts that a crawl was started on. No URL of another is ever queued.
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    paused_until REAL NOT NULL DEFAULT 0  -- Unix time
) WITHOUT ROWID;

-- The queue and the seen set. A URL stays queued while it is in flight, so a kill loses nothing.
CREATE TABLE urls (
    url TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    subject TEXT,
    depth INTEGER NOT NULL,
    continues INTEGER NOT NULL,  -- a further page of a thread, which no quota holds back
    turn INTEGER NOT NULL,  -- the order of fetching is (turn, rank)
    rank INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    -- held: not fetched, for a reason that a later crawl looks at again
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'held', 'done')),
    reason TEXT,  -- why it gave no new page
    detail TEXT,
    page TEXT
) WITHOUT ROWID;
CREATE INDEX urls_queued ON urls (host, turn, rank) WHERE state = 'queued';

-- Questions fetched so far, to hold against a source's quota.
CREATE TABLE harvest (
    host TEXT NOT NULL,
    subject TEXT NOT NULL,
    questions INTEGER NOT NULL,
    PRIMARY KEY (host, subject)
) WITHOUT ROWID;

-- A folder, archive or single file that was imported. The names of its documents start with its name.
CREATE TABLE collections (name TEXT PRIMARY KEY, path TEXT NOT NULL) WITHOUT ROWID;

-- Each document as it was last imported. Passages that were paired stay in `answers` when it changes.
CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,  -- of the file's content
    method INTEGER NOT NULL,  -- the version of the readers and the cutting
    passage_size INTEGER NOT NULL,
    page_starts TEXT NOT NULL,  -- as JSON
    text TEXT NOT NULL
);

CREATE TABLE passages (
    document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    id TEXT NOT NULL,  -- follows from its text alone
    page INTEGER,
    headings TEXT,
    PRIMARY KEY (document, start)
) WITHOUT ROWID;

CREATE TABLE questions (
    id TEXT PRIMARY KEY,
    text TEXT NOT NULL,  -- masked
    origin TEXT NOT NULL,  -- people, or model:NAME
    thread TEXT NOT NULL,  -- the id of the thread that holds its passages
    pairing TEXT  -- what the latest pairing made of it: the retriever's name, no_passage or rarely_asked
) WITHOUT ROWID;

-- How often each file has a question. A question with no row here was removed.
CREATE TABLE question_counts (
    question TEXT NOT NULL REFERENCES questions,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,  -- of all the file's questions, so that a copy of it is not counted again
    times INTEGER NOT NULL,
    PRIMARY KEY (question, source)
) WITHOUT ROWID;

-- The passages that a team's own retriever found for a question, or that a model wrote it for.
CREATE TABLE rankings (
    question TEXT PRIMARY KEY REFERENCES questions,
    passages TEXT NOT NULL,  -- their ids as JSON, best first
    source TEXT NOT NULL
) WITHOUT ROWID;

-- The passages that a model was asked to write a question for.
CREATE TABLE question_attempts (
    source TEXT NOT NULL,  -- model:NAME
    passage TEXT NOT NULL,
    outcome TEXT NOT NULL,  -- kept, or why not
    PRIMARY KEY (source, passage)
) WITHOUT ROWID;

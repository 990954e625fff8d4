-- Each file that was imported, known by its content, so that an old one can come again and undo no correction.
CREATE TABLE imported_files (
    number INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    options TEXT NOT NULL,  -- as JSON. With other options it is another reading, and counts as new
    path TEXT NOT NULL,  -- absolute
    name TEXT NOT NULL,  -- as the user gave it
    edition INTEGER NOT NULL,  -- as in `answers`
    finished INTEGER NOT NULL DEFAULT 0,
    site TEXT,  -- of a Stack Exchange dump: its host, or '' if that is unknown
    format TEXT,  -- of a dataset: the format that writes its layout, unless that is our own
    split TEXT,
    examples INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX imported_files_by_digest ON imported_files (digest);
CREATE INDEX imported_files_by_path ON imported_files (path);

ALTER TABLE answers ADD COLUMN edited_at TEXT;  -- when its source last changed it

-- Imported labels whose offsets were wrong in their file.
CREATE TABLE repaired_labels (
    label INTEGER PRIMARY KEY,  -- its number in `labels`
    written TEXT NOT NULL,  -- [[start, end, text], ...] as the file had them
    message TEXT NOT NULL
);

-- The further addresses under which an item came again, by which a takedown may name it.
CREATE TABLE item_urls (item TEXT NOT NULL, url TEXT NOT NULL, PRIMARY KEY (item, url)) WITHOUT ROWID;

-- What was set aside from a file that has been read again since.
CREATE TABLE once_set_aside (
    id TEXT PRIMARY KEY, source TEXT, record TEXT, reason TEXT, message TEXT, content TEXT, item TEXT, annotator TEXT
);
CREATE INDEX set_aside_by_source ON set_aside (source);

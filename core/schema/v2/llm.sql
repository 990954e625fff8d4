-- The prompts under which language models marked items. Such an annotation's `source` is its prompt's id.
CREATE TABLE model_prompts (id TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;

-- What a record is travels with it. A column of type META holds the user's own fields, as a JSON object.
ALTER TABLE threads ADD COLUMN question_origin TEXT;

ALTER TABLE answers ADD COLUMN document TEXT;
ALTER TABLE answers ADD COLUMN document_start INTEGER;
ALTER TABLE answers ADD COLUMN document_page INTEGER;
ALTER TABLE answers ADD COLUMN headings TEXT;
ALTER TABLE answers ADD COLUMN split TEXT;
ALTER TABLE answers ADD COLUMN meta META TEXT;

ALTER TABLE items ADD COLUMN document TEXT;
ALTER TABLE items ADD COLUMN document_start INTEGER;
ALTER TABLE items ADD COLUMN document_page INTEGER;
ALTER TABLE items ADD COLUMN headings TEXT;
ALTER TABLE items ADD COLUMN split TEXT;
ALTER TABLE items ADD COLUMN meta META TEXT;
ALTER TABLE items ADD COLUMN question_origin TEXT;

ALTER TABLE annotations ADD COLUMN guidelines TEXT;  -- the version that the annotator saw

-- A stored span is [start, end], or [start, end, confidence, part, label] if it has any of those.
UPDATE answers SET spans = (
    SELECT json_group_array(json_array(
        json_extract(value, '$[0]'), json_extract(value, '$[1]'), NULL, json_extract(parts, '$[' || json_each.key || ']'), NULL))
    FROM json_each(spans)
) WHERE parts IS NOT NULL;
ALTER TABLE answers DROP COLUMN parts;

-- Rebuilt to take a further kind.
ALTER TABLE labels RENAME TO old_labels;
CREATE TABLE labels (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    kind TEXT NOT NULL,  -- structure, checked, imported, adjudicated or gold
    origin TEXT NOT NULL,
    spans TEXT NOT NULL,
    kappa REAL,
    answer_type TEXT,
    structure TEXT,
    trust REAL
);
INSERT INTO labels SELECT number, item, kind, origin, iif(parts IS NULL, spans, (
    SELECT json_group_array(json_array(
        json_extract(value, '$[0]'), json_extract(value, '$[1]'), NULL, json_extract(parts, '$[' || key || ']'), NULL))
    FROM json_each(spans)
)), kappa, answer_type, structure, trust FROM old_labels;
DROP TABLE old_labels;
CREATE INDEX labels_by_item ON labels (item, kind);

UPDATE released_labels SET spans = (
    SELECT json_group_array(json_array(
        json_extract(value, '$[0]'), json_extract(value, '$[1]'), NULL, json_extract(parts, '$[' || key || ']'), NULL))
    FROM json_each(spans)
) WHERE parts IS NOT NULL;
ALTER TABLE released_labels DROP COLUMN parts;

-- All that models make of items. `annotations` holds only people's work, so no figure about people can count a model's.
ALTER TABLE suggestions RENAME TO ranked_items;
CREATE TABLE suggestions (
    number INTEGER PRIMARY KEY,
    item TEXT NOT NULL REFERENCES items (id),
    annotator TEXT NOT NULL,  -- the model's name
    -- marks: its own answer, kept in every version; queue: `score` is the item's priority; doubt: `score` is how
    -- likely the item's label is wrong. A new ranking replaces all the rows of its purpose.
    purpose TEXT NOT NULL DEFAULT 'marks' CHECK (purpose IN ('marks', 'queue', 'doubt')),
    spans TEXT NOT NULL,
    score REAL,
    flag TEXT,
    seconds REAL,
    made_at TEXT,
    prefilled INTEGER NOT NULL DEFAULT 0,
    guidelines TEXT,
    source TEXT NOT NULL DEFAULT '',  -- the file, or the id of the prompt
    current INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX suggestions_by_item ON suggestions (item, purpose);

-- Items that are sent to an adjudicator because their label is in doubt.
CREATE TABLE referrals (item TEXT PRIMARY KEY REFERENCES items (id)) WITHOUT ROWID;

DROP VIEW people_annotations;
INSERT INTO suggestions (item, annotator, spans, flag, seconds, made_at, prefilled, source, current)
SELECT item, annotator, spans, flag, seconds, made_at, prefilled, source, current
FROM annotations JOIN annotators ON pseudonym = annotator WHERE kind = 'model' ORDER BY number;
DELETE FROM annotations WHERE annotator IN (SELECT pseudonym FROM annotators WHERE kind = 'model');
INSERT INTO suggestions (item, annotator, purpose, spans, score) SELECT item, model, 'queue', spans, priority FROM ranked_items;
INSERT INTO suggestions (item, annotator, purpose, spans, score) SELECT item, 'cross-validation', 'doubt', spans, doubt FROM suspects;
INSERT INTO referrals SELECT item FROM suspects WHERE send;
DROP TABLE ranked_items;
DROP TABLE suspects;

CREATE VIEW all_marks AS
SELECT number, item, annotator, spans, flag, seconds, made_at, prefilled, guidelines, source, current, 'person' AS kind
FROM annotations UNION ALL
SELECT number, item, annotator, spans, flag, seconds, made_at, prefilled, guidelines, source, current, 'model'
FROM suggestions WHERE purpose = 'marks';

-- How the latest release took an item that people had not finished: 'rescued' or 'model_labelled'.
ALTER TABLE outcomes ADD COLUMN taken_as TEXT;
UPDATE outcomes SET taken_as = 'model_labelled' WHERE item IN (SELECT item FROM released_labels WHERE method = 'model');
UPDATE outcomes SET taken_as = 'rescued'
WHERE taken_as IS NULL AND item IN (SELECT item FROM verdicts WHERE verdict = 'fail' AND rescuable);

-- A question's body, and the credit that a licence may ask for.
ALTER TABLE threads ADD COLUMN description TEXT;

ALTER TABLE answers ADD COLUMN author TEXT;
ALTER TABLE answers ADD COLUMN author_url TEXT;
ALTER TABLE answers ADD COLUMN licence TEXT;
ALTER TABLE answers ADD COLUMN confidence REAL;  -- that its spans are the page's real list
ALTER TABLE answers ADD COLUMN parts TEXT;  -- as JSON, for each span the title of its method or part

ALTER TABLE items ADD COLUMN description TEXT;
ALTER TABLE items ADD COLUMN author TEXT;
ALTER TABLE items ADD COLUMN author_url TEXT;
ALTER TABLE items ADD COLUMN licence TEXT;

ALTER TABLE labels ADD COLUMN trust REAL;
ALTER TABLE labels ADD COLUMN parts TEXT;

ALTER TABLE set_aside ADD COLUMN item TEXT NOT NULL DEFAULT '';
ALTER TABLE set_aside ADD COLUMN annotator TEXT NOT NULL DEFAULT '';

ALTER TABLE annotators ADD COLUMN kind TEXT NOT NULL DEFAULT 'person' CHECK (kind IN ('person', 'model'));

-- Every figure about people starts here, so that none can count a model's marks.
CREATE VIEW people_annotations AS
SELECT * FROM annotations WHERE annotator NOT IN (SELECT pseudonym FROM annotators WHERE kind = 'model');

ALTER TABLE verdicts ADD COLUMN trust REAL;  -- the expected F1 of the merged spans
ALTER TABLE verdicts ADD COLUMN rescuable INTEGER NOT NULL DEFAULT 0;  -- failed, but trusted enough for train
ALTER TABLE verdicts ADD COLUMN gain REAL;  -- of a failing item, what its cure is expected to add

-- The gate's decision on each annotated item; recomputed from annotations and the recipe.
CREATE TABLE verdicts (
    item TEXT PRIMARY KEY REFERENCES items (id),
    verdict TEXT NOT NULL,
    kappa REAL,
    spans TEXT NOT NULL,  -- merged: [[start, end], ...]
    confidences TEXT NOT NULL,  -- one for each span
    cure TEXT  -- of a failing item, the likelier: 'annotator' or 'adjudicator'
);

-- What was measured, so that a new threshold needs no new measuring. The rows, in order, hold one
-- agreement.measures.MEASURE for each verdict. This is a cache: another layout just measures again.
CREATE TABLE measures (number INTEGER PRIMARY KEY, packed BLOB NOT NULL);

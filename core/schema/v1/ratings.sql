-- A human evaluation's answers. One that several systems gave is rated once, and counts for each.
CREATE TABLE rated_answers (
    uid TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    example TEXT NOT NULL,
    question TEXT NOT NULL,
    context TEXT NOT NULL,
    spans TEXT NOT NULL,  -- their texts, as JSON
    systems TEXT NOT NULL  -- their names, as JSON; these never go to the server
);

-- Each rater's newest scores for an answer.
CREATE TABLE ratings (
    answer TEXT NOT NULL REFERENCES rated_answers,
    rater TEXT NOT NULL REFERENCES team,
    scores TEXT NOT NULL,  -- {"overall": [4], "completeness": [one for each span], ...}
    PRIMARY KEY (answer, rater)
) WITHOUT ROWID;

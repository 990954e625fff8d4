-- The word counts and boilerplate that the latest selection scored with, so that `explain` finds the same cues.
CREATE TABLE selection_corpus (threads INTEGER NOT NULL, packed BLOB NOT NULL);

-- What the user said of a random selected answer.
CREATE TABLE selection_checks (
    answer INTEGER PRIMARY KEY REFERENCES answers,
    good INTEGER NOT NULL,
    pool TEXT NOT NULL  -- the same for checks that were drawn from the same selection
);

-- Users' own filters and scores, and what they said. Both stay, so that a command can select without the function.
CREATE TABLE selection_functions (name TEXT PRIMARY KEY, about TEXT, newest_answer INTEGER NOT NULL);
CREATE TABLE selection_results (
    answer INTEGER NOT NULL,
    name TEXT NOT NULL,
    result NOT NULL,  -- a filter's reason or a score's points. An answer that was let through unchanged has no row
    PRIMARY KEY (answer, name)
) WITHOUT ROWID;

-- Two facts become one `SelectionRecord`.
INSERT INTO facts (key, value)
SELECT 'selection', json_set(account.value, '$.basis', json_object(
    'method', json_extract(basis.value, '$[0]'),
    'threads', json_extract(basis.value, '$[1]'),
    'settings', json_extract(basis.value, '$[2]'),
    'spans_from', json_extract(basis.value, '$[3]'),
    'unselected_work', json_extract(basis.value, '$[4]'),
    'weights', json_extract(basis.value, '$[5]'),
    'judge', json_extract(basis.value, '$[6]')))
FROM facts AS account, facts AS basis WHERE account.key = 'select.account' AND basis.key = 'select.basis';
DELETE FROM facts WHERE key IN ('select.account', 'select.basis');

ALTER TABLE team ADD COLUMN invitation TEXT;  -- the secret in their own link; null once they are removed
ALTER TABLE team ADD COLUMN invited_at TEXT;
ALTER TABLE team ADD COLUMN reset_at TEXT;  -- from then until they next log in, their link sets a new password
ALTER TABLE team ADD COLUMN login TEXT;  -- the address that they signed up with, where it is not the invited one

-- Whether the link that they were sent is Label Studio's one for everybody, as all links were in version 1.
ALTER TABLE team ADD COLUMN shared_link INTEGER NOT NULL DEFAULT 0;
UPDATE team SET shared_link = 1 WHERE state != 'left';

-- Whether the reviewers' steps are open to them. In version 1 they were open to all, so whoever did one keeps them.
ALTER TABLE team ADD COLUMN may_review INTEGER NOT NULL DEFAULT 0;
UPDATE team SET may_review = 1 WHERE state = 'reviewer' OR annotator IN (SELECT reviewer FROM reviews);

-- Its tasks do not fit today's screen. It is still pulled, and a push moves its open tasks to a new project.
ALTER TABLE studio_projects ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
UPDATE studio_projects SET outdated = 1 WHERE step = 'page';

-- Version 1 set aside work that now counts, so the next pull reads everything again.
UPDATE studio_projects SET pulled_at = NULL
WHERE EXISTS (SELECT 1 FROM set_aside WHERE reason IN ('cross_edited', 'not_on_team', 'no_annotator'));

ALTER TABLE rated_answers ADD COLUMN offsets TEXT;  -- where its spans stand: [[start, end], ...]; null in version 1

ALTER TABLE urls ADD COLUMN refusals INTEGER NOT NULL DEFAULT 0;  -- how often the site sent a wall in its place
ALTER TABLE urls ADD COLUMN barren INTEGER NOT NULL DEFAULT 0;  -- pages before it in its series that gave nothing new
-- `continues` now counts the pages of its thread before it.

-- Version 1 marked these done, though no page had arrived and the site had not said that it was gone.
UPDATE urls SET state = 'held'
WHERE state = 'done' AND page IS NULL
    AND (reason LIKE 'http%' AND reason NOT IN ('http_404', 'http_410') OR reason IN ('empty', 'endless_redirects'));

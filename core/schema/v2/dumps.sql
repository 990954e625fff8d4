ALTER TABLE answers ADD COLUMN key TEXT;  -- the source's own id for it
-- The same for all that one import brought, and higher for a later one, so that a correction wins. 0 for pages.
ALTER TABLE answers ADD COLUMN edition INTEGER NOT NULL DEFAULT 0;

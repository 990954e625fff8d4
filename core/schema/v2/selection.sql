ALTER TABLE decisions ADD COLUMN score REAL;  -- from 0 to 1; NULL where the recipe scores nothing

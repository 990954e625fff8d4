-- Each annotated item as a few numbers, so that a gate reads only the texts of items with new work. This is a cache:
-- the fact `agreement.packed` says under which settings it was made, and up to which annotation.
CREATE TABLE packed_items (
    item TEXT PRIMARY KEY,
    annotators TEXT NOT NULL,  -- pseudonyms, with spaces between them
    characters INTEGER NOT NULL,
    subjects INTEGER NOT NULL,
    annotations BLOB NOT NULL,
    spans BLOB NOT NULL,
    punctuation BLOB NOT NULL
) WITHOUT ROWID;

-- Annotations are otherwise only added, and contexts never change.
CREATE TRIGGER packed_annotation_removed AFTER DELETE ON annotations
BEGIN DELETE FROM facts WHERE key = 'agreement.packed'; END;
CREATE TRIGGER packed_context_changed AFTER UPDATE OF context ON items WHEN NEW.context != OLD.context
BEGIN DELETE FROM facts WHERE key = 'agreement.packed'; END;

DELETE FROM facts WHERE key IN ('agreement.basis', 'agreement.rule', 'agreement.besides', 'agreement.gold');
DELETE FROM measures;

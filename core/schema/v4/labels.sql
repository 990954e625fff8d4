-- Who made an `adjudicated` label, so that it can stop counting with the rest of their work.
ALTER TABLE labels ADD COLUMN reviewer TEXT;

UPDATE labels SET reviewer = audit_items.reviewer FROM audit_items WHERE audit_items.label = labels.number;

-- Earlier versions stored a review beside every other such label, and credited the newest with the item's spans.
UPDATE labels SET reviewer = (
    SELECT reviewer FROM reviews
    WHERE reviews.item = labels.item AND accepted AND step = iif(labels.origin = 'adjudicator', 'adjudication', 'page')
    ORDER BY number DESC
) WHERE kind = 'adjudicated' AND reviewer IS NULL;

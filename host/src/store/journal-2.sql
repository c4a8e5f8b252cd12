-- Version 2 of the journal.

-- The turn that made it and its place among that turn's steps, until the turn has been undone.
ALTER TABLE changes ADD COLUMN turn TEXT;
ALTER TABLE changes ADD COLUMN step INTEGER;

-- The size of the content that is kept for it.
ALTER TABLE changes ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
UPDATE changes SET bytes = (
    SELECT coalesce(sum(before ->> 'size'), 0) FROM entries
    WHERE change = changes.id AND blob IS NOT NULL
);

-- Version 4 of the journal.

-- The SHA-256 of what an edit left, if that is kept, so that an undo can tell it from later edits.
ALTER TABLE entries ADD COLUMN written TEXT;
CREATE INDEX entries_by_written ON entries (written) WHERE written IS NOT NULL;

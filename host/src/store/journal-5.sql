-- Version 5 of the journal.

-- Whose history it is in. The operator's is ''.
ALTER TABLE changes ADD COLUMN tenant TEXT NOT NULL DEFAULT '';

-- Version 3 of the journal.

-- The run of a script that made it, and its place among that run's changes, from 1.
ALTER TABLE changes ADD COLUMN run TEXT;
ALTER TABLE changes ADD COLUMN run_step INTEGER;
CREATE INDEX changes_by_run ON changes (run) WHERE run IS NOT NULL;

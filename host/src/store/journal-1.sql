-- Version 1 of the journal.

-- A change is `pending` from before its first effect until after its last.
CREATE TABLE changes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,    -- its real path
    pending   INTEGER NOT NULL,
    token     TEXT NOT NULL,    -- in the names of its temporary files
    time_ms   INTEGER NOT NULL, -- since the Unix epoch
    agent     TEXT NOT NULL,
    source    TEXT NOT NULL,    -- the tool or the SDK method
    undoes    INTEGER
) STRICT;
CREATE INDEX changes_by_workspace ON changes (workspace, pending, id);

CREATE TABLE entries (
    change INTEGER NOT NULL,
    path   TEXT NOT NULL,
    before TEXT NOT NULL, -- a state, as JSON
    after  TEXT NOT NULL,
    blob   TEXT,          -- the SHA-256 of what was there before, if that is kept
    PRIMARY KEY (change, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_by_blob ON entries (blob) WHERE blob IS NOT NULL;

-- Content, by its SHA-256, in parts small enough to hold in memory.
CREATE TABLE blobs (
    sha256 TEXT NOT NULL,
    part   INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (sha256, part)
) STRICT;

-- The latest interrupted change of each workspace that has been settled.
CREATE TABLE recoveries (
    workspace TEXT PRIMARY KEY,
    change    INTEGER NOT NULL, -- the newest id that had been given out by then
    detail    TEXT NOT NULL
) STRICT;

-- Version 1 of the runs.

-- A run of a script, or a direct call.
CREATE TABLE runs (
    seq        INTEGER PRIMARY KEY, -- one above the last, so it also counts them
    id         TEXT NOT NULL UNIQUE,
    agent      TEXT NOT NULL,
    status     TEXT NOT NULL,
    host       TEXT,          -- while it is running
    expires_ms INTEGER,       -- set just while it has a state
    summary    TEXT NOT NULL, -- JSON
    state      BLOB,          -- what it can go on from, as MessagePack
    details    TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX runs_by_agent ON runs (agent, seq);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_both ON runs (agent, status, seq);
CREATE INDEX runs_by_expiry ON runs (expires_ms) WHERE expires_ms IS NOT NULL;

-- Its record: lists of entries as MessagePack, in order.
CREATE TABLE parts (number INTEGER PRIMARY KEY, run TEXT NOT NULL, entries BLOB NOT NULL) STRICT;
CREATE INDEX parts_by_run ON parts (run, number);

-- Large answers, each once, and the runs that were given them.
CREATE TABLE answers (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT;
CREATE TABLE uses (run TEXT NOT NULL, sha256 TEXT NOT NULL, PRIMARY KEY (run, sha256)) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_answer ON uses (sha256);

-- Questions that nobody could answer when they were asked.
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    key        TEXT NOT NULL,    -- the hash of exactly what is asked
    run        TEXT,             -- with `number`, the call of a script that it is for; with none, the next such call
    number     INTEGER NOT NULL,
    status     TEXT NOT NULL,    -- pending, approved or denied
    is_used    INTEGER NOT NULL,
    reason     TEXT,
    expires_ms INTEGER NOT NULL,
    request    TEXT NOT NULL     -- JSON; once it is answered, only the name of its `call`
) STRICT;
CREATE INDEX approvals_by_key ON approvals (key);
CREATE INDEX approvals_by_run ON approvals (run) WHERE run IS NOT NULL;
CREATE INDEX approvals_by_status ON approvals (status, expires_ms);

-- The commands that each host has running, as JSON.
CREATE TABLE jobs (host TEXT PRIMARY KEY, jobs TEXT NOT NULL) STRICT;

CREATE TRIGGER run_is_forgotten AFTER DELETE ON runs BEGIN
    DELETE FROM parts WHERE run = old.id;
    DELETE FROM uses WHERE run = old.id;
    DELETE FROM approvals WHERE run = old.id;
END;
CREATE TRIGGER answer_is_unused AFTER DELETE ON uses BEGIN
    DELETE FROM answers WHERE sha256 = old.sha256 AND NOT EXISTS (SELECT 1 FROM uses WHERE sha256 = old.sha256);
END;

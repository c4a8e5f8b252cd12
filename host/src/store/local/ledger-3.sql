-- Version 3 of the ledger.

-- What scripts keep with `store`.
CREATE TABLE stored (
    agent      TEXT NOT NULL,
    workspace  TEXT NOT NULL,    -- empty, unless the turn names no agent
    key        TEXT NOT NULL,
    bytes      INTEGER NOT NULL, -- what it counts for against the quota
    expires_ms INTEGER,          -- for a turn with neither an agent nor a workspace
    value      TEXT NOT NULL,    -- JSON
    PRIMARY KEY (agent, workspace, key)
) STRICT;
CREATE INDEX stored_by_expiry ON stored (expires_ms) WHERE expires_ms IS NOT NULL;

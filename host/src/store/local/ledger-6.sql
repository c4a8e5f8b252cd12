-- Version 6 of the ledger. Each plugin has a store of its own beside the agent's.

ALTER TABLE stored RENAME TO old;
CREATE TABLE stored (
    tenant     TEXT NOT NULL,
    agent      TEXT NOT NULL,
    workspace  TEXT NOT NULL,    -- empty, unless the turn names no agent
    plugin     TEXT NOT NULL,    -- empty for the agent's own
    key        TEXT NOT NULL,
    bytes      INTEGER NOT NULL, -- what it counts for against the quota
    expires_ms INTEGER,          -- for a turn with neither an agent nor a workspace
    value      TEXT NOT NULL,    -- JSON
    PRIMARY KEY (tenant, agent, workspace, plugin, key)
) STRICT;
INSERT INTO stored SELECT tenant, agent, workspace, '', key, bytes, expires_ms, value FROM old;
DROP TABLE old;
CREATE INDEX stored_by_expiry ON stored (expires_ms) WHERE expires_ms IS NOT NULL;

-- Version 5 of the ledger. Each row is one tenant's, and each tenant counts its own ids. The operator's is ''.

ALTER TABLE accounts RENAME TO old;
CREATE TABLE accounts (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), workspace AS (body ->> 'workspace'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO accounts SELECT '', id, body FROM old;
DROP TABLE old;
CREATE UNIQUE INDEX accounts_by_owner ON accounts (tenant, agent, coalesce(workspace, ''));

ALTER TABLE chats RENAME TO old;
CREATE TABLE chats (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), creator AS (body ->> 'creator'), workspace AS (body ->> 'workspace'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO chats SELECT '', id, body FROM old;
DROP TABLE old;
CREATE INDEX chats_by_agent ON chats (tenant, agent);
CREATE INDEX chats_by_creator ON chats (tenant, creator);
CREATE INDEX chats_by_workspace ON chats (tenant, workspace) WHERE workspace IS NOT NULL;

ALTER TABLE posts RENAME TO old;
CREATE TABLE posts (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    chat AS (body ->> 'chat'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO posts SELECT '', id, body FROM old;
DROP TABLE old;
CREATE INDEX posts_by_chat ON posts (tenant, chat, id);

ALTER TABLE wakes RENAME TO old;
CREATE TABLE wakes (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), state AS (body ->> 'state'), due AS (body ->> 'due_ms'),
    owner AS (body ->> 'owner'), watcher AS (body ->> 'watcher'), target AS (body ->> 'target'),
    folder AS (body ->> 'folder'), chain AS (body ->> 'chain'), task AS (body ->> 'task'),
    call_in AS (iif(body ->> 'call' IS NULL, NULL, body ->> 'chat')),
    PRIMARY KEY (tenant, id)
);
INSERT INTO wakes SELECT '', id, body FROM old;
DROP TABLE old;
CREATE INDEX wakes_by_time ON wakes (tenant, agent, due, id) WHERE state = 'pending';
CREATE INDEX wakes_by_folder ON wakes (tenant, agent, folder) WHERE state = 'pending' AND folder IS NOT NULL;
CREATE INDEX wakes_by_owner ON wakes (tenant, owner) WHERE owner IS NOT NULL;
CREATE INDEX wakes_by_watcher ON wakes (tenant, watcher) WHERE watcher IS NOT NULL;
CREATE INDEX wakes_by_target ON wakes (tenant, target) WHERE target IS NOT NULL;
CREATE INDEX wakes_by_chain ON wakes (tenant, chain) WHERE chain IS NOT NULL;
CREATE INDEX wakes_by_task ON wakes (tenant, task) WHERE task IS NOT NULL;
CREATE INDEX wakes_by_call ON wakes (tenant, call_in, id) WHERE call_in IS NOT NULL;

ALTER TABLE tasks RENAME TO old;
CREATE TABLE tasks (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), status AS (body ->> 'status'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO tasks SELECT '', id, body FROM old;
DROP TABLE old;
CREATE INDEX tasks_by_agent ON tasks (tenant, agent, status, id);

ALTER TABLE checklists RENAME TO old;
CREATE TABLE checklists (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    subject AS (body ->> 'subject'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO checklists SELECT '', id, body FROM old;
DROP TABLE old;
CREATE UNIQUE INDEX checklists_by_subject ON checklists (tenant, subject);

ALTER TABLE worktrees RENAME TO old;
CREATE TABLE worktrees (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    repository AS (body ->> 'repository'), agent AS (body ->> 'agent'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO worktrees SELECT '', id, body FROM old;
DROP TABLE old;
CREATE UNIQUE INDEX worktrees_by_repository ON worktrees (tenant, repository, agent);

ALTER TABLE locks RENAME TO old;
CREATE TABLE locks (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
    repository AS (body ->> 'repository'), expires AS (body ->> 'expires_ms'),
    PRIMARY KEY (tenant, id)
);
INSERT INTO locks SELECT '', id, body FROM old;
DROP TABLE old;
CREATE INDEX locks_by_repository ON locks (tenant, repository, id);

ALTER TABLE stored RENAME TO old;
CREATE TABLE stored (
    tenant     TEXT NOT NULL,
    agent      TEXT NOT NULL,
    workspace  TEXT NOT NULL,    -- empty, unless the turn names no agent
    key        TEXT NOT NULL,
    bytes      INTEGER NOT NULL, -- what it counts for against the quota
    expires_ms INTEGER,          -- for a turn with neither an agent nor a workspace
    value      TEXT NOT NULL,    -- JSON
    PRIMARY KEY (tenant, agent, workspace, key)
) STRICT;
INSERT INTO stored SELECT '', * FROM old;
DROP TABLE old;
CREATE INDEX stored_by_expiry ON stored (expires_ms) WHERE expires_ms IS NOT NULL;

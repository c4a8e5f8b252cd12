-- Version 2 of the ledger.

-- Turns that name no agent have an account, and chats, for each workspace.
ALTER TABLE accounts ADD COLUMN workspace AS (body ->> 'workspace');
ALTER TABLE chats ADD COLUMN workspace AS (body ->> 'workspace');
CREATE INDEX chats_by_workspace ON chats (workspace) WHERE workspace IS NOT NULL;
DROP INDEX accounts_by_agent;
CREATE UNIQUE INDEX accounts_by_owner ON accounts (agent, coalesce(workspace, ''));

-- Version 1 does not say which workspace theirs are for, so they go to the first that uses them.
UPDATE accounts SET body = json_set(body, '$.workspace', 'unclaimed') WHERE agent = 'default';
UPDATE chats SET body = json_set(body, '$.workspace', 'unclaimed') WHERE 'default' IN (agent, creator);

-- A question is known by its message. One that was open is asked again.
UPDATE wakes SET body = json_remove(body, '$.question');

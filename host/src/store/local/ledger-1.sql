-- Each row is one record, as JSON. The other columns are computed from it, for finding it.

CREATE TABLE accounts (id INTEGER PRIMARY KEY, body TEXT NOT NULL, agent AS (body ->> 'agent'));
CREATE UNIQUE INDEX accounts_by_agent ON accounts (agent);

CREATE TABLE chats (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), creator AS (body ->> 'creator')
);
CREATE INDEX chats_by_agent ON chats (agent);
CREATE INDEX chats_by_creator ON chats (creator);

CREATE TABLE posts (id INTEGER PRIMARY KEY, body TEXT NOT NULL, chat AS (body ->> 'chat'));
CREATE INDEX posts_by_chat ON posts (chat);

CREATE TABLE wakes (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), state AS (body ->> 'state'), due AS (body ->> 'due_ms'),
    owner AS (body ->> 'owner'), watcher AS (body ->> 'watcher'), target AS (body ->> 'target'),
    folder AS (body ->> 'folder'), chain AS (body ->> 'chain'), task AS (body ->> 'task'),
    call_in AS (iif(body ->> 'call' IS NULL, NULL, body ->> 'chat'))
);
CREATE INDEX wakes_by_time ON wakes (agent, due) WHERE state = 'pending';
CREATE INDEX wakes_by_folder ON wakes (agent, folder) WHERE state = 'pending' AND folder IS NOT NULL;
CREATE INDEX wakes_by_owner ON wakes (owner) WHERE owner IS NOT NULL;
CREATE INDEX wakes_by_watcher ON wakes (watcher) WHERE watcher IS NOT NULL;
CREATE INDEX wakes_by_target ON wakes (target) WHERE target IS NOT NULL;
CREATE INDEX wakes_by_chain ON wakes (chain) WHERE chain IS NOT NULL;
CREATE INDEX wakes_by_task ON wakes (task) WHERE task IS NOT NULL;
CREATE INDEX wakes_by_call ON wakes (call_in) WHERE call_in IS NOT NULL;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    agent AS (body ->> 'agent'), status AS (body ->> 'status')
);
CREATE INDEX tasks_by_agent ON tasks (agent, status);

CREATE TABLE checklists (id INTEGER PRIMARY KEY, body TEXT NOT NULL, subject AS (body ->> 'subject'));
CREATE UNIQUE INDEX checklists_by_subject ON checklists (subject);

CREATE TABLE worktrees (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    repository AS (body ->> 'repository'), agent AS (body ->> 'agent')
);
CREATE UNIQUE INDEX worktrees_by_repository ON worktrees (repository, agent);

CREATE TABLE locks (
    id INTEGER PRIMARY KEY, body TEXT NOT NULL,
    repository AS (body ->> 'repository'), expires AS (body ->> 'expires_ms')
);
CREATE INDEX locks_by_repository ON locks (repository);

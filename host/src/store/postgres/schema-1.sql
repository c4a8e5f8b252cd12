-- Version 1 of the store. The tables are those of the ledger, the runs and the small files of a state folder.

CREATE FUNCTION tenant() RETURNS text STABLE LANGUAGE sql AS $$ SELECT current_setting('turnbox.tenant') $$;
CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql AS $$ SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint $$;
CREATE FUNCTION lock_of(name text) RETURNS bigint IMMUTABLE LANGUAGE sql AS $$ SELECT hashtextextended('turnbox/' || name, 0) $$;
-- As SQLite has them.
CREATE FUNCTION instr(text, text) RETURNS integer IMMUTABLE LANGUAGE sql AS $$ SELECT strpos($1, $2) $$;
CREATE FUNCTION octet_length(json) RETURNS integer IMMUTABLE LANGUAGE sql AS $$ SELECT pg_catalog.octet_length($1::text) $$;

-- Each transaction begins with this. Reading the format keeps a migration waiting until it has ended.
CREATE FUNCTION enter(tenant text, lock text, OUT now_ms bigint, OUT format bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('turnbox.tenant', tenant, true), pg_advisory_xact_lock(lock_of(lock));
    SELECT now_ms(), version INTO now_ms, format FROM format;
END $$;

-- The hosts that are at work. `session` is the `application_name` of their connections.
CREATE TABLE hosts (id text COLLATE "C" PRIMARY KEY, session text NOT NULL, until_ms bigint NOT NULL);

-- Agents' settings, tokens, and what has been approved for always.
CREATE TABLE documents (folder text COLLATE "C", name text COLLATE "C", json text NOT NULL, PRIMARY KEY (folder, name));

-- The ledger. Each row is one record, and the other columns are computed from it, for finding it.

CREATE TABLE all_accounts (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    agent     text COLLATE "C" GENERATED ALWAYS AS (body ->> 'agent') STORED,
    workspace text COLLATE "C" GENERATED ALWAYS AS (body ->> 'workspace') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE UNIQUE INDEX accounts_by_owner ON all_accounts (tenant, agent, coalesce(workspace, ''));

CREATE TABLE all_chats (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    agent     text COLLATE "C" GENERATED ALWAYS AS (body ->> 'agent') STORED,
    creator   text COLLATE "C" GENERATED ALWAYS AS (body ->> 'creator') STORED,
    workspace text COLLATE "C" GENERATED ALWAYS AS (body ->> 'workspace') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX chats_by_agent ON all_chats (tenant, agent);
CREATE INDEX chats_by_creator ON all_chats (tenant, creator);
CREATE INDEX chats_by_workspace ON all_chats (tenant, workspace) WHERE workspace IS NOT NULL;

CREATE TABLE all_posts (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    chat text COLLATE "C" GENERATED ALWAYS AS (body ->> 'chat') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX posts_by_chat ON all_posts (tenant, chat, id);

CREATE TABLE all_wakes (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    agent   text COLLATE "C" GENERATED ALWAYS AS (body ->> 'agent') STORED,
    state   text COLLATE "C" GENERATED ALWAYS AS (body ->> 'state') STORED,
    due     bigint    GENERATED ALWAYS AS ((body ->> 'due_ms')::bigint) STORED,
    owner   text COLLATE "C" GENERATED ALWAYS AS (body ->> 'owner') STORED,
    watcher text COLLATE "C" GENERATED ALWAYS AS (body ->> 'watcher') STORED,
    target  text COLLATE "C" GENERATED ALWAYS AS (body ->> 'target') STORED,
    folder  text COLLATE "C" GENERATED ALWAYS AS (body ->> 'folder') STORED,
    chain   text COLLATE "C" GENERATED ALWAYS AS (body ->> 'chain') STORED,
    task    text COLLATE "C" GENERATED ALWAYS AS (body ->> 'task') STORED,
    call_in text COLLATE "C" GENERATED ALWAYS AS (CASE WHEN body ->> 'call' IS NOT NULL THEN body ->> 'chat' END) STORED,
    PRIMARY KEY (tenant, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX wakes_by_time ON all_wakes (tenant, agent, due, id) WHERE state = 'pending';
CREATE INDEX wakes_by_folder ON all_wakes (tenant, agent, folder) WHERE state = 'pending' AND folder IS NOT NULL;
CREATE INDEX wakes_under_way ON all_wakes (tenant, agent) WHERE owner IS NOT NULL;
CREATE INDEX wakes_that_ended ON all_wakes (tenant, id) WHERE state != 'pending';
CREATE INDEX wakes_by_watcher ON all_wakes (tenant, watcher) WHERE watcher IS NOT NULL;
CREATE INDEX wakes_by_target ON all_wakes (tenant, target) WHERE target IS NOT NULL;
CREATE INDEX wakes_by_chain ON all_wakes (tenant, chain) WHERE chain IS NOT NULL;
CREATE INDEX wakes_by_task ON all_wakes (tenant, task) WHERE task IS NOT NULL;
CREATE INDEX wakes_by_call ON all_wakes (tenant, call_in, id) WHERE call_in IS NOT NULL;

CREATE TABLE all_queues (
    tenant text COLLATE "C", agent text COLLATE "C",
    pending bigint NOT NULL, -- how many wakes
    due     bigint,          -- its place in the line; none while it has a turn, or nothing to come
    PRIMARY KEY (tenant, agent)
);
CREATE INDEX queues_in_line ON all_queues (due, tenant, agent) WHERE due IS NOT NULL;

CREATE TABLE all_tasks (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    agent  text COLLATE "C" GENERATED ALWAYS AS (body ->> 'agent') STORED,
    status text COLLATE "C" GENERATED ALWAYS AS (body ->> 'status') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX tasks_by_agent ON all_tasks (tenant, agent, status, id);

CREATE TABLE all_checklists (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    subject text COLLATE "C" GENERATED ALWAYS AS (body ->> 'subject') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE UNIQUE INDEX checklists_by_subject ON all_checklists (tenant, subject);

CREATE TABLE all_worktrees (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    repository text COLLATE "C" GENERATED ALWAYS AS (body ->> 'repository') STORED,
    agent      text COLLATE "C" GENERATED ALWAYS AS (body ->> 'agent') STORED,
    PRIMARY KEY (tenant, id)
);
CREATE UNIQUE INDEX worktrees_by_repository ON all_worktrees (tenant, repository, agent);

CREATE TABLE all_locks (
    tenant text COLLATE "C", id bigint, body json NOT NULL,
    repository text COLLATE "C" GENERATED ALWAYS AS (body ->> 'repository') STORED,
    expires    bigint    GENERATED ALWAYS AS ((body ->> 'expires_ms')::bigint) STORED,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX locks_by_repository ON all_locks (tenant, repository, id);

CREATE TABLE all_stored (
    tenant text COLLATE "C", agent text COLLATE "C", workspace text COLLATE "C", plugin text COLLATE "C", key text COLLATE "C",
    bytes bigint NOT NULL, expires_ms bigint, value text NOT NULL,
    PRIMARY KEY (tenant, agent, workspace, plugin, key)
);
CREATE INDEX stored_by_expiry ON all_stored (expires_ms) WHERE expires_ms IS NOT NULL;

-- These show one tenant's rows, so that no query can forget whose it is.
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY '{accounts,chats,posts,wakes,queues,tasks,checklists,worktrees,locks,stored}'::text[] LOOP
        EXECUTE format('CREATE VIEW %I AS SELECT * FROM %I WHERE tenant = tenant()', name, 'all_' || name);
    END LOOP;
END $$;

-- The runs. `bytes` is what a row counts for against their limit.

CREATE TABLE runs (
    seq bigint PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE, agent text COLLATE "C" NOT NULL, status text COLLATE "C" NOT NULL,
    host text COLLATE "C", expires_ms bigint, summary json NOT NULL, state bytea, details json NOT NULL, tenant text COLLATE "C" NOT NULL,
    bytes bigint GENERATED ALWAYS AS (1024 + octet_length(details) + coalesce(octet_length(state), 0)) STORED
);
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_agent ON runs (tenant, agent, seq);
CREATE INDEX runs_by_status ON runs (status, tenant, seq);
CREATE INDEX runs_by_both ON runs (tenant, agent, status, seq);
CREATE INDEX runs_by_expiry ON runs (expires_ms) WHERE expires_ms IS NOT NULL;

CREATE TABLE parts (
    number bigint GENERATED ALWAYS AS IDENTITY, run text COLLATE "C" NOT NULL REFERENCES runs (id) ON DELETE CASCADE, entries bytea NOT NULL,
    bytes bigint GENERATED ALWAYS AS (octet_length(entries)) STORED,
    PRIMARY KEY (run, number)
);

CREATE TABLE answers (
    sha256 text COLLATE "C" PRIMARY KEY, data bytea NOT NULL,
    bytes bigint GENERATED ALWAYS AS (octet_length(data)) STORED
);
CREATE TABLE uses (run text COLLATE "C" REFERENCES runs (id) ON DELETE CASCADE, sha256 text COLLATE "C", PRIMARY KEY (run, sha256));
CREATE INDEX uses_by_answer ON uses (sha256);

CREATE TABLE approvals (
    id text COLLATE "C" PRIMARY KEY, key text COLLATE "C" NOT NULL, run text COLLATE "C", number bigint NOT NULL, status text COLLATE "C" NOT NULL,
    is_used bigint NOT NULL, reason text, expires_ms bigint NOT NULL, request json NOT NULL, tenant text COLLATE "C" NOT NULL,
    rowid bigint GENERATED ALWAYS AS IDENTITY,
    bytes bigint GENERATED ALWAYS AS (octet_length(request)) STORED
);
CREATE INDEX approvals_by_key ON approvals (key);
CREATE INDEX approvals_by_run ON approvals (run) WHERE run IS NOT NULL;
CREATE INDEX approvals_by_status ON approvals (status, expires_ms);
CREATE INDEX approvals_by_tenant ON approvals (tenant, status, expires_ms);

CREATE TABLE jobs (host text COLLATE "C" PRIMARY KEY, jobs json NOT NULL);

CREATE FUNCTION forget_approvals() RETURNS trigger LANGUAGE plpgsql SET search_path = turnbox AS $$ BEGIN
    DELETE FROM approvals WHERE run = old.id;
    RETURN NULL;
END $$;
CREATE TRIGGER run_is_forgotten AFTER DELETE ON runs FOR EACH ROW EXECUTE FUNCTION forget_approvals();

CREATE FUNCTION forget_answer() RETURNS trigger LANGUAGE plpgsql SET search_path = turnbox AS $$ BEGIN
    DELETE FROM answers WHERE sha256 = old.sha256 AND NOT EXISTS (SELECT FROM uses WHERE sha256 = old.sha256);
    RETURN NULL;
END $$;
CREATE TRIGGER answer_is_unused AFTER DELETE ON uses FOR EACH ROW EXECUTE FUNCTION forget_answer();

-- The sum of all those `bytes`, since a table's own size does not fall when rows are deleted.
CREATE TABLE usage (bytes bigint NOT NULL);
INSERT INTO usage VALUES (0);
CREATE FUNCTION count_bytes() RETURNS trigger LANGUAGE plpgsql SET search_path = turnbox AS $$ BEGIN
    UPDATE usage SET bytes = bytes + coalesce(new.bytes, 0) - coalesce(old.bytes, 0) WHERE new.bytes IS DISTINCT FROM old.bytes;
    RETURN NULL;
END $$;
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY '{runs,parts,answers,approvals}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER is_counted AFTER INSERT OR UPDATE OR DELETE ON %I FOR EACH ROW EXECUTE FUNCTION count_bytes()', name);
    END LOOP;
END $$;

-- Version 7 of the ledger. Agents stand in line for their turns, so that no host has to look at each.

CREATE TABLE queues (
    tenant  TEXT NOT NULL,
    agent   TEXT NOT NULL,
    pending INTEGER NOT NULL, -- how many wakes
    due     INTEGER,          -- its place in the line; none while it has a turn, or nothing to come
    PRIMARY KEY (tenant, agent)
) STRICT, WITHOUT ROWID;
CREATE INDEX queues_in_line ON queues (due, tenant, agent) WHERE due IS NOT NULL;
INSERT INTO queues SELECT tenant, agent, count(*), min(due) FROM wakes WHERE state = 'pending' GROUP BY tenant, agent;

DROP INDEX wakes_by_owner;
CREATE INDEX wakes_under_way ON wakes (tenant, agent) WHERE owner IS NOT NULL;
CREATE INDEX wakes_that_ended ON wakes (tenant, id) WHERE state != 'pending';

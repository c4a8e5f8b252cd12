-- Version 2 of the runs. Each run and question is one tenant's. The operator's is ''.

ALTER TABLE runs ADD COLUMN tenant TEXT NOT NULL DEFAULT '';
DROP INDEX runs_by_agent;
DROP INDEX runs_by_status;
DROP INDEX runs_by_both;
CREATE INDEX runs_by_tenant ON runs (tenant, seq);
CREATE INDEX runs_by_agent ON runs (tenant, agent, seq);
CREATE INDEX runs_by_status ON runs (status, tenant, seq);
CREATE INDEX runs_by_both ON runs (tenant, agent, status, seq);

ALTER TABLE approvals ADD COLUMN tenant TEXT NOT NULL DEFAULT '';
CREATE INDEX approvals_by_tenant ON approvals (tenant, status, expires_ms);

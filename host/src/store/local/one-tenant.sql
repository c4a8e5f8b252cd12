-- Run on each connection. These hide the tables of the same names, so that no query can forget whose it is.

CREATE TEMP VIEW accounts AS SELECT * FROM main.accounts WHERE tenant = tenant();
CREATE TEMP VIEW chats AS SELECT * FROM main.chats WHERE tenant = tenant();
CREATE TEMP VIEW posts AS SELECT * FROM main.posts WHERE tenant = tenant();
CREATE TEMP VIEW wakes AS SELECT * FROM main.wakes WHERE tenant = tenant();
CREATE TEMP VIEW tasks AS SELECT * FROM main.tasks WHERE tenant = tenant();
CREATE TEMP VIEW checklists AS SELECT * FROM main.checklists WHERE tenant = tenant();
CREATE TEMP VIEW worktrees AS SELECT * FROM main.worktrees WHERE tenant = tenant();
CREATE TEMP VIEW locks AS SELECT * FROM main.locks WHERE tenant = tenant();
CREATE TEMP VIEW stored AS SELECT * FROM main.stored WHERE tenant = tenant();
CREATE TEMP VIEW queues AS SELECT * FROM main.queues WHERE tenant = tenant();

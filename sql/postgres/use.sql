-- How far this transaction has used a relation. Any read changes it, even one by dynamic SQL: the
-- first takes a lock, and later ones add to the scans of the table or of an index.
SELECT
    EXISTS (
        SELECT FROM pg_locks
        WHERE pid = pg_backend_pid() AND relation = used AND mode = 'AccessShareLock'
    ),
    pg_stat_get_xact_numscans(used),
    (SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index WHERE indrelid = used)
FROM (SELECT ?::regclass::oid) AS given(used)

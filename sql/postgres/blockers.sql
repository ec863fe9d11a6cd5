-- The other sessions that hold a lock which a change to a relation may need, oldest first.
WITH RECURSIVE family(member) AS (
    SELECT ?::regclass::oid
    UNION
    SELECT inhrelid FROM pg_inherits JOIN family ON member = inhparent
),
needed AS (
    SELECT member FROM family
    UNION
    SELECT confrelid FROM pg_constraint JOIN family ON member = conrelid
)
SELECT
    coalesce('process ' || pid, 'a prepared transaction'),
    concat_ws(
        ', ',
        'role ' || usename,
        nullif(application_name, ''),
        state,
        'begun ' || date_trunc('second', clock_timestamp() - xact_start) || ' ago'
    )
FROM (
    SELECT DISTINCT pid FROM pg_locks JOIN needed ON member = relation
    WHERE granted AND pid IS DISTINCT FROM pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
) AS holders
LEFT JOIN pg_stat_activity USING (pid)
ORDER BY xact_start, pid

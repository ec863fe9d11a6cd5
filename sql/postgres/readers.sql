-- The tables and views whose rows come from one relation, at any remove: through views, policies,
-- inheritance, and the functions whose bodies PostgreSQL tracks.
WITH RECURSIVE edges(reader_class, reader, class, object) AS (
    SELECT 'pg_class'::regclass::oid, ev_class, refclassid, refobjid
    FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND ev_type = '1'
    UNION ALL
    SELECT 'pg_class'::regclass, polrelid, refclassid, refobjid
    FROM pg_depend JOIN pg_policy ON pg_policy.oid = objid
    WHERE classid = 'pg_policy'::regclass
    UNION ALL
    SELECT classid, objid, refclassid, refobjid FROM pg_depend WHERE classid = 'pg_proc'::regclass
    UNION ALL
    SELECT 'pg_class'::regclass, inhparent, 'pg_class'::regclass, inhrelid FROM pg_inherits
),
readers(class, object) AS (
    SELECT 'pg_class'::regclass::oid, ?::regclass::oid
    UNION
    SELECT reader_class, reader FROM readers JOIN edges USING (class, object)
)
SELECT nspname::text, relname::text
FROM readers
JOIN pg_class AS c ON c.oid = object AND class = 'pg_class'::regclass
JOIN pg_namespace AS n ON n.oid = relnamespace

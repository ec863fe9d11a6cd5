-- The statements that give a new relation of the same name this one's owner and row-level security.
WITH old AS (
    SELECT c.*, format('%s.%I', relnamespace::regnamespace, relname) AS name
    FROM pg_class AS c WHERE oid = ?::regclass
)
SELECT format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole) FROM old
UNION ALL
SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name) FROM old WHERE relrowsecurity
UNION ALL
SELECT format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name) FROM old WHERE relforcerowsecurity
UNION ALL
SELECT format(
    'CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s',
    polname,
    name,
    CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
    CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
     FROM unnest(polroles) AS role),
    'USING (' || pg_get_expr(polqual, polrelid) || ')',
    'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'
)
FROM pg_policy JOIN old ON old.oid = polrelid

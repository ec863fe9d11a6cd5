-- Each privilege on a table or view, or on one of its columns.
WITH relation AS (SELECT oid, relowner, relacl FROM pg_class WHERE oid = ?::regclass),
lists(column_name, acl) AS (
    SELECT NULL, coalesce(relacl, acldefault('r', relowner)) FROM relation
    UNION ALL
    SELECT attname::text, attacl
    FROM pg_attribute JOIN relation ON relation.oid = attrelid WHERE NOT attisdropped
)
SELECT
    privilege_type,
    column_name,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
    is_grantable,
    grantee = relowner
FROM relation, lists, aclexplode(acl)

-- The table or view of a database, schema and name. The first two may be NULL.
SELECT nspname::text, relname::text, relkind IN ('v', 'm')
FROM (SELECT ?::name, ?::name, ?::name) AS wanted(database_name, schema_name, table_name)
JOIN pg_class AS c ON relname = table_name
JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'f', 'v', 'm')
  AND coalesce(database_name = current_database(), true)
  AND coalesce(nspname = schema_name, pg_table_is_visible(c.oid))

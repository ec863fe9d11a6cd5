-- The table or view that a name of up to three parts means, if there is one.
FROM (
    SELECT database_name, schema_name, table_name, false, temporary FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, true, temporary FROM duckdb_views()
) AS relations(db, schema, name, is_view, temporary)
SELECT db, schema, name, is_view
WHERE lower(name) = lower($1[-1]) AND CASE len($1)
    WHEN 1 THEN temporary OR in_search_path(db, schema)
    WHEN 2 THEN lower(schema) = lower($1[1]) AND db = current_database()
             OR lower(db) = lower($1[1]) AND schema = 'main'
    ELSE lower(db) = lower($1[1]) AND lower(schema) = lower($1[2]) END
ORDER BY temporary DESC, db = current_database() DESC, schema = current_schema() DESC

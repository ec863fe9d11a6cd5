-- Each database and schema in which CREATE TABLE could put `qualifier.name`, and whether it took
-- the qualifier for a database. The one that it prefers comes first.
SELECT database_name, schema_name, lower(database_name) = lower($1) AS is_database
FROM duckdb_schemas()
WHERE (is_database OR lower(schema_name) = lower($1) AND database_name NOT IN ('system', 'temp'))
  AND (in_search_path(database_name, schema_name)
       OR CASE WHEN is_database THEN schema_name = 'main'
               ELSE database_name = current_database() END)
ORDER BY
    (database_name, schema_name) = (current_database(), current_schema()) DESC,
    is_database AND schema_name = 'main',
    in_search_path(database_name, schema_name) DESC,
    database_name = current_database() DESC

-- The keys of a file's JSON records, in the order of a record that has them all.
-- A record that is not an object shows as the key NULL.
WITH records AS (
    SELECT json,
           CASE WHEN json_type(json) = 'OBJECT' THEN json_keys(json) ELSE [NULL] END AS keys
    FROM read_json_objects({arguments})
),
fields AS (
    SELECT unnest(keys) AS key,
           generate_subscripts(keys, 1) AS position,
           unnest(json_type(json, '$.*')) AS type
    FROM records
)
SELECT key, bool_or(type IN ('OBJECT', 'ARRAY')) AS nested, bool_or(type = 'VARCHAR') AS quoted
FROM fields
GROUP BY key
ORDER BY max(position), key

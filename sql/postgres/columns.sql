-- The columns of one table or view, each with the type that lies under its domains.
WITH RECURSIVE typed AS (
    SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS declared,
           atttypid AS type_id, atttypmod AS modifier
    FROM pg_attribute
    WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attrelid, attnum, attname, declared, typbasetype, greatest(modifier, typtypmod)
    FROM typed JOIN pg_type ON pg_type.oid = type_id
    WHERE typtype = 'd'
)
SELECT
    attname::text,
    declared,
    typname::text,
    format_type(type_id, modifier),
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type_id ORDER BY enumsortorder),
    EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = attrelid AND indisunique AND indnkeyatts = 1 AND indkey[0] = attnum
          AND indpred IS NULL
    ) AS is_key,
    col_description(attrelid, attnum)
FROM typed JOIN pg_type ON pg_type.oid = type_id
WHERE typtype <> 'd'
ORDER BY attnum

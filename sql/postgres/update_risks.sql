-- For a table and all that inherit from it, given the columns to drop and those to add: whether an
-- UPDATE can skip rows without an error, and the first thing that changing the columns would harm.
WITH RECURSIVE given AS (SELECT ?::regclass::oid AS root, ?::text[] AS dropped, ?::text[] AS added),
family(member) AS (
    SELECT root FROM given
    UNION
    SELECT inhrelid FROM pg_inherits JOIN family ON member = inhparent
),
columns AS (SELECT a.* FROM pg_attribute AS a JOIN family ON member = attrelid),
harms(clause) AS (
    -- ADD COLUMN would merge the two, and the UPDATE would write over the child's values.
    SELECT format('%s has a column %I of its own', identity, attname)
    FROM columns, given, pg_identify_object('pg_class'::regclass, attrelid, 0)
    WHERE attname = ANY(added) AND attislocal AND attrelid <> root
    UNION
    SELECT format('its column %I must be dropped, and has privileges of its own', attname)
    FROM columns, given WHERE attname = ANY(dropped) AND cardinality(attacl) > 0
    UNION
    SELECT format('its column %I must be dropped, and %s %s depends on it', attname, type, identity)
    FROM given, columns
    JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum),
    pg_identify_object(classid, objid, 0)
    WHERE attname = ANY(dropped)
)
SELECT
    row_security_active(root)
        OR EXISTS (SELECT FROM pg_trigger JOIN family ON member = tgrelid WHERE NOT tgisinternal)
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = root),
    (SELECT min(clause) FROM harms)
FROM given

-- The tables, views and users' functions that a view's definition is bound to.
SELECT DISTINCT classid = 'pg_class'::regclass AS is_relation, object_names, object_args
FROM (
    SELECT refclassid AS classid, refobjid AS objid
    FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid AND classid = 'pg_rewrite'::regclass
    WHERE ev_class = ?::regclass AND ev_type = '1' AND refobjid <> ev_class
      AND refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
) AS inputs, pg_identify_object_as_address(classid, objid, 0)
-- An extension's casts come and go with the columns that a model tests.
WHERE classid = 'pg_class'::regclass OR NOT EXISTS (
    SELECT FROM pg_depend AS d
    WHERE (d.classid, d.objid, deptype) = (inputs.classid, inputs.objid, 'e')
)
ORDER BY 1, 2, 3

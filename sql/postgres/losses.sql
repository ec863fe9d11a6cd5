-- What would be lost or broken with a table or view if it were dropped, each as a clause.
WITH dropped AS (SELECT oid, reltype, relkind FROM pg_class WHERE oid = ?::regclass),
family AS (
    SELECT inhrelid, inhparent, relispartition
    FROM pg_inherits JOIN pg_class AS child ON child.oid = inhrelid, dropped
    WHERE dropped.oid IN (inhrelid, inhparent)
),
dependents AS (
    SELECT classid, objid
    FROM pg_depend AS dependent, dropped
    WHERE deptype = 'n'
      AND (refclassid, refobjid) IN (('pg_class'::regclass, dropped.oid),
                                     ('pg_type'::regclass, reltype))
      AND (classid, objid) NOT IN (SELECT 'pg_class'::regclass::oid, inhrelid FROM family)
      -- Its own constraints, policies and definition refer to it too.
      AND NOT EXISTS (
          SELECT FROM pg_depend AS part
          WHERE (part.classid, part.objid) = (dependent.classid, dependent.objid)
            AND (part.refclassid, part.refobjid) = ('pg_class'::regclass, dropped.oid)
            AND part.deptype IN ('a', 'i')
      )
)
SELECT format('it is a %s', CASE relkind WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END)
FROM dropped WHERE relkind IN ('m', 'f')
UNION
SELECT format('%s %s depends on it', type, identity)
FROM dependents
LEFT JOIN pg_rewrite AS r ON classid = 'pg_rewrite'::regclass AND r.oid = objid AND ev_type = '1',
pg_identify_object(
    CASE WHEN ev_class IS NULL THEN classid ELSE 'pg_class'::regclass END,
    coalesce(ev_class, objid),
    0
)
UNION
SELECT format(
    CASE WHEN inhrelid = dropped.oid THEN 'its rows are part of %s'
         WHEN relispartition THEN '%s is a partition of it'
         ELSE '%s inherits from it' END,
    identity
)
FROM family, dropped, pg_identify_object(
    'pg_class'::regclass, CASE WHEN inhrelid = dropped.oid THEN inhparent ELSE inhrelid END, 0
)
UNION
SELECT format('it has the trigger %I', tgname)
FROM pg_trigger JOIN dropped ON dropped.oid = tgrelid WHERE NOT tgisinternal
UNION
SELECT format('it has the rule %I', rulename)
FROM pg_rewrite JOIN dropped ON dropped.oid = ev_class WHERE ev_type <> '1'
UNION
SELECT format('it is in the publication %I', pubname)
FROM pg_publication_rel JOIN dropped ON dropped.oid = prrelid
JOIN pg_publication ON pg_publication.oid = prpubid
UNION
SELECT format('it has a security label of %s', provider)
FROM pg_seclabel JOIN dropped ON dropped.oid = objoid WHERE classoid = 'pg_class'::regclass
UNION
-- Granted again by us, it would outlast a REVOKE from the role that granted it.
SELECT format('%s, who does not own it, has granted a privilege on it', grantor::regrole)
FROM pg_class JOIN dropped USING (oid),
LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = oid) AS lists(acl),
aclexplode(acl)
WHERE grantor <> relowner
ORDER BY 1

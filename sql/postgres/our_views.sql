-- Each view whose comment starts with the given text, and that comment.
SELECT nspname::text, relname::text, note
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace,
obj_description(c.oid, 'pg_class') AS note
WHERE relkind = 'v' AND starts_with(note, ?)
ORDER BY 1, 2

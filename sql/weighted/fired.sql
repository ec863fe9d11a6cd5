-- The coverage sets: for each case, in the order of `cases`, a bit for each rule that it matches.
CREATE OR REPLACE TABLE fired AS
WITH lookup AS (
    SELECT list(mask) AS masks FROM $masks
),
matched AS (
    SELECT n, concept, {words} FROM cases, lookup
)
SELECT *, hash(hash(*COLUMNS(* EXCLUDE (n)))) AS pattern
FROM matched

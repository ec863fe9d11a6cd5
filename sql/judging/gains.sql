-- The lines of a gains table: all of `levels` if there are at most $most, and otherwise the one
-- nearest to each of $shares of the rows. The level that $cut_off reaches down to is always one.
WITH nearest AS (
    SELECT first(level ORDER BY abs(rows - share * all_rows), rows) AS level
    FROM levels, unnest($shares::DOUBLE[]) AS wanted(share)
    GROUP BY share
),
own AS (
    SELECT min(level) AS level FROM levels WHERE level >= round(ln($cut_off::DOUBLE), 12)
)
SELECT
    rows,
    cases,
    all_rows,
    all_cases,
    cut_off,
    level IS NOT DISTINCT FROM (FROM own) AS is_own
FROM levels
WHERE is_own OR level IN (FROM nearest) OR (SELECT count(*) FROM levels) <= $most
ORDER BY rows

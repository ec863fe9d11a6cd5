-- Whether the row that is called a total holds the sum of the other rows in some column.
WITH cells AS (
    SELECT unnest([$cells]) AS cell, unnest($positions) AS position, ($is_total) IS TRUE AS is_total
    FROM $source
),
sums AS (
    SELECT sum(number) FILTER (is_total) AS claimed,
           sum(number) FILTER (NOT is_total) AS actual,
           count(nullif(number, 0)) FILTER (NOT is_total) AS terms
    FROM (SELECT *, try_cast(replace(cell, ',', '.') AS DOUBLE) AS number FROM cells)
    GROUP BY position
)
SELECT bool_or(terms > 1 AND claimed <> 0 AND abs(claimed - actual) <= 1e-6 * abs(actual))
FROM sums

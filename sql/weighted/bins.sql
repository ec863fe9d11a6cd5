-- The least value and the rows of each bin, from value_counts.sql. It runs on the table's engine.
--
-- A bin ends at each quantile of the rows and at each quantile of the distinct values. The first
-- kind gives a common value a bin of its own; the second resolves thin tails, and gives every value
-- its own bin where there are few.
SELECT place, MIN(value), SUM(n)
FROM (
    SELECT place, value, n,
           (2 * (SUM(n) OVER below) - n) * $bins / (2.0e0 * SUM(n) OVER whole) AS by_rows,
           (2 * (COUNT(*) OVER below) - 1) * $bins / (2.0e0 * COUNT(*) OVER whole) AS by_values
    FROM $counts AS counts
    WINDOW below AS (PARTITION BY place ORDER BY value
                     ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
           whole AS (PARTITION BY place ORDER BY value
                     ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
) AS ranked
GROUP BY place, FLOOR(by_rows), FLOOR(by_values)

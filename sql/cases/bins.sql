-- The bins of each numeric column, from the mass of each value. It runs on the table's engine.
--
-- A bin ends at each quantile of the rows and at each quantile of the distinct values. The first
-- kind gives a common value a bin of its own; the second resolves thin tails, and gives every value
-- its own bin where there are few. `rare` is the mass of the rare classes, whose quantiles get a bin
-- too, and `typical` is the mass in the whole table, which places the median.
SELECT place, MIN(value), SUM(n), SUM(typical), MIN(CASE WHEN is_median THEN value END), COUNT(*)
FROM (
    SELECT place, absent, value, n, typical,
           (2 * (SUM(n) OVER below) - n) * $bins / (2.0e0 * SUM(n) OVER whole) AS by_rows,
           (2 * (COUNT(*) OVER below) - 1) * $bins / (2.0e0 * COUNT(*) OVER whole) AS by_values,
           (SUM(rare) OVER below) * $bins / (4.0e0 * GREATEST(SUM(rare) OVER whole, 1)) AS rare_up_to,
           ((SUM(rare) OVER below) - rare) * $bins
               / (4.0e0 * GREATEST(SUM(rare) OVER whole, 1)) AS rare_before,
           (2 * SUM(typical) OVER below >= SUM(typical) OVER whole
            AND 2 * ((SUM(typical) OVER below) - typical) < SUM(typical) OVER whole) AS is_median
    FROM (SELECT *, mass AS n, CASE WHEN value IS NULL THEN 1 ELSE 0 END AS absent
          FROM $counts AS c) AS counts
    WINDOW below AS (PARTITION BY place, absent ORDER BY value
                     ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
           whole AS (PARTITION BY place, absent ORDER BY value
                     ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
) AS ranked
GROUP BY place, absent, FLOOR(by_rows), FLOOR(by_values), CEIL(rare_up_to), FLOOR(rare_before)

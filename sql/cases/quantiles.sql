-- The K quantiles cut the N given values into K + 1 equal shares. A cut follows each value in which
-- a share ends; the largest value has no cut after it, so it gets the one before.
SELECT place, value, next_value, distinct_values FROM (
    SELECT place, value, mass AS n,
           LEAD(value) OVER (PARTITION BY place ORDER BY value) AS next_value,
           LEAD(mass) OVER (PARTITION BY place ORDER BY value) AS next_n,
           CAST(SUM(mass) OVER (PARTITION BY place ORDER BY value) AS BIGINT) AS so_far,
           CAST(SUM(mass) OVER (PARTITION BY place) AS BIGINT) AS total,
           COUNT(*) OVER (PARTITION BY place) AS distinct_values
    FROM $counts AS counts WHERE value IS NOT NULL
) AS running
WHERE next_n > 0 AND (
    distinct_values <= $shares
    OR (so_far * $shares) % total < n * $shares
    OR (so_far + next_n = total AND so_far * $shares < total * ($shares - 1))
)
ORDER BY place, value

-- The K quantiles cut the N given values into K + 1 equal shares. A cut follows each value in which
-- a share ends; the largest value has no cut after it, so it gets the one before.
SELECT attribute, v, next_v, distinct_values FROM (
    SELECT attribute, v, n,
           LEAD(v) OVER (PARTITION BY attribute ORDER BY v) AS next_v,
           LEAD(n) OVER (PARTITION BY attribute ORDER BY v) AS next_n,
           CAST(SUM(n) OVER (PARTITION BY attribute ORDER BY v) AS BIGINT) AS so_far,
           CAST(SUM(n) OVER (PARTITION BY attribute) AS BIGINT) AS total,
           COUNT(*) OVER (PARTITION BY attribute) AS distinct_values
    FROM $counts AS counts
) AS running
WHERE next_n > 0 AND (
    distinct_values <= $shares
    OR (so_far * $shares) % total < n * $shares
    OR (so_far + next_n = total AND so_far * $shares < total * ($shares - 1))
)
ORDER BY attribute, v

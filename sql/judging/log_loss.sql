-- The mean of -ln(probability of the right class) over $rows rows. A probability counts as at
-- least 1e-15, which is also what a class that the model never saw gets.
SELECT
    -(
        coalesce(fsum(n * ln(greatest(probability, 1e-15)) ORDER BY probability, n), 0)
        + ($rows - coalesce(sum(n), 0)) * ln(1e-15)
    ) / $rows
FROM chances
WHERE is_actual

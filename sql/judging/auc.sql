-- Each class against the rest: the chance that one of its rows gets a higher probability of that
-- class than another row does, with equal probabilities counting half.
WITH levels AS (
    SELECT
        class,
        -- Equal supports may give probabilities that differ in their last digit.
        round(ln(greatest(probability, 1e-300)), 12) AS level,
        sum(n * is_actual::INTEGER) AS positives,
        sum(n * (NOT is_actual)::INTEGER) AS negatives
    FROM chances
    GROUP BY ALL
),
ranked AS (
    SELECT *, sum(negatives) OVER (PARTITION BY class ORDER BY level) AS negatives_so_far
    FROM levels
)
SELECT
    class,
    sum(positives * (2 * negatives_so_far - negatives)) / (2 * sum(positives) * sum(negatives))
FROM ranked
GROUP BY class
HAVING sum(positives) > 0 AND sum(negatives) > 0
ORDER BY class

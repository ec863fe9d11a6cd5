-- The lowest gap between two probabilities that has at most the share $1 of the rows above it.
WITH levels AS (
    SELECT probability, sum(n) AS n
    FROM (FROM scores UNION ALL VALUES (1, 0))
    GROUP BY probability
),
gaps AS (
    SELECT
        lead(probability, 1, 0) OVER downwards AS below,
        probability AS above,
        sum(n) OVER downwards / sum(n) OVER () AS share
    FROM levels
    WINDOW downwards AS (ORDER BY probability DESC)
)
SELECT below, above
FROM gaps
-- Equal supports may give probabilities that differ in their last digit, and are still a tie.
WHERE share <= $1 AND above - below > 1e-12 * above
ORDER BY above
LIMIT 1

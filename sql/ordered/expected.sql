-- The teacher's own estimate of its confusion matrix on the real cases.
WITH weighed AS (
    SELECT list_transform(chances, lambda chance, i:
               round(stands_for * chance * {factors}[i] * 1048576) / 1048576) AS shares
    FROM foretold
    WHERE label IS NOT NULL
)
SELECT list_position(shares, list_max(shares)) - 1 AS answer, 0 AS concept, {shares}
FROM weighed
GROUP BY answer

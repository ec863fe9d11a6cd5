-- In ten bands of probability: how often a class with that probability was the right one.
-- With $class, which is the positive one, only that class counts.
SELECT
    fsum(n * probability ORDER BY probability, n) / sum(n) AS predicted,
    sum(n * is_actual::INTEGER) / sum(n) AS observed,
    sum(n) AS cases
FROM chances
WHERE class = coalesce($class, class)
GROUP BY least(floor(probability * 10), 9)
ORDER BY predicted

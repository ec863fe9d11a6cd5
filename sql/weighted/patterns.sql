-- The rows of each class under each set of rules that fire together.
-- Sorted, because arithmetic on these counts rounds differently in another order.
SELECT * EXCLUDE (n), sum(n) AS n
FROM fired
GROUP BY ALL
ORDER BY pattern

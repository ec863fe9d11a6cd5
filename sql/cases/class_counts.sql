-- For each code: its rows, its most common class, and the rows of that class.
WITH cells AS (
    SELECT concept, n, unnest(codes) AS code FROM cases
),
by_class AS (
    SELECT code, concept, sum(n) AS n FROM cells GROUP BY code, concept
)
SELECT code, sum(n) AS n, arg_max(concept, (n, concept)) AS winner, max(n) AS winners
FROM by_class
GROUP BY code
ORDER BY code

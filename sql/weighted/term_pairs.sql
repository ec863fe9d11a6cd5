-- The histogram of each two terms: the curvature of the cases that have both.
WITH firsts AS (
    SELECT curvature, terms, unnest(terms) AS first FROM scored
),
pairs AS (
    SELECT curvature, first, unnest(terms) AS second FROM firsts
)
SELECT first * {terms} + second AS cell, sum(curvature) AS curvature
FROM pairs
WHERE first <= second
GROUP BY cell

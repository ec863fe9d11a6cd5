-- Each case under the given points: its residual g = hit - p, its curvature and its log loss.
-- Multiples of a power of two add up exactly, in any order.
CREATE OR REPLACE TABLE scored AS
WITH lookup AS (
    SELECT list(points) AS points FROM $points
),
summed AS (
    SELECT n, hit, terms, list_sum(list_transform(terms, lambda term: points[term + 1])) AS logit
    FROM terms, lookup
),
judged AS (
    SELECT *, 1 / (1 + exp(-greatest(least(logit, 30), -30))) AS p FROM summed
)
SELECT n, hit, terms,
       round(n * (hit - p) * 2 ** 24) / 2 ** 24 AS g,
       ceil(n * p * (1 - p) * 2 ** 24) / 2 ** 24 AS curvature,
       round(-n * ln(if(hit = 1, p, 1 - p)) * 2 ** 24) / 2 ** 24 AS loss
FROM judged
